"""Finds the devices that words name: by name, id, area, floor or kind.

A device is a candidate only if it accounts for every word. The candidates are then narrowed:

1. A whole name wins: "the kitchen light", if a device is called that.
2. A whole area wins over a part of one: "bedroom" is not "guest bedroom", if both exist.
3. A device's own noun wins over a loose one: "the lamp" is no ceiling light, if there is a lamp.

A plural or "all" then means all that are left. Anything else must leave one, or it is ambiguous.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from math import log
from typing import Final

from volition.devices.entity import Entity
from volition.devices.language.nouns import SYNONYMS, nouns
from volition.llm.english.typos import Typo, corrected, find_typos
from volition.llm.english.words import DETERMINERS, EVERY, Word, singular, vocabulary, words

FILLERS: Final = DETERMINERS | vocabulary(
    "in on at of to for from by inside across around throughout over single device one ones ,"
)
_HOUSE: Final = vocabulary("house home apartment flat")
_OPTIONAL: Final = vocabulary("room area floor")
"""People add these to a place's name, or leave them out."""


@dataclass(frozen=True)
class Found:
    """The devices that some words can mean."""

    entities: Sequence[Entity] = ()
    is_certain: bool = False
    """Whether they mean all of these. If not, the person must choose."""
    only_a_place: bool = False
    """Whether the words say where, and not what."""
    every: bool = False
    """Whether they say "all", or name the whole house."""


class Description:
    """The words by which an entity can be named, each in the singular."""

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.spelling = _content(words(entity.name or entity.id.partition(".")[2]))
        self.name = [singular(word) for word in self.spelling]
        self.area, self.floor = _stems(entity.area), _stems(entity.floor)
        self.nouns, self.loose = nouns(entity, self.name)
        self.place = self.area | self.floor
        self.own = {*self.name, *self.place, *self.nouns, entity.id}
        self.all = self.own | self.loose


class DeviceFinder:
    """An index of some entities. ``pace`` is called often, so that long work can pause."""

    def __init__(self, entities: Iterable[Entity], pace: Callable[[], None] = lambda: None) -> None:
        self._pace = pace
        self.descriptions: dict[str, Description] = {}
        self._by_word: dict[str, list[Description]] = {}
        self._phrases: set[tuple[str, ...]] = set()
        self._joined: dict[str, tuple[str, str]] = {}
        self._names: Counter[str] = Counter()
        self.nouns: set[str] = set()
        self.places: set[str] = set()
        for entity in entities:
            pace()
            described = self.descriptions[entity.id] = Description(entity)
            for word in described.all:
                self._by_word.setdefault(word, []).append(described)
            self._names[entity.name] += 1
            self.nouns |= described.nouns | described.loose
            self.places |= described.place
            for text in (entity.name, entity.area, entity.floor):
                self._phrases.add(phrase := tuple(map(singular, words(text))))
                self._joined |= {a + b: (a, b) for a, b in pairwise(phrase)}

    def label(self, entity: Entity) -> str:
        """Its name, with its area if another has the same."""
        name = " ".join((entity.name or entity.id).split())[:80]
        return f"{name} ({entity.area or entity.id})" if self._names[entity.name] > 1 else name

    @property
    def vocabulary(self) -> Set[str]:
        """The words by which devices are named, each in the singular."""
        return self._by_word.keys()

    def knows(self, word: str) -> bool:
        """Whether some device is named by a word."""
        return singular(word) in self._by_word

    def name_places(self, spoken: Sequence[str], shortest: int = 2) -> set[int]:
        """Which words are part of a whole name, and so no command: "blue" in "the blue lamp"."""
        stems, places = [singular(word) for word in spoken], set[int]()
        for start in range(len(stems)):
            for end in range(start + shortest, min(start + 8, len(stems)) + 1):
                if tuple(stems[start:end]) in self._phrases:
                    places.update(range(start, end))
        return places

    def find(self, spoken: Sequence[str], fits: Callable[[Entity], bool] = lambda _: True) -> Found:
        """The devices that a phrase such as "the lights in the hall" means, of those that fit."""
        content = _content(self.respelt(spoken))
        every = bool(EVERY & set(content)) or any(
            word in _HOUSE and not self.knows(word) for word in content
        )
        content = [w for w in content if w not in EVERY and (w not in _HOUSE or self.knows(w))]
        stems = {singular(word) for word in content}
        needed = stems - _OPTIONAL or (set() if every else stems)
        candidates = [d for d in self._having(needed) if fits(d.entity)]
        if "one" in spoken:
            candidates = _preferring(candidates, lambda d: "1" in d.own)
        plural = {singular(w) for w in content if singular(w) != w or w == "lighting"}
        if not every and (named := _wholly_named(candidates, content, plural)):
            return Found([d.entity for d in named], len(named) == 1 or _is_one_place(named, plural))
        if stems & _OPTIONAL:
            candidates = _preferring(candidates, lambda d: stems <= d.all)
        # "The bedrooms" are all that have the word in their names.
        if not plural & self.places:
            candidates = _preferring(candidates, lambda d: _is_within(d.area, stems))
            candidates = _preferring(candidates, lambda d: _is_within(d.floor, stems))
        candidates = _preferring(candidates, lambda d: needed <= d.own)
        # "The lights" are lights, and not a switch that is called "Light sensor enabled".
        if kinds := needed & self.nouns - self.places:
            candidates = _preferring(candidates, lambda d: kinds <= d.nouns | d.loose)
        entities = [d.entity for d in candidates]
        only_a_place = all(needed <= d.place for d in candidates)
        if len(candidates) < 2 or only_a_place:
            return Found(
                entities, len(candidates) == 1 and bool(needed or every), only_a_place, every
            )
        return Found(
            entities, every or (bool(plural) and self._is_group(candidates, needed, plural))
        )

    def _is_group(self, candidates: list[Description], stems: set[str], plural: set[str]) -> bool:
        """Whether a plural says which devices. "The lights" does not, in a house of many rooms."""
        if len({d.area for d in candidates}) == 1 and candidates[0].area:
            return True
        if plural & self.places:
            return True
        if any(stems & d.area and not _is_within(d.floor, stems) for d in candidates):
            return False  # "The bedroom lights", where there is a bedroom 1 and a bedroom 2.
        return bool(stems - self.nouns or stems & self.places) or all(
            d.entity.kind == "lock" for d in candidates
        )

    def _having(self, stems: Set[str]) -> list[Description]:
        lists = [self._by_word.get(stem, []) for stem in stems]
        found = []
        for described in min(lists, key=len) if lists else self.descriptions.values():
            self._pace()
            if stems <= described.all:
                found.append(described)
        return found

    def respelt(self, spoken: Sequence[str]) -> list[str]:
        """The words, with synonyms and compounds as this house has them. No typo is corrected."""
        text = f" {' '.join(spoken)} "
        for group in SYNONYMS:
            known = [name for name in group if self._having(_stems(name))]
            for name in set(group) - set(known) if known else ():
                text = text.replace(f" {name} ", f" {known[0]} ")
        found: list[str] = []
        for word in text.split():
            if found and self.knows(found[-1] + word) and not self.knows(found[-1]):
                found[-1] += word
            elif self.knows(word) or word in FILLERS | EVERY | _HOUSE | _OPTIONAL:
                found.append(word)
            else:
                found += self._joined.get(word) or [word]
        return found

    def typos(self, spoken: Sequence[Word]) -> list[Typo]:
        """The words that may be slips for those of a name. Only the person can say if they are."""
        found: list[Typo] = []
        for word in spoken:
            self._pace()
            found += find_typos([word], self.vocabulary)
        return found

    def with_typos_corrected(self, spoken: Sequence[Word]) -> list[Word]:
        """For choosing what to offer, or among what was offered. A command must be asked back."""
        return corrected(spoken, self.typos(spoken))

    def rank(self, text: str, hints: Iterable[str] = ()) -> list[Entity]:
        """The devices that any sentence bears on, the likeliest first. Rare words count for most.

        ``hints`` are nouns that the sentence implies, such as "light" for "dark".
        """
        scores: dict[str, float] = defaultdict(float)
        spoken = self.with_typos_corrected(words(text))
        stems = {singular(word) for word in _content(self.respelt(spoken))}
        for stem in sorted(stems.union(hints)):
            having = self._by_word.get(stem, [])
            for described in having:
                self._pace()
                weight = 1 if stem in described.own and stem in stems else 0.5
                rarity = log(1 + len(self.descriptions) / len(having))
                scores[described.entity.id] += weight * rarity
        for id in scores:
            described = self.descriptions[id]
            scores[id] += set(described.name) <= stems
            scores[id] += _is_within(described.area, stems)
        return [self.descriptions[id].entity for id in sorted(scores, key=lambda id: -scores[id])]


def _content(spoken: Iterable[str]) -> list[str]:
    return [word for word in spoken if word not in FILLERS]


def _stems(text: str) -> frozenset[str]:
    return frozenset(singular(word) for word in _content(words(text)))


def _is_within(place: frozenset[str], stems: set[str]) -> bool:
    return bool(place) and (place - _OPTIONAL or place) <= stems


def _preferring(
    candidates: list[Description], test: Callable[[Description], bool]
) -> list[Description]:
    return list(filter(test, candidates)) or candidates


def _is_one_place(named: list[Description], plural: set[str]) -> bool:
    return bool(plural) and len({d.area for d in named}) == 1


def _wholly_named(
    candidates: list[Description], content: list[str], plural: set[str]
) -> list[Description]:
    """Those whose whole name is said, with nothing but their place and their kind besides."""
    stems = {singular(word) for word in content}

    def is_named(d: Description) -> bool:
        name = set(d.name)
        is_said = bool(name) and name <= stems and plural - d.place <= _plurals(d.spelling)
        # A light that is called "Light" is not thereby the one that "the light" means.
        return d.entity.id in stems or (is_said and (len(name) > 1 or stems - d.nouns != set()))

    named = list(filter(is_named, candidates))
    named = _preferring(named, lambda d: set(d.name) == stems)
    return _preferring(named, lambda d: _is_within(d.area, stems))


def _plurals(spelling: list[str]) -> set[str]:
    return {singular(word) for word in spelling if singular(word) != word}

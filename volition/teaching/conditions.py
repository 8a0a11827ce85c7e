"""Reads a clause such as "the front or back door is open for five minutes" into conditions."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Final

from volition.devices.entity import Entity
from volition.devices.language.finder import FILLERS
from volition.llm.english.clauses import is_order
from volition.llm.english.words import (
    DETERMINERS,
    EVERY,
    Word,
    cut,
    number,
    quoted,
    singular,
    without,
    words,
)
from volition.teaching.calendar import LENGTH, length
from volition.teaching.percepts import PerceptReader
from volition.teaching.rule import (
    COMPARISONS,
    Condition,
    Declined,
    NotUnderstood,
    Sensed,
    Test,
    Variable,
)
from volition.teaching.senses import (
    MOTION,
    PEOPLE,
    Sense,
    in_state,
    inverse,
    is_detector,
    states,
    take_sense,
)
from volition.teaching.surroundings import Surroundings

_HELD: Final = (
    rf"(?:for )?(?:(?:more|longer) than |over |at least |the (?:last|past) )?(?P<length>{LENGTH})"
    r"(?: or (?:more|longer)| straight| in a row)?"
)
_PADDING: Final = (
    r"is|are|am|has|have|had|been|being|be|does|do|gets?|got|goes|go|becomes?|stays?|remains?|left|"
    r"leaves?|still|already|again|back|turn(s|ed)?|switch(es|ed)|comes?|starts?|begins?|there|"
    r"reads?|reports?|shows?|says|currently|level|reading|value|ever|set|changes to|draws|uses"
)
_RISING: Final = r"ris(es?|en)|climbs?|up"
_FALLING: Final = r"drops?|dropped|falls?|fallen|dips?|down"
_BY_AN_AMOUNT: Final = (
    rf"by|set|changes?|({_RISING}|{_FALLING}) ((more|less) than|at least|at most)"
)
"""These speak of how far a value moves, and not of where it ends."""
_UNDONE: Final = (
    r"(does|do|did) not|(has|have) not (been )?(\w+ed|come|gone|got|left)|"
    r"(nobody|no one) (has )?(open|clos|lock|unlock)\w+"
)
"""These speak of something that has not happened, which no present state shows."""
_UNSENSED: Final = r"from|across|over|inside$"
"""A device's name may be said with these, but in a clause they say what no sensor tells."""
_PASSING: Final = r"goes|go|left|leaves?|turn(s|ed)?|switch(es|ed)|set"
"""With no state after them, these do not say that a sensor detects: "the rain goes"."""
_CHANGE: Final = (
    r"opens|opened|closes|shuts|unlocks|locks$|gets?|goes|becomes?|turn(s|ed)|switche[sd]|starts?|stops|"
    r"comes?|arrives?|returns?|leaves?|enters?|walks?|rises|drops|falls|detect(s|ed)|pauses"
)
_NEGATION: Final = r"no longer|not( any ?more)?|no(?! one| 1)|without|stops|stopped"
_AFTER_A_VERB: Final = {
    "is": r"(not )?((back |at )?home|in|out|back)",
    "has": r"(left|gone)( out| (the )?(home|house))?",
}
_NOBODY: Final = r"nobody|no one|noone|no 1"
_SOMEONE: Final = r"(some|any)(one|body)"
_EVERYONE: Final = r"every(one|body)|we( all)?|the last person"
_AT_REST: Final = ("off", "stopped", "closed", "locked", "dry", "vacant", "away")
"""Said of several devices, these mean all of them. "The windows are open" means any."""
_HEATING: Final = frozenset({"heater", "radiator"})
_OF_ANY_KIND: Final = ("on", "off", "stopped", "detected")


@dataclass
class _Part:
    said: Sequence[Word]
    sense: Sense | None
    subject: list[Word]
    held: float
    is_negated: bool
    is_change: bool


class ConditionReader:
    """``referents`` are what "it" means, and become the devices of each clause that is read."""

    def __init__(
        self,
        around: Surroundings,
        text: str,
        referents: Sequence[Entity],
        earlier: Sequence[Entity],
    ) -> None:
        """``earlier`` are those of the last clause, for an "it" that the referents cannot be."""
        self._around, self._finder, self._text = around, around.finder, text
        self.referents, self._earlier = referents, earlier
        self._percepts = PerceptReader(around.percepts, text)

    def read(self, clause: Sequence[Word]) -> list[Condition]:
        """Conditions that must all hold. Raises ``Declined``."""
        neither, plain = cut("^neither", _without_range(clause))
        if neither:
            plain = [Word("and", w.start, w.end) if w == "nor" else w for w in plain]
        pieces, joints = self._divide(plain)
        # A command that could not be read must not pass for a condition: "turn off the lights".
        has_order = any(is_order(p) and not cut("is|are|has|have|gets|goes", p)[0] for p in pieces)
        if not all(pieces) or {"and", "or"} <= joints or joints == {","} or has_order:
            raise NotUnderstood(quoted(self._text, clause))
        parts = [self._part(piece) for piece in pieces]
        # "The front door or the back door opens"
        for part, after in reversed(list(pairwise(parts))):
            if (
                not (part.sense or self._is_percept(part))
                and not cut(f"{_PADDING}|no|motion", part.said)[0]
            ):
                part.sense, part.held, part.is_negated = after.sense, after.held, after.is_negated
                part.is_change = after.is_change
                if not {singular(word) for word in part.subject} & self._finder.nouns:
                    part.subject += [w for w in after.subject if singular(w) in self._finder.nouns]
        for part in parts if neither else ():
            part.is_negated = not part.is_negated
        found = [self._condition(part) for part in parts]
        if "or" not in joints:
            return found
        if len({each.held for each in found}) > 1 or any(each.every for each in found):
            raise NotUnderstood(quoted(self._text, clause))
        return [replace(found[0], tests=tuple(test for each in found for test in each.tests))]

    def _divide(self, clause: Sequence[Word]) -> tuple[list[list[Word]], set[str]]:
        pieces: list[list[Word]] = [[]]
        joints, names = set(), self._finder.name_places(clause)
        for place, word in enumerate(clause):
            ahead = " ".join(clause[place : place + 3])
            is_idiom = re.match(
                r"or (more|less|longer|above|below)(?! than| -?\d)|and a half", ahead
            )
            if word in ("and", "or", "but", ",") and place not in names and not is_idiom:
                joints.add({"but": "and"}.get(word, str(word)))
                pieces += [[]] if pieces[-1] else []
            else:
                pieces[-1].append(word)
        return pieces, joints

    def _part(self, said: list[Word]) -> _Part:
        said = self._with_its_verb(said)
        # In "when I switch the TV off", it does not matter who does.
        if cut(r"^(i|we) (turn|switch)", said)[0]:
            said = [Word("turned", said[1].start, said[1].end), *said[2:]]
        held, rest = cut(_HELD, said)
        places = self._finder.name_places(rest) | self._percepts.name_places(rest)
        places |= {n for n in range(len(rest)) if _says_which(rest, n)}
        names = {rest[place].start for place in places}
        # A word in a name, as in "the left blind", is at first kept from being read as any other.
        masked = [Word(f"_{w}", w.start, w.end) if w.start in names else w for w in rest]
        sense, others = take_sense(masked)
        if sense is None and (unmasked := take_sense(rest))[0] and not cut("there|no", rest)[0]:
            sense, others = unmasked
        negation, others = cut(_NEGATION, others)
        padding = f"{_PADDING}|up"
        if sense and sense.name in COMPARISONS:
            if cut(_BY_AN_AMOUNT, masked)[0]:
                raise NotUnderstood(quoted(self._text, said))
            padding = f"{_PADDING}|{_RISING if '>' in sense.name else _FALLING}"
        # "Motion in the last 5 minutes" need not have lasted, as "no motion" must.
        is_recent = held and held[0].startswith("the ") and not negation
        is_vague = cut(_UNSENSED, others)[0] or (sense is None and cut(_PASSING, others)[0])
        if is_vague or is_recent or (not held and cut(_UNDONE, said)[0]):
            raise NotUnderstood(quoted(self._text, said))
        subject = [Word(w.removeprefix("_"), w.start, w.end) for w in without(padding, others)]
        lasted = length(held["length"]) if held else 0
        return _Part(said, sense, subject, lasted, bool(negation), bool(cut(_CHANGE, said)[0]))

    def _with_its_verb(self, said: list[Word]) -> list[Word]:
        """``words`` drops every "'s". Before these words it is a verb, and no possessive."""
        for place, word in enumerate(said[:-1]):
            after = said[place + 1 :]
            is_short = self._text[word.end - 2 : word.end].lower() in ("'s", "\u2019s")
            if is_short and word.start != after[0].start and word != "is":
                for verb, pattern in _AFTER_A_VERB.items():
                    if cut(rf"^({pattern})( {_HELD})?$", after)[0]:
                        return [*said[: place + 1], Word(verb, word.start, word.end), *after]
        return said

    def _condition(self, part: _Part) -> Condition:
        try:
            found = self._of_devices(part)
        except NotUnderstood:
            if (test := self._percept_test(part)) is None:
                raise
            found = self._of_a_percept(part, test)
        test = found.tests[0]
        if cut("reach(es|ed)?|hits|gets to", part.said)[0] and _may_fall_to(test):
            raise Declined(f'Is that "above" or "below" {test.value}? Say it again with one.')
        return found

    def _is_percept(self, part: _Part) -> bool:
        """Whether it needs no verb from the next part, as "the coil is iced" does not."""
        return self._percept_test(part) is not None

    def _percept_test(self, part: _Part) -> Test | None:
        meant = [e for e in (*self.referents, *self._earlier) if isinstance(e, Sensed)]
        return self._percepts.read(part.subject, part.sense, meant[:1])

    def _of_a_percept(self, part: _Part, test: Test) -> Condition:
        assert isinstance(test.entity, Sensed)
        is_event = test.relation == "event"
        # "No door is open" is said of all, and a rule acts for each.
        is_open = any(isinstance(value, Variable) for value in test.entity.keys.values())
        is_of_all = is_open and cut("no(?! longer| more)|without", part.said)[0]
        if is_of_all or (is_event and (part.is_negated or part.held)):
            raise NotUnderstood(quoted(self._text, part.said))
        self.referents = [test.entity]
        tests = (inverse(test) if part.is_negated else test,)
        return Condition(tests, held=part.held, is_change=part.is_change or is_event)

    def _of_devices(self, part: _Part) -> Condition:
        nobody, subject = cut(f"{_NOBODY}|none of", part.subject)
        someone, subject = cut(_SOMEONE, subject)
        sense, is_negated = part.sense, part.is_negated != bool(nobody)
        if sense is None and (nobody or someone):  # "Someone is in the hall."
            sense = Sense("occupied", partial(in_state, "occupied"))
        entities: Sequence[Entity]
        if sense and sense.name in ("home", "away"):
            entities, every = self._people(subject, bool(nobody or someone))
        else:
            sense, subject = self._completed(sense, subject)
            entities, every = self._devices(sense, subject)
        assert sense is not None
        tests = [test for entity in entities if (test := sense.test(entity))]
        if not tests or ((is_negated or part.held) and tests[0].relation == "event"):
            raise NotUnderstood(quoted(self._text, part.said))
        if is_negated:
            # "No window is open" is said of them all, as is "the windows are not open".
            is_any = bool(cut("^(an?|any|either|one|1)", part.said)[0])
            tests, every = [inverse(t) for t in tests], not (every or is_any) or bool(nobody)
        self.referents = entities
        is_change = part.is_change or tests[0].relation == "event"
        return Condition(tuple(tests), every and len(tests) > 1, part.held, False, is_change)

    def _completed(self, sense: Sense | None, subject: list[Word]) -> tuple[Sense, list[Word]]:
        """The sense of a clause with no verb of its own, and its subject without a doer."""
        if sense and sense.name in ("open", "closed", "locked", "unlocked", "pressed"):
            return sense, without("^(i|we)", subject)
        if raining := cut(r"(it )?(rains|raining)|it (to )?rain", subject)[0]:
            subject = [*without(raining[0], subject), Word("rain", 0, 0)]
        if alarm := cut(r"(smoke|leak|gas|monoxide) alarms?", subject)[0]:
            subject = without("alarms?", subject) if self._finder.knows(alarm[1]) else subject
        if sense:
            return sense, subject
        known = {state for entity in self._around.entities for state in states(entity)}
        for state in sorted(known, key=len, reverse=True):
            spelt = words(state.replace("_", " "))
            if spelt and subject[-len(spelt) :] == spelt:
                return Sense(state, partial(in_state, state)), subject[: -len(spelt)]
        # To name a sensor is not to say what it senses: "the leak sensor is".
        is_bare = bool(cut("sensors?|detectors?", subject)[0])
        return Sense("detected", lambda e: None if is_bare else _detected(e)), subject

    def _people(self, subject: list[Word], is_anyone: bool) -> tuple[list[Entity], bool]:
        people = [e for e in self._around.entities if e.kind == "person"]
        people = people or [e for e in self._around.entities if e.kind in PEOPLE]
        if (is_anyone and not subject) or cut(f"^({_EVERYONE})$", subject)[0]:
            return people, not is_anyone
        if subject == ["i"]:
            if len(people) > 1:
                raise self._around.which(people)
            return people, False
        if not subject or subject in (["he"], ["she"], ["they"]):
            return [
                entity for entity in (self._earlier or self.referents) if entity.kind in PEOPLE
            ], False
        found = self._finder.find(subject, lambda entity: entity in people).entities
        if len(found) > 1:
            raise self._around.which(found)
        return list(found), False

    def _implied(self, sense: Sense, fits: Callable[[Entity], bool]) -> list[Entity]:
        """The sensor for an "it" that cannot be the device just named.

        "Lock the front door when it closes" speaks of the lock's door, and "turn on the heater if
        it is below 18 degrees" of the heater's room.
        """
        if len(self.referents) != 1:
            return []
        named, found = self.referents[0], []
        if named.kind == "lock" and sense.name in ("open", "closed"):
            name = [word for word in words(named.name) if word not in ("lock", "door")]
            found = list(self._finder.find([*name, "door"], fits).entities) if name else []
        elif sense.name in COMPARISONS and _HEATING.intersection(words(named.name)):
            nearby = [e for e in self._around.entities if e.area and e.area == named.area]
            found = [e for e in nearby if e.device_class == "temperature" and fits(e)]
        return found if len(found) == 1 else []

    def _devices(self, sense: Sense, subject: list[Word]) -> tuple[Sequence[Entity], bool]:
        """The devices, and whether the clause is about all of them and not any."""

        def fits(entity: Entity) -> bool:
            return not isinstance(entity, Sensed) and sense.test(entity) is not None

        every, is_rest = not EVERY.isdisjoint(subject), sense.name in _AT_REST
        any_, rest = cut(r"(any|either|one|1)( of)?|^an?", subject)
        target = [word for word in rest if word not in ("it", "its", "they", "them")]
        meant = list(filter(fits, self.referents)) or list(filter(fits, self._earlier))
        if not set(target) - FILLERS - EVERY:
            return meant or self._implied(sense, fits), every or is_rest
        found = self._finder.find(target, fits)
        entities = list(found.entities)
        if sense.name in COMPARISONS:
            # A thermostat measures too, but "the temperature" is first a sensor's.
            entities = [entity for entity in entities if entity.kind != "climate"] or entities
        is_plural = any(singular(word) != word and self._finder.knows(word) for word in target)
        is_alike = len({entity.device_class for entity in entities}) == 1
        is_area = len({entity.area for entity in entities}) == 1
        is_sensed = is_alike and all(map(is_detector, entities)) and "the" not in rest[:1]
        is_sensed |= is_alike and is_area and entities[0].device_class in MOTION
        if found.only_a_place and not (is_alike and sense.name not in _OF_ANY_KIND):
            return (), False
        near = self._around.nearby(entities, self._text)
        if near and not (any_ or every) and is_alike and entities[0].device_class in MOTION:
            entities = near  # Motion is meant to be in the room, as smoke is not.
        elif len(entities) > 1 and not (any_ or every or is_plural or is_sensed):
            # "The window", in a sentence that has spoken of one, or of its room.
            near = [e for e in near if sense.name in COMPARISONS or _is_window_contact(e)]
            entities = [entity for entity in entities if entity in meant] or near
            if len(entities) != 1:
                raise self._around.which(found.entities)
        return entities, every or (is_rest and not any_)


def _says_which(said: Sequence[Word], place: int) -> bool:
    """As "back" does in "the back door", and not in "Ann is back"."""
    is_first = place == 0 or said[place - 1] in DETERMINERS | {"any", "either"}
    return is_first and said[place] in ("back", "left", "up", "down", "still", "set")


def _without_range(clause: Sequence[Word]) -> list[Word]:
    """With "between 0 and 3 degrees" as "at least 0 degrees and it is at most 3 degrees"."""
    found, before = cut(
        r"between (\S*\d) (?:[a-z]+ )?and (\S*\d)((?: degrees| percent)?( c| f)?)$", clause
    )
    if not found or cut(f"{_NEGATION}|or", before)[0]:
        return list(clause)
    (low, high), unit = sorted(found.group(1, 2), key=lambda n: number(n) or 0), found[3]
    spelt = f"at least {low}{unit} and it is at most {high}{unit}".split()
    return [*before, *(Word(word, clause[len(before)].start, clause[-1].end) for word in spelt)]


def _may_fall_to(test: Test) -> bool:
    """Whether a figure is so low that what "reaches" it is as likely to come from above."""
    low = {"%": 49, "°C": 19, "°F": 66}.get(test.entity.unit, 0 if test.entity.unit else 49)
    return test.relation in COMPARISONS and bool(test.value <= low)


def _is_window_contact(entity: Entity) -> bool:
    return (entity.kind, entity.device_class) == ("binary_sensor", "window")


def _detected(entity: Entity) -> Test | None:
    return Test(entity, "is", "on") if is_detector(entity) else None


def single(conditions: Sequence[Condition], said: str) -> Condition:
    """Several conditions as one, for "unless" and "until", or else ``Declined``."""
    if len(conditions) == 1:
        return conditions[0]
    if any(each.held or (len(each.tests) > 1 and not each.every) for each in conditions):
        raise Declined(f'"{said}" is more than one rule can hold. Say it more simply.')
    return Condition(tuple(test for each in conditions for test in each.tests), every=True)

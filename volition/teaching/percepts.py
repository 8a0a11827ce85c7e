"""Reads a clause as a test of a percept, such as "the door of room a is open".

Each word must be the percept's name, the name or value of one of its arguments, or a small word. A
key that is not named, as in "when a door is open", is a variable: the rule is for each room.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from volition.devices.entity import Value
from volition.llm.english.words import Word, cut, listed, quoted, singular, vocabulary, words
from volition.teaching.arguments import (
    SMALL_WORDS,
    choices,
    spelt,
    stem,
    take,
    take_known,
    take_new,
    value_of,
)
from volition.teaching.inventory import Argument, Shape
from volition.teaching.rule import COMPARISONS, Declined, Sensed, Test, Variable
from volition.teaching.senses import Sense, take_sense
from volition.teaching.spelling import QUOTE
from volition.terms.printer import plain_text

_ANY: Final = r"(any|either|one|1)( of)?|^(there )?an?"
_SPARE: Final = SMALL_WORDS | vocabulary("any either one sensor")
_OPPOSITES: Final = (("open", "closed"), ("on", "off"), ("locked", "unlocked"), ("wet", "dry"))
_OPPOSITE: Final = {one: other for pair in _OPPOSITES for one, other in (pair, pair[::-1])}
_TRUTHS: Final = {"on": True, "detected": True, "off": False, "stopped": False}


class PerceptReader:
    """For the percepts of one agent, and one sentence."""

    def __init__(self, percepts: Sequence[Shape], text: str) -> None:
        self._percepts, self._text = percepts, text

    def name_places(self, spoken: Sequence[Word]) -> set[int]:
        """Which words name a percept or a key, and so are no padding."""
        heads = {word for percept in self._percepts for word in spelt(percept.name)}
        keys = [each for percept in self._percepts for each in percept.arguments if each.is_key]
        names = heads | {w for key in keys for v in key.values for w in spelt(plain_text(v))}
        return {
            place
            for place, word in enumerate(spoken)
            if stem(word) in names and word not in SMALL_WORDS and not take_sense([word])[0]
        }

    def read(
        self, subject: list[Word], sense: Sense | None, referents: Sequence[Sensed]
    ) -> Test | None:
        """``referents`` are what "it" means. Raises ``Declined`` if several percepts fit."""
        is_it = not set(subject) - {"it", "its"}
        tests = [
            test
            for percept in self._percepts
            for test in self._tests(percept, subject, sense, referents if is_it else None)
        ]
        if len(tests) > 1:
            names = listed((test.entity.name for test in tests), "or")
            raise Declined(f"Which do you mean: {names}? Say it again with the name.")
        return tests[0] if tests else None

    def _tests(
        self,
        percept: Shape,
        subject: list[Word],
        sense: Sense | None,
        referents: Sequence[Sensed] | None,
    ) -> Iterator[Test]:
        """One for each of its readings that accounts for all the words."""
        for field in percept.fields if percept.kind == "belief" else [None]:
            if referents is not None:
                for meant in (r for r in referents if (r.percept, r.field) == (percept, field)):
                    yield from filter(None, [self._test(meant, [], sense, is_named=True)])
                continue
            is_named, rest = take(head := spelt(percept.name), subject)
            if field:
                has_field, rest = take(spelt(field.name), rest)
                is_named = has_field or (is_named and len(percept.fields) == 1)
            keys, rest = self._keys(percept, subject, rest, head if is_named else ())
            is_plural = any(singular(w) != w and stem(w) in head and w not in head for w in subject)
            if not is_plural or cut(_ANY, subject)[0]:
                test = self._test(Sensed.of(percept, field, keys), rest, sense, is_named)
                yield from filter(None, [test])

    def _keys(
        self, percept: Shape, subject: list[Word], rest: list[Word], head: Sequence[str]
    ) -> tuple[dict[str, Value], list[Word]]:
        keys: dict[str, Value] = {}
        arguments = [argument for argument in percept.arguments if argument.is_key]
        for argument in arguments:
            keys[argument.name], rest = take_known(argument, rest)
        unnamed = [argument for argument in arguments if keys[argument.name] is None]
        for argument in unnamed:
            # The word must stand by the name in the sentence, and not only in what is left of it.
            beside = [w for w in subject if w in rest or stem(w) in head]
            value, left = take_new(argument, self._text, beside, head if len(unnamed) == 1 else ())
            if isinstance(value, str) and any(
                spelt(value) == spelt(p.name) for p in self._percepts
            ):
                value, left = None, beside  # There is no room called "door".
            rest = take(spelt(argument.name), [word for word in rest if word in left])[1]
            is_any = bool(cut(_ANY, subject)[0] or cut("in an?|of an?", subject)[0])
            keys[argument.name] = Variable(argument.name, is_any) if value is None else value
        return keys, rest

    def _test(
        self, sensed: Sensed, rest: list[Word], sense: Sense | None, is_named: bool
    ) -> Test | None:
        field, rest = sensed.field, [word for word in rest if word not in _SPARE]
        if sense and sense.name in COMPARISONS:
            return (
                _compared(sensed, sense) if field and field.type == "number" and not rest else None
            )
        if field and field.type == "text":
            return self._state(sensed, field, rest, sense, is_named)
        truth = _truth(sensed, sense, is_named)
        if rest or truth is None:
            return None
        if field is None:
            return Test(sensed, "event", None) if truth else None
        return Test(sensed, "is", truth) if field.type == "bool" else None

    def _state(
        self, sensed: Sensed, field: Argument, rest: list[Word], sense: Sense | None, is_named: bool
    ) -> Test | None:
        if sense is None:
            value, left = take_known(field, rest)
            if value is None and is_named and len(rest) == 1:
                if field.values and rest != [QUOTE]:
                    raise Declined(
                        f'I did not understand "{quoted(self._text, rest)}". {choices(field)}'
                    )
                value, left = value_of(field, self._text, rest[0]), []
            return None if value is None or left else Test(sensed, "is", value)
        name = "off" if sense.name == "stopped" else sense.name
        # Where only "closed" is known, how the device spells "open" is not.
        for relation, wanted in (("is", name), ("is not", _OPPOSITE.get(name))):
            values = [v for v in field.values if wanted and _sense_of(plain_text(v)) == wanted]
            if len(values) == 1 and not rest:
                return Test(sensed, relation, values[0])
        is_plain = name in _OPPOSITE and is_named and not (rest or field.values)
        return Test(sensed, "is", name) if is_plain else None


def _sense_of(name: str) -> str | None:
    """The sense that the whole of a value's name has, such as "open" for "OPENED"."""
    sense, rest = take_sense(words(name))
    return None if sense is None or rest else "off" if sense.name == "stopped" else sense.name


def _truth(sensed: Sensed, sense: Sense | None, is_named: bool) -> bool | None:
    """What a sense says of a flag or an event: ``door(Room, Open)`` is false for "closed"."""
    if sense is None:
        return True if is_named else None
    for name in (sensed.field.name if sensed.field else "", sensed.percept.name):
        own = take_sense([Word(word, 0, 0) for word in spelt(name)])[0]
        if own and own.name in (sense.name, _OPPOSITE.get(sense.name)):
            return own.name == sense.name
    if sensed.field is None and sense.name in ("pressed", "alarm"):
        return True if is_named else None
    return _TRUTHS.get(sense.name) if is_named else None


def _compared(sensed: Sensed, sense: Sense) -> Test | None:
    """With no unit in agent.toml, a temperature may be said in °C, and all else in percent."""
    assert sensed.field is not None
    is_temperature = "temperature" in [*spelt(sensed.name), *spelt(sensed.field.name)]
    unit = sensed.unit or ("°C" if is_temperature else "%")
    test = sense.test(replace(sensed, unit=unit))
    return test and replace(test, entity=sensed)

"""Finds the argument of a percept or a step in words, such as "the main compressor" or "room b"."""

from collections.abc import Sequence
from typing import Final

from volition.devices.entity import Value
from volition.devices.language.nouns import SYNONYMS
from volition.llm.english.words import (
    DETERMINERS,
    FUNCTION_WORDS,
    Word,
    listed,
    number,
    quoted,
    singular,
    vocabulary,
    words,
)
from volition.teaching.inventory import Argument
from volition.teaching.rule import Declined, plain_number
from volition.teaching.spelling import QUOTE
from volition.terms.printer import plain_text

SMALL_WORDS: Final = DETERMINERS | vocabulary("in of at for it its there same")
_PLACES: Final = [[noun] for noun in ("room", "area", "zone", "place", "location")]
_NO_NAMES: Final = FUNCTION_WORDS | vocabulary(
    "any either one all every each both no other another next last first wrong right same its "
    "average mean lowest highest min max minimum maximum total off , whole only "
    "spring summer autumn winter meantime future past end dark rest"
)


def spelt(name: str) -> list[str]:
    """The words of a name such as ``cold_room`` or ``TargetTemp``, each in the singular."""
    bare = name.rpartition("::")[2]
    spaced = "".join(
        f" {c}" if c.isupper() and bare[n - 1 : n].islower() else c for n, c in enumerate(bare)
    )
    return [stem(word) for word in words(spaced.replace("_", " ").replace(".", " "))]


def stem(word: str) -> str:
    """The same for "temp", "temperature" and "temperatures"."""
    word = singular(word)
    return next((group[0] for group in SYNONYMS if word in group and " " not in group[0]), word)


def is_name(word: str) -> bool:
    """Whether a word may be the name of a room or the like, that the agent has yet to hear of."""
    return word not in _NO_NAMES


def take(name: Sequence[str], spoken: Sequence[Word]) -> tuple[bool, list[Word]]:
    """Whether some words are said in a row, and the other words."""
    stems = [stem(word) for word in spoken]
    for start in range(len(spoken)) if name else ():
        for end in range(start + 1, min(start + len(name) + 1, len(spoken)) + 1):
            if "".join(stems[start:end]) == "".join(name):  # "De-ice" is deice.
                return True, [*spoken[:start], *spoken[end:]]
    return False, list(spoken)


def take_known(argument: Argument, spoken: Sequence[Word]) -> tuple[Value, list[Word]]:
    """One of its known values, or None, and the other words."""
    label = spelt(argument.name)
    for value in sorted(argument.values, key=lambda value: -len(plain_text(value))):
        name = spelt(plain_text(value))
        # A room that is called "a" is named only by "room a".
        for form in [[*label, *name], *[name] * (not set(name) <= SMALL_WORDS)]:
            is_said, rest = take(form, spoken)
            if is_said and name:
                return value, rest
    return None, list(spoken)


def take_new(
    argument: Argument, text: str, spoken: Sequence[Word], before: Sequence[str] = ()
) -> tuple[Value, list[Word]]:
    """A value that is not known: "room b", "in the hall", or a word ``before`` some others.

    Raises ``Declined`` if all the values are known, unless it is in quotation marks.
    """
    label, stems = spelt(argument.name), [stem(word) for word in spoken]
    for place, word in enumerate(spoken):
        is_after = label and stems[max(0, place - len(label)) : place] == label
        is_before = before and stems[place + 1 : place + 1 + len(before)] == list(before)
        is_where = label[-1:] in _PLACES and stems[max(0, place - 2) : place] == ["in", "the"]
        is_new = is_name(word) and stems[place] not in (*label, *before)
        if (is_after and word == "a") or (is_new and (is_after or is_before or is_where)):
            rest = [*spoken[: place - len(label) * bool(is_after)], *spoken[place + 1 :]]
            return value_of(argument, text, word), rest
    return None, list(spoken)


def value_of(argument: Argument, text: str, word: Word) -> Value:
    """A word as it was written. Raises ``Declined`` as ``take_new`` does."""
    written = quoted(text, [word])
    if word == QUOTE:
        return written[1:-1]
    if argument.type == "number" and (figure := number(word)) is not None:
        return plain_number(figure)
    if argument.is_complete or argument.type not in ("", "text"):
        raise Declined(
            f'The agent knows no {argument.name.lower()} "{written}". {choices(argument)} '
            "A new one goes in quotation marks."
        )
    return str(word) if word.isdecimal() else written


def choices(argument: Argument) -> str:
    """A sentence that says how to name one."""
    known = listed((f'"{plain_text(value)}"' for value in argument.values), "or")
    name = argument.name.lower()
    return f"Say {known}." if known else f'Say "{name}" and then its value.'

"""A model's part: to choose among a few readings of words that code could not read.

A small model picks an option even when none is right. So it is asked only about a few words, beside
a device that code has found. Words that carry a number, a time or a second thought are never put to
it, since a choice would lose them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, TypeVar

from volition.devices.entity import STATE, Entity
from volition.devices.language.finder import FILLERS
from volition.devices.language.settings import OPPOSITES
from volition.llm.english.words import FUNCTION_WORDS, Word, cut, quoted, singular
from volition.teaching.rule import Condition, Set
from volition.teaching.senses import state_tests
from volition.teaching.spelling import QUOTE
from volition.teaching.surroundings import Choose, Surroundings
from volition.teaching.wording import Wording

MAX_DEVICES: Final = 3
MAX_UNKNOWN: Final = 3
_MORE_THAN_A_CHOICE: Final = (
    rf"\S*\d\S*|{QUOTE}|,|and|or|but|than|not|no|never|except|twice|times|every|all|half|long|while|"
    r"after|before|during|for|since|\w*days?|\w*night|morning|evening|weeks?|months?|winter|summer|"
    r"spring|autumn|tomorrow|by|with|from|over|last|slowly|gradually|flash\w*|blink\w*"
)
_OPENS_THE_HOUSE: Final = ("unlocked", "open", "disarmed")
T = TypeVar("T")


class Guesses:
    """``notes`` says what the model was taken at its word for, for the person to check."""

    def __init__(self, around: Surroundings, choose: Choose) -> None:
        self._around, self._choose, self._wording = around, choose, Wording(around)
        self.notes: list[str] = []

    def condition(self, text: str, said: Sequence[Word]) -> Condition | None:
        """One state of one device, if the words mean that."""
        named = self._named(said)
        # What happens in a place is told by its sensors, and not by its pumps and lamps.
        finder = self._around.finder
        if all(singular(w) in finder.places for w in finder.respelt(said) if finder.knows(w)):
            named = [entity for entity in named if not entity.controls]
        tests = [test for entity in named for test in state_tests(entity)]
        test = self.pick(quoted(text, said), {self._wording.test(test): test for test in tests})
        return Condition((test,), is_change=True) if test else None

    def step(self, text: str, said: Sequence[Word]) -> Set | None:
        """One command to one device. No model's choice unlocks, opens or disarms anything."""
        commands = [
            Set(entity, STATE, value)
            for entity in self._named(said)
            if STATE in entity.controls
            for value in entity.controls[STATE].values
            if OPPOSITES.get(value) not in said  # Words with "on" are never a plain "turn off".
        ]
        if commands:
            self._around.require_commands()
        chosen = self.pick(quoted(text, said), {self._wording.step(c): c for c in commands})
        return None if chosen is None or chosen.value in _OPENS_THE_HOUSE else chosen

    def pick(self, said: str, options: dict[str, T]) -> T | None:
        """The option that the model takes some words to mean."""
        names = list(options)
        place = self._choose(said, names) if 0 < len(names) <= 8 else None
        if place is None:
            return None
        self.notes.append(f'A model guessed that "{said}" means: {names[place]}.')
        return options[names[place]]

    def _named(self, said: Sequence[Word]) -> list[Entity]:
        """The few devices that account for every word which names any device."""
        finder = self._around.finder
        content = [w for w in finder.respelt(said) if w not in FILLERS | FUNCTION_WORDS]
        known = {singular(word) for word in content if finder.knows(word)}
        unknown = [word for word in content if not finder.knows(word)]
        if not known or not 0 < len(unknown) <= MAX_UNKNOWN or cut(_MORE_THAN_A_CHOICE, said)[0]:
            return []
        # "The attic fan" is not the only fan that there is, nor is "the fan in the attic".
        if cut(rf"(the|my|our|a) ({'|'.join(unknown)})", said)[0]:
            return []
        found = [d for d in finder.descriptions.values() if known <= d.all]
        is_one_each = len({(d.entity.kind, d.entity.device_class) for d in found}) == len(found)
        return [d.entity for d in found] if is_one_each and len(found) <= MAX_DEVICES else []

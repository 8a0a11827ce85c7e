"""All that a taught rule can say. It has no place for a guard, an approval, trust or free code."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Final, TypeAlias

from volition.devices.entity import STATE, Entity, Value

COMPARISONS: Final = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_INVERSES: Final = {">": "<=", "<": ">=", "is": "is not"}
INVERSES: Final = _INVERSES | {after: before for before, after in _INVERSES.items()}


class Declined(ValueError):
    """No rule is made. The message says why, to the person."""


class NotUnderstood(Declined):
    """Some words could not be read. Another way of reading the sentence may still succeed."""

    def __init__(self, said: str) -> None:
        super().__init__(f'I did not understand "{said}".')
        self.said = said


@dataclass(frozen=True)
class Test:
    """Of one entity's value. It does not hold while that is unknown."""

    entity: Entity
    relation: str
    """``is``, ``is not``, one of ``COMPARISONS``, or ``event``, whose value is its type or None."""
    value: Value
    key: str = STATE


@dataclass(frozen=True)
class Condition:
    """Any of some tests, or all of them."""

    tests: tuple[Test, ...]
    every: bool = False
    held: float = 0
    """Milliseconds for which it must have held."""
    unless: bool = False
    is_change: bool = False
    """Whether it was said as something that happens, such as "opens", and not as a state."""


@dataclass(frozen=True)
class Set:
    """A command to a device."""

    entity: Entity
    key: str
    value: Value


@dataclass(frozen=True)
class Toggle:
    """Sets ``other`` if the entity is in ``state``, and otherwise ``state``."""

    entity: Entity
    state: str
    other: str


@dataclass(frozen=True)
class Notify:
    """With no text it says what happened, and with no recipient it goes to all."""

    text: str = ""
    to: str = ""


@dataclass(frozen=True)
class Run:
    """A goal, tool or action that ``[ask]`` lists, and that takes no argument."""

    name: str
    is_goal: bool


@dataclass(frozen=True)
class Wait:
    """For some milliseconds, or until a condition holds."""

    until: float | Condition


Step: TypeAlias = Set | Toggle | Notify | Run | Wait


@dataclass(frozen=True)
class Rule:
    """It has one of ``triggers``, ``at`` and ``interval``. With none, it keeps its steps' values
    while its conditions hold."""

    steps: tuple[Step, ...]
    triggers: tuple[Condition, ...] = ()
    """It acts when the last of these comes to hold."""
    at: str = ""
    """A time of day, by the clock or the sun."""
    conditions: tuple[Condition, ...] = ()
    hours: tuple[str, str] | None = None
    days: tuple[int, ...] = ()
    """From 0 for Monday. Empty for every day."""
    interval: float = 0
    """Milliseconds, for a rule that acts regularly."""

    @property
    def is_scheduled(self) -> bool:
        """Whether the clock sets it off."""
        return bool(self.at or self.interval)

    @property
    def looks_at_the_start(self) -> bool:
        """Whether a state that holds already when its hours begin sets it off."""
        is_state = not any(each.is_change or each.held for each in self.triggers)
        return bool(self.hours and self.triggers) and is_state

    @property
    def is_kept(self) -> bool:
        """Whether it keeps values, rather than acting at a moment."""
        return not (self.triggers or self.is_scheduled)


@dataclass(frozen=True)
class Use:
    """A shipped module, and the values of its parameters."""

    module: str
    given: dict[str, Value]

"""All that a taught rule can say. It has no place for a guard, an approval, trust or free code."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, TypeAlias

from volition.devices.entity import STATE, Entity, Value
from volition.teaching.inventory import Argument, Shape
from volition.terms.printer import plain_text

MAX_RULES: Final = 3
"""In one sentence."""
COMPARISONS: Final = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_INVERSES: Final = {">": "<=", "<": ">=", "is": "is not"}
INVERSES: Final = _INVERSES | {after: before for before, after in _INVERSES.items()}


def plain_number(figure: float) -> float:
    """So that a rule says 17, and not 17.0."""
    return int(figure) if figure == int(figure) else round(figure, 6)


class Declined(ValueError):
    """No rule is made. The message says why, to the person."""


class UnclearHour(Declined):
    """A time that may be in either half of the day."""

    def __init__(self, said: str) -> None:
        super().__init__(f'Is "{said}" am or pm? Say it again with one of those.')


class NotUnderstood(Declined):
    """Some words could not be read. Another way of reading the sentence may still succeed."""

    def __init__(self, said: str) -> None:
        super().__init__(f'I did not understand "{said}".')
        self.said = said


@dataclass(frozen=True)
class Variable:
    """A key of a percept, such as its room, that a clause leaves open. See ``variables.py``."""

    name: str
    is_any: bool = field(default=False, compare=False)
    """Whether it was said to be any, as in "a door", and not merely left out."""

    def __str__(self) -> str:
        return f"<{self.name}>"


ANY: Final = Variable("_")
"""A key whose value does not matter."""


@dataclass(frozen=True, kw_only=True)
class Sensed(Entity):
    """One reading of a percept, in the place of a device."""

    percept: Shape
    keys: Mapping[str, Value]
    field: Argument | None
    """The reading, or None for an event."""

    @classmethod
    def of(cls, percept: Shape, field: Argument | None, keys: Mapping[str, Value]) -> Sensed:
        """With a name such as "the door of room a"."""
        what = [percept.name, *([field.name.lower()] if field and len(percept.fields) > 1 else [])]
        whose = ", ".join(
            f"any {name.lower()}"
            if value is ANY
            else f"{name.lower()} {value if isinstance(value, Variable) else plain_text(value)}"
            for name, value in keys.items()
        )
        return cls(
            f"percept.{'_'.join(what)}",
            f"the {' '.join(what).replace('_', ' ')}{' of ' * bool(whose)}{whose}",
            unit=field.unit if field else "",
            numeric=bool(field and field.type == "number"),
            percept=percept,
            keys=keys,
            field=field,
        )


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
    """A goal, tool or action that ``[ask]`` lists."""

    shape: Shape
    args: tuple[Value, ...] = ()
    """Each is a constant, a ``Variable``, or a ``Notify`` for a message's text."""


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
    variables: tuple[str, ...] = ()
    """The keys of its causes that are left open. It acts separately for each of their values."""

    @property
    def causes(self) -> tuple[Condition, ...]:
        """What is so when it acts: its triggers, or else the conditions that must hold."""
        return self.triggers or tuple(each for each in self.conditions if not each.unless)

    @property
    def all_conditions(self) -> list[Condition]:
        """Its triggers, its conditions, and what its steps wait for."""
        ends = [step.until for step in self.steps if isinstance(step, Wait)]
        return [*self.triggers, *self.conditions, *(e for e in ends if isinstance(e, Condition))]

    @property
    def tests(self) -> list[Test]:
        """All that it reads."""
        return [test for condition in self.all_conditions for test in condition.tests]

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

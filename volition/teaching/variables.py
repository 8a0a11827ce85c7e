"""Settles which room is meant, where a rule about percepts does not say.

Each clause is read alone, and a key that it does not name is a ``Variable``. In the whole rule that
then becomes one of three things:

1. the value that another clause names: "when room a is warm, if the door is closed, cool it";
2. a variable of the rule, which then acts for each value: "when a door opens, cool that room";
3. "any", in a condition: "at noon, unless a door is open".
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from volition.devices.entity import Value
from volition.teaching.inventory import Argument
from volition.teaching.rule import (
    ANY,
    Condition,
    Declined,
    Notify,
    Rule,
    Run,
    Sensed,
    Step,
    Test,
    Variable,
    Wait,
)
from volition.terms.printer import plain_text


def settled(rules: Sequence[Rule]) -> list[Rule]:
    """Raises ``Declined``. A value that one rule of a sentence names holds for the others."""
    named: dict[str, list[Value]] = {}
    for argument, value in (pair for rule in rules for pair in _arguments(rule)):
        key = argument.name if argument.is_key else argument.key
        if key and not isinstance(value, Variable) and value not in named.setdefault(key, []):
            named[key].append(value)
    return [_settled(rule, named) for rule in rules]


def unheard(rules: Sequence[Rule]) -> Iterator[str]:
    """A warning for each text that the rules use, and that the agent has not come across."""
    pairs = [pair for rule in rules for pair in _arguments(rule)]
    tests = (test for rule in rules for test in rule.tests)
    pairs += [
        (t.entity.field, t.value) for t in tests if isinstance(t.entity, Sensed) and t.entity.field
    ]
    for name, value in dict.fromkeys(
        (argument.name.lower(), value)
        for argument, value in pairs
        if isinstance(value, str) and value not in argument.values
    ):
        yield (
            f'Warning: the agent has not come across the {name} "{value}". '
            "The rule works only if it is spelt just so."
        )


def _settled(rule: Rule, named: dict[str, list[Value]]) -> Rule:
    def as_named(value: Value) -> Value:
        if not isinstance(value, Variable) or value.is_any or not named.get(value.name):
            return value
        if len(named[value.name]) > 1:
            names = " or ".join(map(plain_text, named[value.name]))
            raise Declined(f"Which {value.name.lower()}: {names}? Name it in each part.")
        return named[value.name][0]

    # "When the door opens, cool room a" may be any door, so a step's value is not lent to a clause.
    given = [a for a, value in _arguments(rule) if not isinstance(value, Variable)]
    in_steps_only = {a.key for a in given} - {a.name for a in given if a.is_key}
    for argument, value in _arguments(rule):
        if argument.is_key and argument.name in in_steps_only and not value.is_any:
            raise Declined(f'Which {argument.name.lower()} is it about? Name one, or say "any".')
    rule = _mapped(rule, as_named)
    causes = [] if rule.is_kept else rule.causes
    each = [_variables(test) for cause in causes for test in cause.tests]
    names = [variable.name for variable in next(filter(None, each), [])]
    said = [v.name for variables in each for v in variables if v.is_any]
    is_shared = all(
        [v.name for v in variables] == names for variables in each if variables or rule.triggers
    )
    if not is_shared or (len(causes) > 1 and len(said) > len(set(said))):
        raise Declined(f"Which {(names or said)[0].lower()}? Name it in each part of the rule.")

    def as_bound(value: Value, is_cause: bool = False) -> Value:
        is_bound = (
            isinstance(value, Variable) and value.name in names and (is_cause or not value.is_any)
        )
        return ANY if isinstance(value, Variable) and not is_bound else value

    bound = {id(cause): _condition(cause, lambda v: as_bound(v, True)) for cause in causes}
    rule = _mapped(replace(rule, variables=tuple(names)), as_bound, bound)
    for argument, value in _arguments(rule):
        if argument.key and value is ANY:
            name = argument.name.lower()
            raise Declined(f'Which {name}? Say "{name}" and then its name.')
    return rule


def _arguments(rule: Rule) -> Iterator[tuple[Argument, Value]]:
    """The keys of its percepts and the arguments of its steps, with their values."""
    for sensed in (test.entity for test in rule.tests if isinstance(test.entity, Sensed)):
        yield from ((a, sensed.keys[a.name]) for a in sensed.percept.arguments if a.is_key)
    for step in (step for step in rule.steps if isinstance(step, Run)):
        pairs = zip(step.shape.arguments, step.args, strict=False)
        yield from (pair for pair in pairs if not isinstance(pair[1], Notify))


def _variables(test: Test) -> list[Variable]:
    keys = test.entity.keys.values() if isinstance(test.entity, Sensed) else ()
    return [value for value in keys if isinstance(value, Variable)]


def _mapped(
    rule: Rule, change: Callable[[Value], Value], done: dict[int, Condition] | None = None
) -> Rule:
    """With each key and argument changed. ``done`` has ready conditions, by the old ones' ids."""

    def conditions(some: Sequence[Condition]) -> tuple[Condition, ...]:
        return tuple((done or {}).get(id(each)) or _condition(each, change) for each in some)

    def step(old: Step) -> Step:
        if isinstance(old, Wait) and isinstance(old.until, Condition):
            return Wait(_condition(old.until, change))
        return replace(old, args=tuple(map(change, old.args))) if isinstance(old, Run) else old

    triggers, others = conditions(rule.triggers), conditions(rule.conditions)
    return replace(rule, triggers=triggers, conditions=others, steps=tuple(map(step, rule.steps)))


def _condition(condition: Condition, change: Callable[[Value], Value]) -> Condition:
    def test(old: Test) -> Test:
        if not isinstance(sensed := old.entity, Sensed):
            return old
        keys = {name: change(value) for name, value in sensed.keys.items()}
        return replace(old, entity=Sensed.of(sensed.percept, sensed.field, keys))

    return replace(condition, tests=tuple(map(test, condition.tests)))

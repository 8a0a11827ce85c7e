"""The scenario that goes with a rule: it sets the scene, and expects the rule to act."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Final

from volition.devices.entity import STATE, Value
from volition.runtime.beliefs.sun import next_event
from volition.runtime.ports import World
from volition.teaching.calendar import duration
from volition.teaching.inventory import Argument
from volition.teaching.rule import (
    COMPARISONS,
    Condition,
    Notify,
    Rule,
    Run,
    Sensed,
    Set,
    Test,
    Variable,
    Wait,
)
from volition.teaching.senses import states
from volition.teaching.source import arguments, belief, is_usual, literal, passes, term
from volition.terms.daytimes import SunTime, parse_daytime
from volition.testing.scenario import START

Table = dict[str, Value]
_EXAMPLES: Final[dict[str, Value]] = {
    "number": 1,
    "integer": 1,
    "array": [],
    "object": {},
    "bool": False,
    "boolean": False,
}


def scenario(rule: Rule, goal: str, world: World, with_effects: bool = True) -> Table:
    """Without effects, it expects only that the rule sets out to act, as a guard may stop it."""
    tools = [step.shape for step in rule.steps if isinstance(step, Run) and step.shape.result]
    steps = [
        *({"tool": tool.name, "returns": _EXAMPLES.get(tool.result, "example")} for tool in tools),
        *(step for each in rule.triggers for step in _make(each, False)),
        *(step for each in rule.conditions for step in _make(each, not each.unless)),
    ]
    acted = {"log": f"${{module}}: {goal}"}
    steps += [] if rule.is_kept else [{"forbid": acted}]
    steps += [step for each in rule.triggers for step in _make(each, True)]
    held = max((each.held for each in (*rule.triggers, *rule.conditions)), default=0)
    lead = held + 60_000 * rule.is_scheduled
    steps.append({"advance": duration(lead + 1000)})
    steps += [] if rule.is_kept else [{"expect": acted}]
    start = _moment(rule, world) - timedelta(milliseconds=lead)
    return {
        "name": f"it comes to {goal.replace('_', ' ')}",
        "start": f"{start:%Y-%m-%d %H:%M:%S}",
        "steps": [*steps, *(_effects(rule) if with_effects else ())],
    }


def _effects(rule: Rule) -> Iterator[Table]:
    for step in rule.steps:
        match step:
            case Set():
                yield {"expect": {"action": f"dev::set({arguments(step)})"}}
            case Notify():
                yield {"expect": {"call": 'notify(_, "${module}", _)'}}
            case Run(shape, args) if shape.kind != "goal":
                check = "call" if shape.kind == "tool" else "action"
                yield {"expect": {check: term(shape.name, ["_"] * len(args))}}
            case Wait(Condition() as until):
                yield from [{"advance": "1m"}, *_make(until, True)]
                yield {"advance": duration(until.held + 1000)}
            case Wait(float(ms) | int(ms)):
                yield {"advance": duration(ms)}


def _moment(rule: Rule, world: World) -> datetime:
    """One at which the rule applies."""
    day = START.replace(hour=0, minute=0, tzinfo=world.timezone)
    while rule.days and day.weekday() not in rule.days:
        day += timedelta(1)
    time = parse_daytime(rule.at or (rule.hours[0] if rule.hours else "12:00"))
    if isinstance(time, SunTime):
        assert world.location is not None
        wall = next_event(world.location, world.timezone, time, day.timestamp() * 1000)
        moment = datetime.fromtimestamp(wall / 1000, world.timezone)
    else:
        moment = day + timedelta(seconds=time)
    if rule.interval:
        return moment + (day - moment) % timedelta(milliseconds=rule.interval)
    return moment + timedelta(seconds=0 if rule.at else 5)


def _make(condition: Condition, holds: bool) -> Iterator[Table]:
    """The readings after which a condition holds, or does not."""
    for test in condition.tests if condition.every or not holds else condition.tests[:1]:
        if isinstance(test.entity, Sensed):
            yield from _perceive(test, test.entity, holds)
        elif test.relation == "event":
            yield from [{"device": test.entity.id, "event": test.value or "pressed"}] * holds
        elif test.key == STATE:
            yield {"device": test.entity.id, "state": _value(test, holds)}
        else:
            yield {"device": test.entity.id, "attributes": {test.key: _value(test, holds)}}


def _perceive(test: Test, sensed: Sensed, holds: bool) -> Iterator[Table]:
    """As a belief and not as a message, which cannot be made for a percept with a decoder."""
    keys = {
        each.name: _example(each) if isinstance(key := sensed.keys[each.name], Variable) else key
        for each in sensed.percept.arguments
        if each.is_key
    }
    test = replace(test, entity=Sensed.of(sensed.percept, sensed.field, keys))
    if sensed.field is None:
        yield from [{"believe": belief(test, "")}, {"forget": belief(test, "")}] * holds
        return
    reading = belief(test, literal(_value(test, holds)), lambda other: literal(_example(other)))
    yield {"forget": belief(test, "_")}
    yield {"believe": reading + "[was(other)]" * (holds and is_usual(test))}


def _example(argument: Argument) -> Value:
    return _EXAMPLES.get(argument.type, "example")


def _value(test: Test, holds: bool) -> Value:
    if test.relation in COMPARISONS:
        values = [test.value + 1, test.value - 1]
    elif isinstance(test.entity, Sensed) and test.entity.field:
        values = [
            test.value,
            *test.entity.field.values,
            *([True, False] if isinstance(test.value, bool) else ["other"]),
        ]
    else:
        values = [test.value, *states(test.entity), "not_home"]
    return next(value for value in values if passes(test, value) == holds)

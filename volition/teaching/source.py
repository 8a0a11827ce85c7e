"""The plans and the manifest of a module, for some rules.

Text from the sentence or from a device reaches a plan only as a printed string, and a comment only
as a single line.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count
from typing import Final

from volition.devices.entity import PRESSED, STATE, Value
from volition.teaching.calendar import duration
from volition.teaching.rule import (
    COMPARISONS,
    Condition,
    Declined,
    Notify,
    Rule,
    Run,
    Set,
    Step,
    Test,
    Toggle,
    Wait,
)
from volition.teaching.wording import Wording, alternatives
from volition.terms.convert import from_python
from volition.terms.daytimes import WEEKDAYS
from volition.terms.printer import show

_USUAL: Final = ("off", "closed", "locked", "home", "paused", "docked")
"""A device's first report of one of these is no news: Ann has not just come home because the agent
has started. A first report of a leak or an open door is."""


def literal(value: Value) -> str:
    """As a plan writes it."""
    return show(from_python(value))


def arguments(command: Set) -> str:
    """Those of its ``dev::set``."""
    keys = [] if command.key == STATE else [command.key]
    return ", ".join(map(literal, [command.entity.id, *keys, command.value]))


def toml(value: Value) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def comment(text: str) -> str:
    """One line, whatever the text holds."""
    return "// " + "".join(c if c.isprintable() else " " for c in text)


def goal_names(rules: Sequence[Rule]) -> list[str]:
    """The goal that takes each rule's steps."""
    return ["act"] if len(rules) == 1 else [f"act_{n}" for n in range(1, len(rules) + 1)]


def plans(rules: Sequence[Rule], wording: Wording) -> str:
    """The text of ``modules/NAME.asl``. Raises ``Declined``."""
    _check_apart(rules)
    tells = any(isinstance(step, Notify) for rule in rules for step in rule.steps)
    parts = ['{ include("_tell.asl") }'] * tells
    for rule, goal in zip(rules, goal_names(rules), strict=True):
        lines = [*map(comment, wording.rule(rule)), *_Writer(rule, goal, wording).lines()]
        parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"


def schedules(rules: Sequence[Rule]) -> Iterator[dict[str, Value]]:
    """The manifest's ``[[schedules]]``."""
    for rule, goal in zip(rules, goal_names(rules), strict=True):
        if rule.is_scheduled:
            when = {"at": rule.at} if rule.at else {"cron": f"@every {duration(rule.interval)}"}
            yield when | {"goal": f"time_to_{goal}"}


def _check_apart(rules: Sequence[Rule]) -> None:
    """In a module one plan answers an event, so no reading may be a trigger twice."""
    tests = [t for rule in rules for c in rule.triggers if not c.held for t in c.tests]
    for one, other in combinations(tests, 2):
        if one.entity.id != other.entity.id:
            continue
        values = [one.value, other.value]
        if one.relation in COMPARISONS and other.relation in COMPARISONS:
            values += [min(values) - 1, max(values) + 1, sum(values) / 2]
        if any(passes(one, value) and passes(other, value) for value in values):
            raise Declined(f"That has two triggers on {one.entity.name}. Teach them one by one.")


def passes(test: Test, value: Value) -> bool:
    """Whether a test holds for a value."""
    if test.relation in COMPARISONS:
        return not isinstance(value, str) and COMPARISONS[test.relation](value, test.value)
    return bool(value == test.value) != (test.relation == "is not")


class _Writer:
    def __init__(self, rule: Rule, goal: str, wording: Wording) -> None:
        self._rule, self._goal, self._wording = rule, goal, wording
        self._variables = (f"V{n}" for n in count(1))

    def lines(self) -> Iterator[str]:
        rule, goal = self._rule, self._goal
        if rule.is_kept:
            for step in (step for step in rule.steps if isinstance(step, Set)):
                yield f"bdi::wanted(dev::ensure({arguments(step)})) :- {self._context()}."
            return
        steps = [f'.log(info, this_ns, ": {goal}")', *map(self._step, rule.steps)]
        # A rule that is set off again starts its waits afresh.
        start = f".drop_intention({goal}); " * any(isinstance(s, Wait) for s in rule.steps)
        start += f"!!{goal}"
        if rule.is_scheduled:
            yield _plan(f"+!time_to_{goal}", context := self._context(), start)
            yield from [f"+!time_to_{goal}."] if context else ()
        elif any(each.held for each in rule.triggers):
            yield from self._on_holding(start)
        else:
            for trigger in rule.triggers:
                for test in trigger.tests:
                    yield from self._on_change(trigger, test, start)
        if rule.looks_at_the_start:
            yield f"hours_to_{goal} :- {self._hours()}."
            yield f"bdi::watch(hours_to_{goal})."
            yield _plan(f"+hours_to_{goal}", self._context(*rule.triggers), start)
        cause = alternatives(rule)
        if cause and any(isinstance(step, Notify) and not step.text for step in rule.steps):
            for test in cause.tests:
                text = literal(self._wording.test(test, cause.held))
                holds = self._condition(replace(cause, tests=(test,)))
                yield f"cause_to_{goal}({text}) :- {holds}."
        yield f"+!{goal} <-\n    " + ";\n    ".join(steps) + "."

    def _on_holding(self, start: str) -> Iterator[str]:
        head, (first, *others) = f"time_to_{self._goal}", self._rule.triggers
        if first.every or len(first.tests) == 1:
            yield f"{head} :- {self._context(first, *others)}."
        else:  # A second window is news although the first is still open.
            for number, test in enumerate(first.tests, 1):
                holds = self._context(replace(first, tests=(test,)), *others)
                yield f"{head}({number}) :- {holds}."
            head += "(_)"
        yield f"bdi::watch({head})."
        yield _plan(f"+{head}", "", start)

    def _on_change(self, trigger: Condition, test: Test, start: str) -> Iterator[str]:
        others = [each for each in self._rule.triggers if each is not trigger or each.every]
        context = [self._context(*others)]
        if test.relation == "event":
            kind = literal(test.value) if test.value else "_"
            event = f"dev::event({literal(test.entity.id)}, {kind})"
        elif test.relation == "is":
            event = _belief(test, literal(test.value)) + "[was(_)]" * (test.value in _USUAL)
        else:
            event = _belief(test, "New")
            context.insert(0, _passed(test, "New"))
            yield f"+{event}[was(Old)] : {context[0]} & {_passed(test, 'Old')}."
        if not all(isinstance(step, Notify) for step in self._rule.steps):
            yield '@[expires("5m")]    // News that an outage held up moves nothing.'
        yield _plan(f"+{event}", " & ".join(filter(None, context)), start)

    def _context(self, *triggers: Condition) -> str:
        rule = self._rule
        parts = [self._condition(each) for each in (*triggers, *rule.conditions)]
        if rule.hours:
            parts.append(self._hours())
        if rule.days:
            parts.append(_any([f"bdi::weekday({WEEKDAYS[day][:3]})" for day in rule.days]))
        return " & ".join(parts)

    def _hours(self) -> str:
        return f"bdi::between({', '.join(map(literal, self._rule.hours or ()))})"

    def _condition(self, condition: Condition) -> str:
        tests = [self._test(test) for test in condition.tests]
        tests = [" & ".join(tests)] if condition.every else tests
        if condition.held:
            tests = [f'bdi::held({test}, "{duration(condition.held)}")' for test in tests]
        return f"not ({' | '.join(tests)})" if condition.unless else _any(tests)

    def _test(self, test: Test) -> str:
        if test.relation == "is":
            return _belief(test, literal(test.value))
        variable = next(self._variables)
        return f"{_belief(test, variable)} & {_passed(test, variable)}"

    def _step(self, step: Step) -> str:
        """Each runs by itself, so that a device which does not answer holds up no other step."""
        match step:
            case Set(value=value):
                return f"{'dev::set' if value == PRESSED else '!!dev::ensure'}({arguments(step)})"
            case Toggle(entity, state, other):
                on, off = (self._step(Set(entity, STATE, value)) for value in (state, other))
                return f"if ({self._test(Test(entity, 'is', state))}) {{ {off} }} else {{ {on} }}"
            case Notify("", to) if alternatives(self._rule):
                causes = f".findall(Cause, cause_to_{self._goal}(Cause), Causes)"
                return f'{causes}; !!tell(text.join(Causes, "; "), {literal(to)}, 3)'
            case Notify(to=to):
                return (
                    f"!!tell({literal(self._wording.message(self._rule, step))}, {literal(to)}, 3)"
                )
            case Run(name, is_goal):
                return "!!" * is_goal + (
                    name if "::" in name or not is_goal else f"default::{name}"
                )
            case Wait(until):
                if isinstance(until, Condition):
                    return f".wait({self._condition(until)})"
                return f'.wait("{duration(until)}")'


def _plan(trigger: str, context: str, body: str) -> str:
    return f"{trigger} : {context}\n  <- {body}." if context else f"{trigger} <- {body}."


def _any(formulas: list[str]) -> str:
    return formulas[0] if len(formulas) == 1 else f"({' | '.join(formulas)})"


def _belief(test: Test, value: str) -> str:
    if test.key == STATE:
        return f"dev::state({literal(test.entity.id)}, {value})"
    return f"dev::attribute({literal(test.entity.id)}, {literal(test.key)}, {value})"


def _passed(test: Test, variable: str) -> str:
    if test.relation == "is not":
        return f"{variable} \\== {literal(test.value)}"
    # Text sorts above every number, so a sensor that may report text is asked for a number.
    guard = "" if test.entity.numeric or test.key != STATE else f".number({variable}) & "
    return f"{guard}{variable} {test.relation} {literal(test.value)}"

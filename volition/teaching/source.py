"""The plans and the manifest of a module, for some rules.

Text from the sentence or from a device reaches a plan only as a printed string, and a comment only
as a single line.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count
from typing import Final

from volition.devices.entity import PRESSED, STATE, Entity, Value
from volition.teaching.calendar import duration
from volition.teaching.inventory import Argument
from volition.teaching.rule import (
    COMPARISONS,
    Condition,
    Declined,
    Notify,
    Rule,
    Run,
    Sensed,
    Set,
    Step,
    Test,
    Toggle,
    Variable,
    Wait,
)
from volition.teaching.wording import Wording, alternatives
from volition.terms.convert import from_python
from volition.terms.daytimes import WEEKDAYS
from volition.terms.printer import show

_USUAL: Final = ("off", "closed", "locked", "home", "paused", "docked", "false")
"""A device's first report of one of these is no news: Ann has not just come home because the agent
has started. A first report of a leak or an open door is."""
_EQUALITIES: Final = {"is": "==", "is not": "\\=="}


def literal(value: Value) -> str:
    """As a plan writes it. In the manifest's scenario, ``${`` would begin a parameter."""
    if isinstance(value, Variable):
        return value.name
    return show(from_python(value)).replace("${", "\\u0024{")


def term(name: str, args: Iterable[str]) -> str:
    """As in ``act`` or ``act(Room)``."""
    listed = ", ".join(args)
    return f"{name}({listed})" if listed else name


def is_usual(test: Test) -> bool:
    """Whether a first report of its value is no news."""
    return test.relation == "is" and str(test.value).lower() in _USUAL


def belief(test: Test, value: str, other: Callable[[Argument], str] = lambda _: "_") -> str:
    """What a test reads, with this as its value. ``other`` gives a percept's other readings."""
    entity = test.entity
    if isinstance(entity, Sensed):
        given = {name: literal(key) for name, key in entity.keys.items()}
        given |= {entity.field.name: value} if entity.field else {}
        args = (
            literal(a.constant) if a.constant is not None else given.get(a.name) or other(a)
            for a in entity.percept.arguments
        )
        return term(entity.percept.name, args)
    if test.relation == "event":
        return f"dev::event({literal(entity.id)}, {value})"
    if test.key == STATE:
        return f"dev::state({literal(entity.id)}, {value})"
    return f"dev::attribute({literal(entity.id)}, {literal(test.key)}, {value})"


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
        if not _may_be_one(one.entity, other.entity):
            continue
        values = [one.value, other.value]
        is_compound = one.entity.id != other.entity.id  # Two readings in one message.
        if one.relation in COMPARISONS and other.relation in COMPARISONS:
            values += [min(values) - 1, max(values) + 1, sum(values) / 2]
        if is_compound or any(passes(one, value) and passes(other, value) for value in values):
            raise Declined(f"That has two triggers on {one.entity.name}. Teach them one by one.")


def _may_be_one(one: Entity, other: Entity) -> bool:
    if not (isinstance(one, Sensed) and isinstance(other, Sensed)):
        return one.id == other.id
    pairs = zip(one.keys.values(), other.keys.values(), strict=False)
    is_alike = all(a == b or Variable in (type(a), type(b)) for a, b in pairs)
    return one.percept == other.percept and is_alike


def passes(test: Test, value: Value) -> bool:
    """Whether a test holds for a value."""
    if test.relation in COMPARISONS:
        return not isinstance(value, str) and COMPARISONS[test.relation](value, test.value)
    return bool(value == test.value) != (test.relation == "is not")


class _Writer:
    def __init__(self, rule: Rule, goal: str, wording: Wording) -> None:
        self._rule, self._goal, self._wording = rule, goal, wording
        self._variables = (f"V{n}" for n in count(1))
        self._act = term(goal, rule.variables)

    def lines(self) -> Iterator[str]:
        rule, goal = self._rule, self._goal
        if rule.is_kept:
            for step in (step for step in rule.steps if isinstance(step, Set)):
                yield f"bdi::wanted(dev::ensure({arguments(step)})) :- {self._context()}."
            return
        steps = [f'.log(info, this_ns, ": {goal}")', *map(self._step, rule.steps)]
        # A rule that is set off again starts its waits afresh.
        start = f".drop_intention({self._act}); " * any(isinstance(s, Wait) for s in rule.steps)
        start += f"!!{self._act}"
        if rule.is_scheduled:
            yield self._for_each(f"+!time_to_{goal}", context := self._context(), start)
            yield from [f"+!time_to_{goal}."] if context and not rule.variables else ()
        elif any(each.held for each in rule.triggers):
            yield from self._on_holding(start)
        else:
            for trigger in rule.triggers:
                for test in trigger.tests:
                    yield from self._on_change(trigger, test, start)
        if rule.looks_at_the_start:
            yield f"hours_to_{goal} :- {self._hours()}."
            yield f"bdi::watch(hours_to_{goal})."
            yield self._for_each(f"+hours_to_{goal}", self._context(*rule.triggers), start)
        cause = alternatives(rule)
        if cause and not all(message.text for step in rule.steps for message in _messages(step)):
            for test in cause.tests:
                text = self._filled(self._wording.test(test, cause.held))
                holds = self._condition(replace(cause, tests=(test,)))
                yield f"{self._cause} :- {holds} & Cause = {text}."
        yield f"+!{self._act} <-\n    " + ";\n    ".join(steps) + "."

    @property
    def _cause(self) -> str:
        return term(f"cause_to_{self._goal}", ["Cause", *self._rule.variables])

    def _for_each(self, trigger: str, context: str, start: str) -> str:
        """A plan whose trigger binds none of the rule's variables."""
        if not self._rule.variables:
            return _plan(trigger, context, start)
        each = f"[{', '.join(self._rule.variables)}]"
        return _plan(
            trigger,
            "",
            f".setof({each}, {context}, All);\n     for (.member({each}, All)) {{ {start} }}",
        )

    def _filled(self, text: str) -> str:
        """A text of the wording's, as an expression with the values of the rule's variables."""
        marks = {str(Variable(name)): name for name in self._rule.variables}
        pieces = re.split(f"({'|'.join(marks)})", text) if marks else [text]
        args = [marks.get(piece) or literal(piece) for piece in pieces]
        return term(".text", args) if len(args) > 1 else args[0]

    def _argument(self, value: Value) -> str:
        if not isinstance(value, Notify):
            return literal(value)
        if not value.text and alternatives(self._rule):
            return 'text.join(Causes, "; ")'
        return (
            literal(value.text)
            if value.text
            else self._filled(self._wording.message(self._rule, value))
        )

    def _on_holding(self, start: str) -> Iterator[str]:
        head, (first, *others) = f"time_to_{self._goal}", self._rule.triggers
        args = self._rule.variables
        if first.every or len(first.tests) == 1:
            yield f"{term(head, args)} :- {self._context(first, *others)}."
        else:  # A second window is news although the first is still open.
            for number, test in enumerate(first.tests, 1):
                holds = self._context(replace(first, tests=(test,)), *others)
                yield f"{term(head, [str(number), *args])} :- {holds}."
            args = ("_", *args)
        yield f"bdi::watch({term(head, ['_'] * len(args))})."
        yield _plan(f"+{term(head, args)}", "", start)

    def _on_change(self, trigger: Condition, test: Test, start: str) -> Iterator[str]:
        others = [each for each in self._rule.triggers if each is not trigger or each.every]
        context = [self._context(*others)]
        # A percept with several readings is news when any changes, and replaces a whole literal.
        is_compound = isinstance(test.entity, Sensed) and len(test.entity.percept.fields) > 1
        if test.relation == "event":
            event = belief(test, literal(test.value) if test.value else "_")
        elif test.relation == "is" and not is_compound:
            event = belief(test, literal(test.value)) + "[was(_)]" * is_usual(test)
        else:
            event, old = belief(test, "New"), belief(test, "Old") if is_compound else "Old"
            context.insert(0, _passed(test, "New"))
            yield f"+{event}[was({old})] : {context[0]} & {_passed(test, 'Old')}."
            event += "[was(_)]" * is_usual(test)
        if not all(map(_messages, self._rule.steps)):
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
            return belief(test, literal(test.value))
        variable = next(self._variables)
        return f"{belief(test, variable)} & {_passed(test, variable)}"

    def _step(self, step: Step) -> str:
        """Each runs by itself, so that a device which does not answer holds up no other step."""
        is_open = alternatives(self._rule) and not all(each.text for each in _messages(step))
        causes = f".findall(Cause, {self._cause}, Causes); " * bool(is_open)
        match step:
            case Set(value=value):
                return f"{'dev::set' if value == PRESSED else '!!dev::ensure'}({arguments(step)})"
            case Toggle(entity, state, other):
                on, off = (self._step(Set(entity, STATE, value)) for value in (state, other))
                return f"if ({self._test(Test(entity, 'is', state))}) {{ {off} }} else {{ {on} }}"
            case Notify(to=to):
                return f"{causes}!!tell({self._argument(step)}, {literal(to)}, 3)"
            case Run(shape, args):
                prefix = (
                    "!!" + "default::" * ("::" not in shape.name) if shape.kind == "goal" else ""
                )
                return causes + prefix + term(shape.name, map(self._argument, args))
            case Wait(until):
                if isinstance(until, Condition):
                    return f".wait({self._condition(until)})"
                return f'.wait("{duration(until)}")'


def _messages(step: Step) -> list[Notify]:
    return [e for e in (step.args if isinstance(step, Run) else [step]) if isinstance(e, Notify)]


def _plan(trigger: str, context: str, body: str) -> str:
    return f"{trigger} : {context}\n  <- {body}." if context else f"{trigger} <- {body}."


def _any(formulas: list[str]) -> str:
    return formulas[0] if len(formulas) == 1 else f"({' | '.join(formulas)})"


def _passed(test: Test, variable: str) -> str:
    if test.relation not in COMPARISONS:
        return f"{variable} {_EQUALITIES[test.relation]} {literal(test.value)}"
    # Text sorts above every number, so a sensor that may report text is asked for a number.
    guard = "" if test.entity.numeric or test.key != STATE else f".number({variable}) & "
    return f"{guard}{variable} {test.relation} {literal(test.value)}"

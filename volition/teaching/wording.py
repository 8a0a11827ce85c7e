"""A rule in words, made from the rule itself."""

from collections.abc import Iterator
from typing import Final

from volition.devices.entity import PRESSED, STATE, Value
from volition.devices.language.settings import in_words
from volition.llm.english.words import listed
from volition.teaching.rule import (
    Condition,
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
from volition.teaching.senses import MOTION, OPENINGS, sort_of
from volition.teaching.surroundings import Surroundings
from volition.terms.convert import from_python
from volition.terms.daytimes import WEEKDAYS, SunTime, parse_daytime
from volition.terms.printer import show

RELATIONS: Final = {">": "above", ">=": "at least", "<": "below", "<=": "at most"}
_SENSED: Final = {
    **dict.fromkeys(OPENINGS, ("open", "closed")),
    **dict.fromkeys((*MOTION, "smoke", "gas", "carbon_monoxide"), ("triggered", "clear")),
    "moisture": ("wet", "dry"),
    "lock": ("unlocked", "locked"),
}
_VERBS: Final = {
    "on": "turn on",
    "off": "turn off",
    "open": "open",
    "closed": "close",
    "locked": "lock",
    "unlocked": "unlock",
    "paused": "pause",
    "playing": "play",
    "cleaning": "start",
    "docked": "dock",
    PRESSED: "activate",
}
_UNITS: Final = (("hour", 3_600_000), ("minute", 60_000), ("second", 1000))


def length_in_words(ms: float) -> str:
    """As in "1 hour 30 minutes"."""
    parts = []
    for unit, size in _UNITS:
        count, ms = divmod(ms, size) if size > 1000 else (ms / size, 0)
        parts += [f"{count:g} {unit}{'s' * (count != 1)}"] if count else []
    return " ".join(parts)


def time_in_words(time: str) -> str:
    """As in "07:00" or "30 minutes before sunset"."""
    sun = parse_daytime(time)
    if not isinstance(sun, SunTime) or not sun.offset:
        return time
    return (
        f"{length_in_words(abs(sun.offset))} {'after' if sun.offset > 0 else 'before'} {sun.event}"
    )


def alternatives(rule: Rule) -> Condition | None:
    """The cause, if it is any of several states. A message then says which, and not all of them."""
    causes = rule.causes
    if len(causes) != 1 or any(isinstance(step, Wait) for step in rule.steps):
        return None
    is_plain = causes[0].every or any(test.relation == "event" for test in causes[0].tests)
    return None if is_plain or len(causes[0].tests) == 1 else causes[0]


class Wording:
    """For one agent's devices and recipients."""

    def __init__(self, around: Surroundings) -> None:
        self._label, self._recipients = around.finder.label, around.recipients

    def rule(self, rule: Rule) -> list[str]:
        """A line for the trigger, for each condition and for each step."""
        return [*self._occasion(rule), *(f"  {line}" for line in self._steps(rule))]

    def _occasion(self, rule: Rule) -> Iterator[str]:
        days = listed((WEEKDAYS[day].title() for day in rule.days), "and" if rule.at else "or")
        if rule.variables:
            yield f"For each {listed(str(Variable(name)) for name in rule.variables)}:"
        if rule.at:
            at = time_in_words(rule.at)
            yield f"Every {days or 'day'}, {at if ' ' in at else f'at {at}'},"
        elif rule.interval:
            yield f"Every {length_in_words(rule.interval)}, counted from midnight,"
        elif rule.triggers:
            yield f"When {self.cause(rule)},"
        word = "While" if rule.is_kept else "if"
        for each in rule.conditions:
            yield f"{'unless' if each.unless else word} {self.condition(each)},"
        if rule.hours:
            start, end = map(time_in_words, rule.hours)
            already = " (also if it is so already at the start)" * rule.looks_at_the_start
            yield f"if the time is between {start} and {end}{already},"
        if days and not rule.at:
            yield f"if it is a {days},"

    def _steps(self, rule: Rule) -> Iterator[str]:
        for step in rule.steps:
            if isinstance(step, Notify):
                yield f"notify {step.to or listed(self._recipients)}: {self._argument(rule, step)}"
            elif isinstance(step, Run):
                args = ", ".join(self._argument(rule, arg) for arg in step.args)
                yield f"run {step.shape.name}" + f"({args})" * bool(args)
            else:
                yield self.step(step) + ", again if anyone changes it" * rule.is_kept
        if rule.is_kept:
            yield "(afterwards it is left as it is)"

    def _argument(self, rule: Rule, value: Value) -> str:
        if not isinstance(value, Notify):
            return str(value) if isinstance(value, Variable) else show(from_python(value))
        is_open = not value.text and alternatives(rule)
        return "which of those it is" if is_open else f'"{self.message(rule, value)}"'

    def cause(self, rule: Rule) -> str:
        """What has happened, when a rule acts."""
        causes = rule.causes
        forms = ["({})" if len(causes) > 1 and len(each.tests) > 1 else "{}" for each in causes]
        texts = [f.format(self.condition(each)) for f, each in zip(forms, causes, strict=True)]
        return " and ".join(texts) or f"it is {time_in_words(rule.at) if rule.at else 'time'}"

    def message(self, rule: Rule, step: Notify) -> str:
        """Its own text, or else the cause."""
        cause = self.cause(rule)
        return step.text or f"{cause[0].upper()}{cause[1:]}."

    def condition(self, condition: Condition) -> str:
        """As in "Back door has been open for 5 minutes"."""
        tests = [self.test(test, condition.held) for test in condition.tests]
        return f" {'and' if condition.every else 'or'} ".join(tests)

    def subject(self, test: Test) -> str:
        """As in "Study temperature"."""
        name = test.entity.name if isinstance(test.entity, Sensed) else self._label(test.entity)
        return name if test.key == STATE else f"the temperature at {name}"

    def test(self, test: Test, held: float = 0) -> str:
        """As in "Study temperature is below 17 °C"."""
        entity, name = test.entity, self.subject(test)
        if test.relation == "event" and isinstance(entity, Sensed):
            return f"{entity.name} is reported"
        if test.relation == "event":
            return f'{name} reports "{test.value}"' if test.value else f"{name} is pressed"
        if test.relation in RELATIONS:
            state = f"{RELATIONS[test.relation]} {test.value} {entity.unit}".strip()
        elif (test.relation, test.value) == ("is not", "home"):
            state = "away"
        elif isinstance(test.value, bool):
            state = str(test.value).lower()
        elif entity.kind == "binary_sensor":
            state = _SENSED.get(sort_of(entity), ("on", "off"))[test.value == "off"]
        else:
            state = "not " * (test.relation == "is not") + str(test.value).replace("_", " ")
        return (
            f"{name} has been {state} for {length_in_words(held)}" if held else f"{name} is {state}"
        )

    def step(self, step: Step) -> str:
        """As in "turn on Hall light"."""
        match step:
            case Set(entity, key, str(value)) if key == STATE and value in _VERBS:
                return f"{_VERBS[value]} {self._label(entity)}"
            case Set(entity, key, value):
                return f"set {self._label(entity)} to {in_words(key, value)}"
            case Toggle(entity, state, other):
                return f"toggle {self._label(entity)} between {state} and {other}"
            case Wait(Condition() as until):
                return f"wait until {self.condition(until)}"
            case Wait(float(ms) | int(ms)):
                return f"wait {length_in_words(ms)}"
        return "notify"

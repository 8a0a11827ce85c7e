"""The form that a model fills in for a sentence which code could not read, and the rules in it.

The form's types are made for one sentence. They offer the states of the devices that it names, the
percepts, and the steps that ``[ask]`` lists, each by the words in which a rule is shown. The same
types check the reply, so a server that ignores the schema gains nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from volition.devices.entity import STATE, Entity, Value
from volition.llm.english.words import Word, cut, singular
from volition.teaching.assembly import Clauses, assembled, check_steps
from volition.teaching.calendar import MAX_LENGTH, Calendar
from volition.teaching.calls import is_message, message_call
from volition.teaching.inventory import Argument, Shape
from volition.teaching.rule import (
    MAX_RULES,
    Condition,
    Declined,
    Notify,
    Rule,
    Run,
    Sensed,
    Set,
    Step,
    Test,
    Variable,
    Wait,
    plain_number,
)
from volition.teaching.senses import PEOPLE, state_tests
from volition.teaching.surroundings import Surroundings
from volition.teaching.variables import settled
from volition.teaching.wording import RELATIONS, Wording
from volition.terms.daytimes import WEEKDAYS, parse_daytime
from volition.terms.durations import parse_duration
from volition.terms.printer import plain_text

MAX_DEVICES: Final = 30
EVERYONE: Final = "everyone"
_OPENING_VERBS: Final = {
    "open": r"open\w*|raise\w*",
    "unlocked": r"unlock\w*",
    "disarmed": "disarm",
}
"""A model is offered a command that opens the house only if the sentence has its verb."""
_RELATIONS: Final = {words: relation for relation, words in RELATIONS.items()}

_Number = Annotated[float, Field(allow_inf_nan=False)]
_Text = Annotated[str, Field(max_length=200)]
_Length = Annotated[str, Field(pattern=r"^[0-9]{1,4}[smhd]$")]
_Time = Annotated[
    str, Field(pattern=r"^([0-2][0-9]:[0-5][0-9]|(sunrise|sunset)([+-][0-9]{1,3}m)?)$")
]


class RuleSchema:
    """``form`` is the type of a reply, and ``options`` lists its choices for the prompt."""

    def __init__(self, around: Surroundings, spoken: Sequence[Word]) -> None:
        self._around, wording = around, Wording(around)
        devices, sensed = _named_devices(around, spoken), list(_readings(around.percepts))
        self._states = {wording.test(t): t for e in (*devices, *sensed) for t in state_tests(e)}
        self._readings = {wording.subject(t): t for e in (*devices, *sensed) for t in _levels(e)}
        commanded = devices if around.may_command else []
        self._commands = {wording.step(c): c for e in commanded for c in _commands(e, spoken)}
        self._settings = {
            f"{around.finder.label(e)} {key}" + " in percent" * (key == "brightness"): (e, key)
            for e in commanded
            for key, control in e.controls.items()
            if control.type == "number"
        }
        own = message_call(around.runnable, Notify())
        self._shapes = {s.name: s for s in around.runnable if not (own and s == own.shape)}
        may_notify = around.recipients and "notify" in around.allowed
        options = {
            "state": list(self._states),
            "reading": list(self._readings),
            "do": list(self._commands),
            "set": list(self._settings),
            "notify": [EVERYONE, *around.recipients] if may_notify else [EVERYONE] * bool(own),
            "run": list(map(str, self._shapes.values())),
        }
        self.options = {name: choices for name, choices in options.items() if choices}
        self._keys = list(dict.fromkeys(name for each in sensed for name in each.keys))
        self.form = self._form()

    def _form(self) -> type[BaseModel]:
        def offered(name: str, others: Mapping[str, Any]) -> list[type[BaseModel]]:
            choices = self.options.get(name)
            return [_record(name, {name: _one_of(choices), **others})] if choices else []

        about = {**dict.fromkeys(self._keys, _Text | None), "for": _Length | None}
        tests = offered("state", about)
        tests += offered("reading", {"is": _one_of(list(_RELATIONS)), "number": _Number, **about})
        steps = [*offered("do", {}), *offered("set", {"to": _Number})]
        steps += offered("notify", {"text": _Text | None})
        steps += [_run_form(shape) for shape in self._shapes.values()]
        steps += [_record("wait", {"wait": _Length})]
        steps += [_record("until", {"until": reduce(or_, tests)})] if tests else []
        clauses = dict.fromkeys(("when", "if", "unless"), _list_of(tests, 4)) if tests else {}
        rule = {
            "at": _Time | None,
            "every": _Length | None,
            **clauses,
            "between": _record("hours", {"start": _Time, "end": _Time}) | None,
            "days": _list_of([_one_of(WEEKDAYS)], 7),
            "then": _list_of(steps, 8),
        }
        rules = _list_of([_record("rule", rule)], MAX_RULES)
        return _record("reply", {"missing": _Text | None, "rules": rules})

    def rules(self, reply: object) -> list[Rule]:
        """Raises ``ValueError``, or its ``Declined``, unless a reply has rules that make sense."""
        filled = self.form.model_validate(reply).model_dump()
        if filled["missing"] or not filled["rules"]:
            raise Declined("it has a part that this agent cannot sense or do")
        return settled([rule for each in filled["rules"] for rule in self._rules(each)])

    def _rules(self, filled: dict[str, Any]) -> list[Rule]:
        hours = filled["between"] or {}
        at, start, end = map(_time, (filled["at"], hours.get("start"), hours.get("end")))
        days = tuple(sorted({WEEKDAYS.index(day) for day in filled["days"]}))
        calendar = Calendar(at, start, end, days * (len(days) < 7), _length(filled["every"]))
        if calendar.follows_the_sun:
            self._around.require_sun()
        clauses = Clauses((), [self._step(step) for step in filled["then"]])
        for marker in ("when", "if", "unless"):
            clauses.marked[marker] = [self._condition(each) for each in filled.get(marker, ())]
        if causes := clauses.marked["when"]:
            if len({cause.held for cause in causes}) > 1:
                raise Declined("its triggers have different lengths")
            tests = tuple(test for cause in causes for test in cause.tests)
            clauses.marked["when"] = [Condition(tests, held=causes[0].held, is_change=True)]
        if not (causes or at or calendar.interval) or all(type(s) is Wait for s in clauses.steps):
            raise Declined("it has no trigger, or no step")
        rules = assembled(calendar, clauses, is_kept=False)
        check_steps(rules[0], is_kept=False)
        return rules

    def _condition(self, filled: dict[str, Any]) -> Condition:
        if "state" in filled:
            test = self._states[filled["state"]]
        else:
            relation, figure = _RELATIONS[filled["is"]], plain_number(filled["number"])
            test = replace(self._readings[filled["reading"]], relation=relation, value=figure)
        if isinstance(sensed := test.entity, Sensed):
            keys = {name: filled[name] or open for name, open in sensed.keys.items()}
            test = replace(test, entity=Sensed.of(sensed.percept, sensed.field, keys))
        if test.relation == "event" and filled["for"]:
            raise Declined("an event has no length")
        return Condition((test,), held=_length(filled["for"]))

    def _step(self, filled: dict[str, Any]) -> Step:
        match filled:
            case {"run": name, "with": given}:
                shape = self._shapes[name]
                return Run(shape, tuple(_arguments(shape, given)))
            case {"do": command}:
                return self._commands[command]
            case {"set": setting, "to": figure}:
                return _setting(*self._settings[setting], figure)
            case {"notify": to, "text": text}:
                message = Notify(text or "", "" if to == EVERYONE else to)
                return message_call(self._around.runnable, message) or message
            case {"until": condition}:
                return Wait(self._condition(condition))
        return Wait(_length(filled["wait"]))


def _named_devices(around: Surroundings, spoken: Sequence[Word]) -> list[Entity]:
    """Those that share the most words with the sentence, and the people, for "nobody is in"."""
    spoken = around.finder.with_typos_corrected(spoken)
    said = {singular(word) for word in around.finder.respelt(spoken)}
    ranked = sorted(around.finder.descriptions.values(), key=lambda d: -len(said & d.all))
    return [d.entity for d in ranked if said & d.all or d.entity.kind in PEOPLE][:MAX_DEVICES]


def _readings(percepts: Sequence[Shape]) -> Iterator[Sensed]:
    for percept in percepts:
        keys = {each.name: Variable(each.name) for each in percept.arguments if each.is_key}
        for field in percept.fields if percept.kind == "belief" else [None]:
            yield Sensed.of(percept, field, keys)


def _levels(entity: Entity) -> list[Test]:
    """A comparison, still without its figure, for each number that it reports."""
    if entity.kind == "climate":
        return [Test(entity, ">", 0, "current_temperature")]
    return [Test(entity, ">", 0)] if entity.numeric or entity.unit else []


def _commands(entity: Entity, spoken: Sequence[Word]) -> Iterator[Set]:
    for value in entity.controls[STATE].values if STATE in entity.controls else ():
        if value not in _OPENING_VERBS or cut(_OPENING_VERBS[value], spoken)[0]:
            yield Set(entity, STATE, value)


def _setting(entity: Entity, key: str, figure: float) -> Set:
    value = round(figure * 255 / 100) if key == "brightness" else plain_number(figure)
    low, high = entity.controls[key].minimum, entity.controls[key].maximum
    if (low is not None and value < low) or (high is not None and value > high):
        raise Declined(f"{entity.name} cannot be set to {figure:g}")
    return Set(entity, key, value)


def _run_form(shape: Shape) -> type[BaseModel]:
    given = _record(f"{shape.name}_with", {a.name: _type(a) | None for a in shape.arguments})
    return _record(f"run_{shape.name}", {"run": _one_of([shape.name]), "with": given})


def _type(argument: Argument) -> Any:
    if argument.is_complete and argument.values:
        return _one_of(list(map(plain_text, argument.values)))
    return {"number": _Number, "bool": bool, "text": _Text}.get(argument.type, _Text | _Number)


def _arguments(shape: Shape, given: Mapping[str, Value]) -> Iterator[Value]:
    for place, argument in enumerate(shape.arguments):
        value = given[argument.name]
        if is_message(argument):
            yield Notify(str(value or ""))
        elif value is not None:
            known = {plain_text(each): each for each in argument.values}
            yield plain_number(value) if isinstance(value, float) else known.get(value, value)
        elif argument.is_optional and all(given[a.name] is None for a in shape.arguments[place:]):
            return
        elif argument.key:
            yield Variable(argument.key)
        else:
            raise Declined(f"it has no {argument.name.lower()} for {shape}")


def _time(text: str | None) -> str:
    if text:
        parse_daytime(text)  # The pattern lets "29:00" through.
    return text or ""


def _length(text: str | None) -> float:
    ms = parse_duration(text) if text else 0
    if ms > MAX_LENGTH:
        raise Declined(f"{text} is over 31 days")
    return ms


def _record(name: str, fields: Mapping[str, Any]) -> type[BaseModel]:
    definitions: dict[str, Any] = {key: (type, ...) for key, type in fields.items()}
    config = ConfigDict(extra="forbid")
    record: type[BaseModel] = create_model(name, __config__=config, **definitions)
    return record


def _one_of(choices: Sequence[str]) -> Any:
    return Literal[tuple(choices)]


def _list_of(types: Sequence[Any], most: int) -> Any:
    return Annotated[list[reduce(or_, types)], Field(max_length=most)]  # type: ignore[misc]

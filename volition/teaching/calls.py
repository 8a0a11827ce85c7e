"""Reads an order as a goal, action or tool that ``[ask]`` lists, such as "cool that room"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final

from volition.devices.entity import Value
from volition.llm.english.words import Word, cut, number, vocabulary
from volition.teaching.arguments import (
    SMALL_WORDS,
    choices,
    is_name,
    spelt,
    take,
    take_known,
    take_new,
    value_of,
)
from volition.teaching.inventory import Argument, Shape
from volition.teaching.rule import Declined, Notify, Run, Variable, plain_number
from volition.teaching.spelling import QUOTE

_SWITCHING: Final = ("turn", "switch", "set", "put")
_VERBS: Final = "|".join([*_SWITCHING, "run", "start", "stop", "do", "call"])
_MESSAGES: Final = vocabulary("text message msg body")
_UNITS: Final = {
    "percent": vocabulary("percent pct"),
    "degrees": vocabulary("temperature degree t target setpoint"),
}


def read_call(shapes: Sequence[Shape], text: str, spoken: Sequence[Word]) -> Run | None:
    """None if the words name no listed step. Raises ``Declined`` if an argument is missing."""
    refusal = None
    for shape in sorted(shapes, key=lambda shape: -len(shape.name)):
        try:
            if run := _call(shape, text, spoken):
                return run
        except Declined as error:
            refusal = refusal or error
    if refusal:
        raise refusal
    return None


def message_call(shapes: Sequence[Shape], message: Notify) -> Run | None:
    """A message as a call of the agent's own ``notify``, if it lists one that takes a text."""
    for shape in shapes:
        if shape.name == "notify" and any(map(is_message, shape.arguments)):
            return _run(shape, {a.name: message for a in shape.arguments if is_message(a)})
    return None


def _call(shape: Shape, text: str, spoken: Sequence[Word]) -> Run | None:
    content = [word for word in spoken if word not in ("the", "my", "our")]
    is_named, rest = take(spelt(shape.name), content)
    verb, rest = cut(f"^({_VERBS})", rest)
    if not (is_named or (verb and verb[0] in _SWITCHING and shape.name in _SWITCHING)):
        return None
    given: dict[str, Value] = {}
    for argument in shape.arguments:
        given[argument.name], rest = _take_known(argument, text, rest)
    for argument in shape.arguments:
        if given[argument.name] is None:
            given[argument.name], rest = take_new(argument, text, rest)
        rest = take(spelt(argument.name), rest)[1]
    rest = [word for word in rest if word not in SMALL_WORDS and word != "to"]
    missing = [a for a in shape.arguments if given[a.name] is None]
    # "Start the compressor" says its state, and "stop" can mean nothing else.
    if verb and verb[0] in ("start", "stop"):
        state = [Word("on" if verb[0] == "start" else "off", 0, 0)]
        states = {a.name: v for a in missing if (v := _take_known(a, text, state)[0]) is not None}
        if verb[0] == "stop" and not states:
            return None
        given |= states
    # In "water the ferns", the one word left is the one thing that the step still needs.
    missing = [a for a in missing if given[a.name] is None and not a.is_optional]
    is_open = len(missing) == len(rest) == 1 and (missing[0].key or not missing[0].values)
    if (
        is_open
        and is_name(rest[0])
        and cut(f"{QUOTE}|(the|my|our) {re.escape(rest[0])}", spoken)[0]
    ):
        given[missing[0].name] = value_of(missing[0], text, rest.pop())
    return None if rest else _run(shape, given)


def _take_known(argument: Argument, text: str, spoken: list[Word]) -> tuple[Value, list[Word]]:
    if is_message(argument):
        quote = next((word for word in spoken if word == QUOTE), None)
        said = value_of(argument, text, quote) if quote else ""
        return Notify(said), [word for word in spoken if word is not quote]
    if argument.type == "bool":
        state, rest = cut("on|off|true|false", spoken)
        return state and state[0] in ("on", "true"), rest
    if argument.type == "number" or not (argument.type or argument.values or argument.key):
        units = [unit for unit, names in _UNITS.items() if names & set(spelt(argument.name))]
        found, rest = cut(rf"(to|at) (-?[\d.]*\d)( ({'|'.join(units)}))?", spoken)
        if found and (figure := number(found[2])) is not None:
            return plain_number(figure), rest
    return take_known(argument, spoken)


def is_message(argument: Argument) -> bool:
    """Whether it takes the text of a message."""
    return argument.name.lower() in _MESSAGES and argument.type in ("", "text")


def _run(shape: Shape, given: dict[str, Value]) -> Run:
    """What was not said must be optional, or be what the rule's percepts are about."""
    named = [n for n, a in enumerate(shape.arguments, 1) if given.get(a.name) is not None]
    args = []
    for place, argument in enumerate(shape.arguments):
        if given.get(argument.name) is not None:
            args.append(given[argument.name])
        elif argument.is_optional and place >= max(named, default=0):
            break
        elif argument.key:
            args.append(Variable(argument.key))
        else:
            raise Declined(f"Which {argument.name.lower()}, for {shape}? {choices(argument)}")
    return Run(shape, tuple(args))

"""An ``[[actions]]`` entry: the templates that make a topic and a payload of a step's arguments."""

import json
import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Final, Self, TypeAlias

from pydantic import model_validator

from volition.percepts.topics import MAX_TOPIC, SLOT, SPAN, UNSENDABLE, check_topic
from volition.plans.vocabulary import Signature, action_name
from volition.settings import Duration, LiteralTerm, Mistake, Mistakes, Settings
from volition.terms.convert import to_python
from volition.terms.errors import Failure
from volition.terms.model import Term, Var

_Args: TypeAlias = tuple[Term, ...]
_Writer: TypeAlias = Callable[[Term], str]
_Piece: TypeAlias = str | tuple[int, _Writer]
"""Fixed text, or an argument's position and how to write it there."""
_Template: TypeAlias = Callable[[_Args], str]

_to_json: Final = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_JSON_STRING_OR_SLOT: Final = re.compile(rf'("(?:[^"\\]|\\.)*")|{SLOT.pattern}')
_ANY_SPAN: Final = re.compile(r"\{(\s*\w+\s*)\.\.\.\}")
_NOT_ONE_LEVEL: Final = re.compile(f"[/+#]|{UNSENDABLE.pattern}")
_NOT_LEVELS: Final = re.compile(f"[+#]|{UNSENDABLE.pattern}")


class ActionSettings(Settings):
    """A step that publishes a message."""

    name: LiteralTerm
    topic: str
    payload: Any = ""
    doc: str = ""
    retain: bool = False
    expires: Duration | None = None

    @cached_property
    def signature(self) -> Signature:
        """The entry as the checker and planners see it."""
        parameters: dict[str, dict[str, Any]] = {name: {} for name in self._parameters}
        return Signature(action_name(self.name.functor), parameters, self.doc)

    def render(self, args: _Args) -> tuple[str, str]:
        """The topic and the payload for ground arguments, or a ``Failure``."""
        write_topic, write_payload = self._templates
        topic, payload = write_topic(args), write_payload(args)
        if topic[0] == "$" != self.topic[0]:
            raise Failure("action_failed", "an argument cannot start a topic with $")
        if topic.startswith("volition/") and self._may_stray:
            raise Failure("action_failed", "an argument cannot start a topic with volition/")
        try:
            too_long = len(topic.encode()) > MAX_TOPIC
            payload.encode()
        except UnicodeEncodeError:
            raise Failure("action_failed", "an argument is not valid Unicode text") from None
        if too_long:
            raise Failure("action_failed", f"the topic is longer than {MAX_TOPIC:,} bytes")
        return topic, payload

    @property
    def _parameters(self) -> list[str]:
        return [arg.name for arg in self.name.args if isinstance(arg, Var)]

    @property
    def _may_stray(self) -> bool:
        """Whether one argument could make it a message to another agent."""
        return bool(SPAN.search(self.topic)) and not self.topic.startswith("volition/")

    @cached_property
    def _templates(self) -> tuple[_Template, _Template]:
        topic, payload = self._pieces()
        return _template(topic), _template(payload)

    def _pieces(self) -> tuple[list[_Piece], list[_Piece]]:
        topic: list[_Piece] = []
        for at, part in enumerate(SPAN.split(self.topic)):
            if at % 2:
                topic.append((self._parameters.index(part), _as_levels))
            else:
                topic += self._split(part, _as_level)
        if not isinstance(self.payload, str):
            return topic, list(self._split_json(_to_json(self.payload), keep_type=True))
        if _is_json_template(self.payload):
            return topic, list(self._split_json(self.payload, keep_type=False))
        return topic, self._split(self.payload, _as_text)

    def _split(self, template: str, write: _Writer) -> list[_Piece]:
        parts = enumerate(SLOT.split(template))
        return [(self._parameters.index(p), write) if i % 2 else p for i, p in parts if p]

    def _split_json(self, template: str, keep_type: bool) -> Iterator[_Piece]:
        """Split a JSON template, so that no argument can change the shape of the JSON around it."""
        end = 0
        for found in _JSON_STRING_OR_SLOT.finditer(template):
            if not SLOT.search(found[0]):
                continue
            yield template[end : found.start()]
            end = found.end()
            string = found[1]
            if string is None:
                yield from self._split(found[0], _as_json)
            elif keep_type and SLOT.fullmatch(string[1:-1]) and template[end : end + 1] != ":":
                yield from self._split(string[1:-1], _as_json)
            else:
                yield from self._split(string, _as_json_text)
        yield template[end:]

    @model_validator(mode="after")
    def _check(self) -> Self:
        in_payload = self._template_mistakes(self.payload, "payload")
        if mistakes := [*self._name_mistakes(), *self._topic_mistakes(), *in_payload]:
            raise Mistakes(mistakes)
        return self

    def _name_mistakes(self) -> Iterator[Mistake]:
        name = self.name
        if len(set(self._parameters)) < len(name.args) or name.annots or name.functor.negated:
            advice = 'Write it like "compressor(Room, State)".'
            yield Mistake("an action has a name and distinct variables", "name", advice=advice)

    def _topic_mistakes(self) -> Iterator[Mistake]:
        try:
            check_topic(self.topic)
        except ValueError as error:
            yield Mistake(str(error), "topic")
        if "+" in self.topic or "#" in self.topic:
            yield Mistake("a message cannot be sent to a topic with + or #", "topic")
        yield from self._template_mistakes(_ANY_SPAN.sub(r"{\1}", self.topic), "topic")
        for span in SPAN.finditer(self.topic):
            if span[0] in str(self.payload):
                advice = f"Write {{{span[1]}}}."
                yield Mistake("only a topic has levels to span", "payload", advice=advice)

    def _template_mistakes(self, value: object, *key: str | int) -> Iterator[Mistake]:
        if isinstance(value, str):
            known = {name.lower(): name for name in self._parameters}
            for found in re.finditer(r"\{\s*([A-Za-z_]\w*)\s*\}", value):
                meant = known.get(found[1].lower())
                if found[0][1:-1] not in self._parameters and (meant or SLOT.fullmatch(found[0])):
                    advice = f"Write {{{meant}}}." if meant else "Add it to the action's name."
                    yield Mistake(f"the action has no variable {found[0]}", *key, advice=advice)
        elif isinstance(value, dict):
            for name, item in value.items():
                yield from self._template_mistakes(name, *key, name)
                yield from self._template_mistakes(item, *key, name)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._template_mistakes(item, *key, index)
        elif not isinstance(value, int) and not (isinstance(value, float) and math.isfinite(value)):
            yield Mistake("JSON has no such value", *key, advice="Put it in quotes.")


def _is_json_template(text: str) -> bool:
    try:
        return isinstance(json.loads(SLOT.sub("0", text)), (dict, list))
    except ValueError:
        return False


def _template(pieces: list[_Piece]) -> _Template:
    texts, slots = [""], []
    for piece in pieces:
        if isinstance(piece, str):
            texts[-1] += piece
        else:
            slots.append(piece)
            texts.append("")
    start, rest = texts[0], [(*slot, after) for slot, after in zip(slots, texts[1:], strict=True)]

    def fill(args: _Args) -> str:
        text = start
        for position, write, after in rest:
            text = f"{text}{write(args[position])}{after}"
        return text

    return fill


def _as_json(arg: Term) -> str:
    return str(arg) if type(arg) is int else _to_json(to_python(arg))


def _as_text(arg: Term) -> str:
    value = arg if type(arg) is str else to_python(arg)
    return value if isinstance(value, str) else _to_json(value)


def _as_json_text(arg: Term) -> str:
    return _to_json(_as_text(arg))[1:-1]


def _as_level(arg: Term) -> str:
    if type(arg) is str and arg.isalnum():
        return arg
    return _as_levels(arg, _NOT_ONE_LEVEL)


def _as_levels(arg: Term, refused: re.Pattern[str] = _NOT_LEVELS) -> str:
    text = _as_text(arg)
    if not text:
        raise Failure("action_failed", "an argument that goes into a topic cannot be empty")
    if found := refused.search(text):
        raise Failure("action_failed", f"{text[:60]!r} cannot go into a topic: it has {found[0]!r}")
    return text

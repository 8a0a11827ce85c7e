"""Inputs as JSON.

No kind of input is listed here. Any dataclass of Volition's is written field by field, so a new
kind is recorded without anyone remembering to. A dict has one key, which says what it stands for.
The names of those classes and fields are therefore part of the stored format.

Two kinds are special. A message is kept as it came, since edited percepts may read it otherwise. A
reload is kept without its files, since a replay runs those of today.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any, Final

from volition.percepts.reader import PerceptReader
from volition.plans.program import Program
from volition.runtime import inputs
from volition.runtime.inputs import Perceived, Reload
from volition.runtime.ports import World
from volition.terms.codec import Decoder, Encoder
from volition.terms.errors import Failure
from volition.terms.model import NIL, Collection, Cons, Struct, Var

LARGE: Final = 65_536
"""Bytes of a payload."""
_PLAIN: Final = frozenset((type(None), bool, int, float, str))
_TERMS: Final = frozenset((Struct, Cons, Collection, Var, type(NIL)))


def payload_text(data: bytes) -> str:
    """Any bytes as text, from which ``payload_bytes`` gets them back."""
    return data.decode(errors="surrogateescape")


def payload_bytes(text: str) -> bytes:
    """The reverse of ``payload_text``."""
    return text.encode(errors="surrogateescape")


def _payload(data: bytes) -> str | list[str]:
    """A large one is compressed at once, so that a flood of them takes little memory."""
    if len(data) <= LARGE:
        return payload_text(data)
    return [b64encode(zlib.compress(data, 1)).decode()]


def encode(value: Any) -> Any:
    """Raises ``TypeError`` for what is not data."""
    kind: type = type(value)
    if kind in _PLAIN:
        return value
    if kind in _TERMS:
        out = Encoder()
        return {"term": [out.term(value), out.cells()]}
    if kind is list:
        return [encode(item) for item in value]
    if kind is tuple:
        return {"tuple": [item if type(item) is int else encode(item) for item in value]}
    if kind is bytes:
        return {"bytes": payload_text(value)}
    if kind is Perceived:
        data = None if value.data is None else _payload(value.data)
        return {"Perceived": [value.topic, data, value.retained, value.none_missed, value.waited]}
    if kind is Reload:
        return {"Reload": value.world is not None}
    if isinstance(value, Failure):
        return {"Failure": [value.error, value.message, encode(value.annots)]}
    if (defaults := _defaults(kind)) is not None:
        given = {}
        for name, default in defaults:
            if (item := getattr(value, name)) is not default:
                given[name] = item if type(item) in _PLAIN else encode(item)
        return {_name(kind): given}
    if isinstance(value, Mapping):
        return {"dict": {key: encode(item) for key, item in value.items()}}
    if isinstance(value, int):
        return {_name(kind): int(value)}
    raise TypeError(f"a {kind.__name__} cannot be recorded")


@cache
def _defaults(kind: type) -> list[tuple[str, object]] | None:
    """The name and the default of each field, if it is a dataclass."""
    return [(field.name, field.default) for field in fields(kind)] if is_dataclass(kind) else None


@cache
def _name(kind: type) -> str:
    if kind.__module__ == inputs.__name__:
        return kind.__name__
    return f"{kind.__module__.removeprefix('volition.')}.{kind.__name__}"


def _named(name: str) -> Any:
    module, _, bare = name.rpartition(".")
    kind = getattr(import_module(f"volition.{module}") if module else inputs, bare)
    if not (is_dataclass(kind) or issubclass(kind, int)):
        raise TypeError(f"{name} is not a kind of input")
    return kind


class InputDecoder:
    """Without a reader, a message has no readings. Without files, a reload has none."""

    def __init__(
        self, reader: PerceptReader | None = None, files: tuple[Program, World] | None = None
    ) -> None:
        self._reader = reader
        self._reload = Reload(*files) if files else Reload(Program())

    def message(
        self,
        topic: str,
        text: str | list[str] | None,
        retained: bool = False,
        none_missed: bool = False,
        waited: float | None = None,
    ) -> Perceived:
        """What the percepts make of a recorded message."""
        if isinstance(text, list):
            data: bytes | None = zlib.decompress(b64decode(text[0]))
        else:
            data = None if text is None else payload_bytes(text)
        readings = self._reader.readings(topic, data)[0] if self._reader else ()
        return Perceived(topic, readings, retained, none_missed, waited, data)

    def decode(self, data: Any) -> Any:
        """The reverse of ``encode``."""
        if type(data) is list:
            return [self.decode(item) for item in data]
        if type(data) is not dict:
            return data
        ((tag, body),) = data.items()
        match tag:
            case "tuple":
                return tuple(self.decode(body))
            case "Perceived":
                return self.message(*body)
            case "term":
                return Decoder(body[1]).term(body[0])
            case "bytes":
                return payload_bytes(body)
            case "Reload":
                return self._reload if body else replace(self._reload, world=None)
            case "Failure":
                return Failure(body[0], body[1], self.decode(body[2]))
        if type(body) is int:
            return _named(tag)(body)
        values = {key: self.decode(item) for key, item in body.items()}
        return values if tag == "dict" else _named(tag)(**values)

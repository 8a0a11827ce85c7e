"""A message's bytes as text and as JSON, and paths into that JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions
from pydantic_core import from_json, to_json

from volition.percepts.values import is_unknown, quoted
from volition.settings import Mistake

ABSENT: Final = object()
"""What a path finds in a message that lacks the field. A ``null`` is None."""

_NULL: Final = "\x00null"
_PADDING: Final = "\ufeff\x00 \t\r\n"
_DECODER: Final = json.JSONDecoder(
    strict=False, parse_constant=lambda name: None if name == "NaN" else float(name)
)
_STRING_OR_PRINTF: Final = re.compile(r'"(?:[^"\\]|\\.)*+"?|-?\b(nan|inf)\b', re.I | re.S)


class Payload:
    """One message's payload, parsed at most once however many percepts read it."""

    __slots__ = ("_data", "_document", "_nesting", "_text")

    def __init__(self, data: bytes, nesting: int) -> None:
        self._data = data
        self._nesting = nesting
        self._text: str | None = None
        self._document: Any = ABSENT

    @property
    def text(self) -> str:
        """Without padding. A stray byte spoils only the field that holds it."""
        if self._text is None:
            self._text = self._data.decode(errors="surrogateescape").strip(_PADDING)
        return self._text

    def document(self) -> Any:
        """The JSON value, or None if the whole payload says "unknown". Raises ``ValueError``."""
        if self._document is ABSENT:
            data, nesting = self._data, self._nesting
            try:
                document = from_json(data, allow_inf_nan=False, cache_strings="keys")
            except ValueError:
                try:
                    document = _parse_leniently(self.text)
                except RecursionError:
                    raise self._too_deep() from None
            # Each level takes two brackets, so the cheap tests spare most payloads the walk.
            may_be_deep = len(data) > 2 * nesting and data.count(b"{") + data.count(b"[") > nesting
            if may_be_deep and _depth(document) > nesting:
                raise self._too_deep()
            self._document = document
        return self._document

    def _too_deep(self) -> ValueError:
        return ValueError(f"the JSON is nested deeper than limits.nesting ({self._nesting})")


class Item:
    """A part of a payload that is read as if it were a whole one: an array's item, or a metric."""

    __slots__ = ("_value", "outer")

    def __init__(self, value: Any, outer: Any) -> None:
        self._value = value
        self.outer = outer
        """The JSON value of the message that it came in."""

    def document(self) -> Any:
        """Its JSON value."""
        return self._value


def as_bytes(value: object) -> bytes:
    """What Python code gives as a payload: text and bytes as they are, and the rest as JSON."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    return to_json(value, bytes_mode="hex")


def _parse_leniently(text: str) -> Any:
    """For what devices send that is not quite JSON, such as ``nan`` or a raw line break."""
    try:
        document, end = _DECODER.raw_decode(text)
        if end == len(text):
            return document
    except json.JSONDecodeError:
        if is_unknown(text.lower()):
            return None
    try:
        return _DECODER.decode(_STRING_OR_PRINTF.sub(_json_spelling, text))
    except json.JSONDecodeError as error:
        where = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise ValueError(f"{quoted(text)} is not JSON: {where}") from None


def _json_spelling(found: re.Match[str]) -> str:
    """Turn the bare nan or inf that C's ``printf`` writes into the form that ``json`` reads."""
    return {"nan": "NaN", "inf": "Infinity"}[found[1].lower()] if found[1] else found[0]


def _depth(document: Any) -> int:
    depth, values = 0, [document]
    while nested := [value for value in values if isinstance(value, (dict, list))]:
        depth += 1
        values = [v for part in nested for v in (part.values() if type(part) is dict else part)]
    return depth


class JsonPath:
    """A JMESPath that tells a ``null`` from a missing field."""

    def __init__(self, text: object) -> None:
        if not isinstance(text, str):
            raise ValueError('a path is text, like "sensor.temperature"')
        try:
            self._expression = jmespath.compile(text)
        except (JMESPathError, RecursionError):
            raise Mistake("this is not a JMESPath", advice=_advice(text)) from None
        self.text = text
        steps = list(_steps(self._expression.parsed))
        self.steps = None if None in steps else steps
        """The keys and indexes that it follows, if that is all it does."""
        self._key = steps[0] if len(steps) == 1 else None
        _check_functions(self._expression.parsed)

    def find(self, document: Any) -> Any:
        """The value there, or ``ABSENT``. Raises ``ValueError``."""
        if self._key is not None and type(document) is dict:
            return document.get(self._key, ABSENT)
        if self.steps is None:
            return self._search(document)
        try:
            for step in self.steps:
                if type(document) is str:
                    return ABSENT
                document = document[step]
        except (LookupError, TypeError):
            return ABSENT
        return document

    def _search(self, document: Any) -> Any:
        try:
            value = self._expression.search(document)
        except (JMESPathError, TypeError, ArithmeticError) as error:
            if isinstance(error, JMESPathTypeError) and error.current_value is None:
                return ABSENT  # A function was given a field that is not there.
            raise ValueError(f"the path {self.text} failed: {str(error)[:200]}") from None
        if value is not None:
            return value
        # JMESPath gives None for both a null and a missing field. Replace the nulls to tell which.
        try:
            return None if self._expression.search(_mark_nulls(document)) is _NULL else ABSENT
        except (JMESPathError, TypeError):
            return ABSENT


def _steps(node: Any) -> Iterator[str | int | None]:
    """The keys and indexes that a path follows, with None for a part that needs JMESPath."""
    if node["type"] in ("field", "index"):
        yield node["value"]
    elif node["type"] in ("subexpression", "index_expression"):
        for child in node["children"]:
            yield from _steps(child)
    elif node["type"] not in ("identity", "current"):
        yield None


def _check_functions(node: Any) -> None:
    if not isinstance(node, dict):
        return
    known = Functions.FUNCTION_TABLE
    if node["type"] == "function_expression" and node["value"] not in known:
        raise ValueError(f"JMESPath has no function {node['value']}()")
    for child in node["children"]:
        _check_functions(child)


def _mark_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mark_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mark_nulls(item) for item in value]
    return _NULL if value is None else value


def _advice(text: str) -> str:
    if text.startswith("$."):
        return f"Leave out the $: path = '{text[2:]}'"
    plain = re.compile(r'([A-Za-z_]\w*|".*")(\[-?\d+\])*', re.ASCII)
    parts = [part if plain.fullmatch(part) else f'"{part}"' for part in text.split(".")]
    if not text or re.search(r"[\[\]|]", text) or '""' in "".join(parts):
        return "Write one like sensor.temperature or readings[0].value."
    return f"A key with other than letters, digits and _ needs quotes: path = '{'.'.join(parts)}'"

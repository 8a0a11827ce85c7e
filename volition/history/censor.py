"""What must not reach the history: secrets always, and private beliefs on request.

Both are found in the text that is about to be written, so that no kind of entry can slip past.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Final

from pydantic import BaseModel, SecretStr

from volition.beliefs.base import BeliefBase
from volition.history.codec import LARGE, payload_bytes, payload_text
from volition.plans.bdi import PRIVATE
from volition.runtime.inputs import Input, Perceived
from volition.runtime.ports import Rows
from volition.terms.model import Struct

MASK: Final = "[secret]"
SHORTEST_SECRET: Final = 6
"""A shorter one cannot be told from ordinary text, which masking it would garble."""
_STRING: Final = re.compile(r'"(?:[^"\\]|\\.)*+"')
_ABOUT_BELIEFS: Final = ("beliefs", "readings", "history", "figures", "events", "timers", "devices")


def secrets_in(value: object) -> Iterator[str]:
    """The passwords, tokens and keys in some settings."""
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel):
        yield from secrets_in([getattr(value, name) for name in type(value).model_fields])
    elif isinstance(value, Mapping):
        yield from secrets_in(list(value.values()))
    elif type(value) in (list, tuple):
        assert isinstance(value, list | tuple)
        for item in value:
            yield from secrets_in(item)


class Censor:
    """``base`` is given only if private beliefs are to be left out."""

    def __init__(self, settings: BaseModel, base: BeliefBase | None) -> None:
        spellings = {s for s in secrets_in(settings) if len(s) >= SHORTEST_SECRET}
        for _ in range(3):  # A payload is JSON, inside a row, inside a snapshot.
            spellings |= {
                json.dumps(s, ensure_ascii=only)[1:-1] for s in spellings for only in (False, True)
            }
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._base = base
        self.private: list[list[re.Pattern[str]]] = []
        """For each ``bdi::private``, the words that are all in any text about such a belief."""

    def follow_declarations(self) -> None:
        """Only a declaration's head counts, since its condition may come to hold later."""
        table = self._base.tables.get(PRIVATE) if self._base else None
        heads = [row.args[0] for row in table.rows] if table else []
        self.private = [_words(head) if type(head) is Struct else [] for head in heads]

    def is_private(self, text: str) -> bool:
        """Whether a text may be about a private belief."""
        return any(all(word.search(text) for word in words) for words in self.private)

    def is_private_row(self, key: str, row: str) -> bool:
        """The same for a stored row. A rule is the author's own text, and holds no reading."""
        is_declared = '"body":' in row or row.startswith('{"head":["x","private","bdi"')
        return not is_declared and self.is_private(f"{key} {row}")

    def masked(self, text: str) -> str:
        """JSON with no secret in its strings."""
        for secret in self._secrets:
            if secret[:SHORTEST_SECRET] in text:
                return _STRING.sub(lambda string: self._mask(string[0]), text)
        return text

    def masked_input(self, taken: Input) -> Input:
        """A large payload is compressed before its row is masked, so it is masked here."""
        if type(taken) is Perceived and taken.data and len(taken.data) > LARGE:
            return replace(taken, data=payload_bytes(self._mask(payload_text(taken.data))))
        if inner := getattr(taken, "perceived", None):
            return replace(taken, perceived=self.masked_input(inner))  # type: ignore[type-var]
        return taken

    def _mask(self, string: str) -> str:
        for secret in self._secrets:
            string = string.replace(secret, MASK)
            if "..." in string:  # An error message may quote the start of one.
                for length in range(min(len(secret), 1000), SHORTEST_SECRET - 1, -1):
                    string = string.replace(f"{secret[:length]}...", f"{MASK}...")
        return string

    def snapshot(self, rows: Rows) -> str:
        """The text of a state."""
        kept = dict(rows)
        for table in _ABOUT_BELIEFS if self.private else ():
            found = rows.get(table, {}).items()
            kept[table] = {key: row for key, row in found if not self.is_private_row(key, row)}
        return self.masked(json.dumps(kept))


def _words(head: Struct) -> list[re.Pattern[str]]:
    if head.functor.ns == "dev":  # News of an entity has its id, but not the belief's name.
        words = [head.args[0]] if head.args and type(head.args[0]) is str else []
        return [re.compile(re.escape(str(word))) for word in words] or [_ANY_DEVICE]
    plain = [arg for arg in head.args if type(arg) is str and re.fullmatch(r"[\w .-]+", arg, re.A)]
    return [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)") for word in (head.functor.name, *plain)]


_ANY_DEVICE: Final = re.compile(r'DeviceNews|"dev"|dev::|^(entity|value) ')

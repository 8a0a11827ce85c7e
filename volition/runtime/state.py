"""Stored state: how a part's data becomes rows, and how it finds them again after a restart.

The store is a set of tables of JSON text. The runtime never writes to it. It only says which rows
have changed since it was last asked, and the host commits those in one transaction before it
acknowledges a message or carries out an effect. A kill therefore takes the agent back to the end of
some cycle, and nothing that it did after that has left the process.

That promise fails in silence if a change is not marked, so marking is the container's job. Each
part keeps what it stores in a container from ``State``, and encodes and decodes its own rows:

- ``table`` gives a dict that marks each key that is set or removed. This is the usual way. A value
  that is changed in place needs ``touch``.
- ``journal`` is for beliefs and intentions, which change at every step of a plan. Their owners
  write the mark themselves, since a call would slow each step.
- ``add_header`` is for counters. They share one row, which goes with every commit that has any
  other change, and so needs no mark.

Rows are encoded at the commit and not at the change. A belief that changes a thousand times between
two commits is encoded once, and an event that comes and goes between them is never encoded.

Every function that makes a row is part of the stored format: a change to one needs a migration.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress
from typing import Any, Generic, NoReturn, TypeAlias, TypeVar

from volition.runtime.ports import Changes, Rows, StoreError
from volition.terms.codec import Decoder, Encoder, dumps
from volition.terms.errors import Failure

K = TypeVar("K")
V = TypeVar("V")
Row: TypeAlias = dict[str, Any]


def decoded(text: str) -> tuple[Row, Decoder]:
    """A row, and the decoder for its terms."""
    row = json.loads(text)
    return row, Decoder(row.get("cells"))


def numbered(rows: Mapping[str, str]) -> Iterator[tuple[int, Row, Decoder]]:
    """Rows whose keys are numbers, in order."""
    for key in sorted(rows, key=int):
        yield int(key), *decoded(rows[key])


@contextmanager
def reading_rows() -> Iterator[None]:
    """Report a row that makes no sense as a fault of the state."""
    try:
        yield
    except (ValueError, LookupError, TypeError, Failure) as error:
        advice = "restore a backup, or move the file away to start afresh"
        raise StoreError(f"a stored row cannot be read ({error!r}); {advice}") from error


class _Journal(Generic[K, V]):
    """The values that have changed since the last commit, with None for one that has gone."""

    def __init__(
        self,
        table: str,
        unsaved: dict[K, V | None],
        to_row: Callable[[V, Encoder], str],
        key_text: Callable[[K], str] | None,
        highest: int,
    ) -> None:
        self.table, self.unsaved, self._to_row, self._key_text = table, unsaved, to_row, key_text
        self._highest = highest
        """Ids only rise, so a higher one than this has no row to delete."""

    def rows(self, out: Encoder) -> dict[str, str | None]:
        to_row, key_text = self._to_row, self._key_text
        if key_text:
            return {
                _storable(key_text(key)): None if value is None else to_row(value, out)
                for key, value in self.unsaved.items()
            }
        by_id: dict[Any, V | None] = self.unsaved
        highest = self._highest
        rows: dict[str, str | None] = {}
        for id, value in by_id.items():
            if value is not None:
                rows[f"{id}"] = to_row(value, out)
                if not -self._highest <= id <= self._highest:
                    self._highest = abs(id)
            elif -highest <= id <= highest:
                rows[f"{id}"] = None
        return rows


def _storable(key: str) -> str:
    return key.encode(errors="backslashreplace").decode()


class StoredTable(dict[K, V]):
    """A dict whose changes go into the next commit."""

    __slots__ = ("_unsaved",)

    def __init__(self, unsaved: dict[K, V | None]) -> None:
        self._unsaved = unsaved

    def __setitem__(self, key: K, value: V) -> None:
        self._unsaved[key] = value
        _set(self, key, value)

    def __delitem__(self, key: K) -> None:
        _delete(self, key)
        self._unsaved[key] = None

    def discard(self, key: K) -> V | None:
        """Remove a key if it is there, and return its value."""
        value = _pop(self, key, None)
        if value is not None:
            self._unsaved[key] = None
        return value

    def touch(self, key: K) -> None:
        """Mark a value that has been changed in place."""
        self._unsaved[key] = self[key]

    def load(self, key: K, value: V) -> None:
        """Take on a value that came from the store."""
        _set(self, key, value)

    def _unmarked(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("this would change a stored table without marking it")

    pop = popitem = clear = update = setdefault = __ior__ = _unmarked


_set: Callable[[Any, Any, Any], None] = dict.__setitem__
_delete: Callable[[Any, Any], None] = dict.__delitem__
_pop = dict.pop


class State:
    """One agent's rows as they were at its start, and the changes since its last commit."""

    def __init__(self, rows: Rows, durable: bool) -> None:
        self.durable = durable
        """False if nothing will be stored, so that nothing need be encoded."""
        self._rows = rows
        self.meta = dict(rows.get("meta", {}))
        """The table ``meta``. Change it with ``put_meta``."""
        self.header: Row = json.loads(self.meta.get("core", "{}"))
        """The stored counters. It is empty for a new agent."""
        self._journals: list[_Journal[Any, Any]] = []
        self._unsaved: list[dict[Any, Any]] = []
        """Each journal's changes. Most are empty at a commit, and are passed over in one call."""
        self._writers: list[Callable[[], None]] = []
        self._headers: list[Callable[[], Row]] = []
        self._is_header_due = False
        self._changes: Changes = {}

    def stored(self, table: str) -> Mapping[str, str]:
        """A table's rows as they were at the start."""
        return self._rows.get(table, {})

    def release_stored(self) -> None:
        """Free the rows of the start, once every part has restored its own."""
        self._rows = {}

    def table(
        self,
        name: str,
        to_row: Callable[[V, Encoder], str],
        key_text: Callable[[K], str] | None = None,
    ) -> StoredTable[K, V]:
        """An empty dict that is stored in a table. Without ``key_text``, its keys are ids."""
        unsaved: dict[K, V | None] = {}
        self.journal(name, unsaved, to_row, key_text)
        return StoredTable(unsaved)

    def journal(
        self,
        name: str,
        unsaved: dict[K, V | None],
        to_row: Callable[[V, Encoder], str],
        key_text: Callable[[K], str] | None = None,
    ) -> None:
        """Have each commit store and then clear a dict of changes that its owner keeps."""
        with reading_rows():
            highest = 0 if key_text else max(map(abs, map(int, self.stored(name))), default=0)
        self._journals.append(_Journal(name, unsaved, to_row, key_text, highest))
        self._unsaved.append(unsaved)

    def before_commit(self, write: Callable[[], None]) -> None:
        """For rows that are no dict's values: ``write`` gives them to ``put`` at each commit."""
        self._writers.append(write)

    def put(self, table: str, key: str, row: str | None) -> None:
        """Have the next commit write a row or, for None, delete it."""
        self._changes.setdefault(table, {})[key] = row

    def put_meta(self, key: str, row: str | None) -> None:
        """As ``put``, for a row of ``meta`` that is written only if it differs."""
        if self.meta.get(key) != row:
            self.put("meta", key, row)
            if row is None:
                del self.meta[key]
            else:
                self.meta[key] = row

    def add_header(self, fields: Callable[[], Row]) -> None:
        """Have these fields stored in the row of counters."""
        self._headers.append(fields)

    def touch_header(self) -> None:
        """Have the next commit write the counters, even if nothing else has changed."""
        self._is_header_due = True

    @property
    def has_changes(self) -> bool:
        """For a writer given to ``before_commit``: whether the commit has anything else in it."""
        return bool(self._changes) or self._is_header_due

    def take_changes(self) -> Changes:
        """The rows that have changed since the last call."""
        changes, out = self._changes, Encoder()
        for journal in compress(self._journals, self._unsaved):
            if self.durable and (rows := journal.rows(out)):
                earlier = changes.get(journal.table)
                changes[journal.table] = earlier | rows if earlier else rows
            journal.unsaved.clear()
        for write in self._writers:
            write()
        if self.durable and (changes or self._is_header_due):
            header: Row = {}
            for fields in self._headers:
                header |= fields()
            self.put_meta("core", dumps(header))
        self._changes, self._is_header_due = {}, False
        return changes

"""The format of the history, and reading it.

Each commit adds one numbered *row*, the JSON list ``[entries, beliefs, messages]``. The last two
are the commit's own changes to the tables ``beliefs`` and ``outbox``, which are encoded already. An
entry is a list that starts with one of the tags below. Most entries are the calls that drove the
core, in order. The core is pure, so making the same calls again gives the same life. The others say
what came of them, which could not be worked out again once the files have been edited.

The rows are cut into *segments*. Each begins with a snapshot of the state, so that a reader can
start there and the segments before it can go. The rows of a segment that has ended are packed into
one. The table ``recording`` has these keys, where N is a row's number:

    N           a row of the last segment
    N packed    all the rows of the segment that begins with N
    state N     the state before row N

A range of keys thus gives a segment's rows in either form, even while it is being packed. The list
of segments is the row ``recording`` of ``meta``, and the next row's number is among the counters.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, tzinfo
from typing import Any, Final, NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

from volition.runtime.ports import RECORDING, Rows

# What drove the core
START: Final = "start"
"""``now, wall, seed, awaits_snapshot``: a process began, from the last commit."""
TIME: Final = "t"
"""``now, wall, overdue``: time passed. ``overdue`` is when a timer was due, if one was by then."""
MESSAGE: Final = "m"
"""``topic, payload``: short for the ``FEED`` of a live message, which most inputs are."""
FEED: Final = "f"
"""``input, about``: see ``codec.py``. ``about`` says what the id in an answer or a drop meant."""
APPLY: Final = "a"
"""The same, for an input after which no plan took a step."""
STEPS: Final = "s"
"""``count``: cycles were run."""
IDLE: Final = "i"
"""The core had nothing left to do."""
HALT: Final = "halt"
EXPIRE: Final = "expire"
"""A commit had been failing, and the messages that had expired meanwhile were taken back."""
UNREAD: Final = "unread"
"""``message, reasons``: a message said nothing to the percepts, though it may to edited ones."""
WITHHELD: Final = "withheld"
"""``why``: an input that could not be recorded."""

# What came of it
PLAN: Final = "p"
"""``trigger, file, line``: a plan was chosen for an event."""
ASKED: Final = "asked"
"""``id, kind, text``: a tool, a planner or the host was asked for an answer."""
INTERIM: Final = "b"
"""``head, cells``: a fact that held after an input, but had gone by the commit."""
NOTE: Final = "n"
"""``kind, text, id``: any other decision, ready for the timeline."""

STANDING: Final = "standing"
"""A row of ``meta``, with what a process knows and the rest of its state does not say: the
``inputs`` that are still in force, such as that the link is up, its ``run`` and its ``zone``, and
whether it ``censors`` private beliefs."""

Entry: TypeAlias = list[Any]
Fetch: TypeAlias = Callable[[str, str, str], Mapping[str, str]]
"""A store's ``between``."""


class HistoryError(ValueError):
    """The history cannot answer. The message says why, and what it holds."""


class Row(NamedTuple):
    """One commit."""

    number: int
    entries: list[Entry]
    beliefs: dict[str, dict[str, Any] | None]
    messages: dict[str, dict[str, Any]]

    @property
    def wall(self) -> float:
        """The time of the commit. Every row says it."""
        return float(next(e[2] for e in reversed(self.entries) if e[0] in (TIME, START)))


class Segment(NamedTuple):
    """A snapshot and the rows that follow it."""

    first: int
    """The number of its first row."""
    now: float
    wall: float
    size: int
    """The bytes that its snapshot takes and, once they are packed, its rows."""


def row_key(number: int) -> str:
    """Padded, so that keys sort as numbers."""
    return f"{number:012}"


def packed_key(first: int) -> str:
    """Of a segment's packed rows."""
    return f"{first:012} packed"


def state_key(first: int) -> str:
    """Of a segment's snapshot."""
    return f"state {first:012}"


def pack(*lines: str) -> str:
    """Compressed, and still text, which is all that a store holds.

    The lines are never joined, since two more copies of a segment would set the peak of memory.
    """
    packer = zlib.compressobj(1)
    parts = [packer.compress(b"\n" * bool(at) + line.encode()) for at, line in enumerate(lines)]
    return b64encode(b"".join([*parts, packer.flush()])).decode()


def unpack(packed: str) -> str:
    """The reverse of ``pack``."""
    return zlib.decompress(b64decode(packed)).decode()


def segments_in(meta: Mapping[str, str]) -> list[Segment]:
    """Oldest first."""
    return [Segment(*fields) for fields in json.loads(meta.get(RECORDING, "[]"))]


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (json.JSONDecodeError, zlib.error, TypeError, UnicodeError) as error:
        advice = "To erase it, start the agent once with enabled = false under [history]"
        raise HistoryError(f"the history is damaged ({error}). {advice}") from None


class Tape:
    """An agent's history, read from its store a segment at a time, while it runs or not."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        with _reading():
            self.segments = segments_in(fetch("meta", RECORDING, f"{RECORDING} "))
        if not self.segments:
            raise HistoryError(
                "there is no history: the agent has not run, or it is turned off by [history] or "
                "by limits.trace = 0"
            )
        self.since = self.segments[0].wall
        """When it begins."""
        standing = json.loads(fetch("meta", STANDING, f"{STANDING} ").get(STANDING, "{}"))
        self.zone: tzinfo | None = ZoneInfo(standing["zone"]) if standing.get("zone") else None
        """The agent's time zone. None stands for this machine's."""
        self.is_censored = bool(standing.get("censors"))
        """Whether private beliefs are being left out."""

    def when(self, wall: float) -> str:
        """A time as the agent's clock showed it."""
        return f"{datetime.fromtimestamp(wall / 1000, self.zone):%Y-%m-%d %H:%M:%S}"

    def segment_at(self, wall: float) -> int:
        """The place of the last segment that had begun by a time, or else of the first."""
        return max((at for at, s in enumerate(self.segments) if s.wall <= wall), default=0)

    def state(self, place: int) -> Rows:
        """The agent's rows at the start of a segment."""
        key = state_key(self.segments[place].first)
        if not (found := self._fetch(RECORDING, key, f"{key} ")):
            raise self._gone()
        with _reading():
            rows: Rows = json.loads(unpack(found[key]))
        return rows

    def texts(self, place: int) -> Iterator[tuple[int, str]]:
        """The rows of a segment with their numbers, not yet decoded."""
        number, is_last = self.segments[place].first, place + 1 == len(self.segments)
        end = ":" if is_last else row_key(self.segments[place + 1].first)
        found = self._fetch(RECORDING, row_key(number), end)
        if not (found or is_last):
            raise self._gone()
        for key in sorted(found):
            if not key.startswith(row_key(number)):
                raise self._gone()
            with _reading():
                texts = unpack(found[key]).split("\n") if " " in key else [found[key]]
            yield from enumerate(texts, number)
            number += len(texts)

    def rows(self, place: int) -> Iterator[Row]:
        """The rows of a segment."""
        for number, text in self.texts(place):
            yield decoded_row(number, text)

    def _gone(self) -> HistoryError:
        return HistoryError("the oldest part of the history went while it was being read")


def decoded_row(number: int, text: str) -> Row:
    """One of ``Tape.texts``."""
    with _reading():
        return Row(number, *json.loads(text))

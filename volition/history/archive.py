"""Keeps the history within its bounds: ends a segment, packs it, and drops the oldest.

A snapshot is read back from the store and compressed on a thread, so the agent does not wait for
it. The counters in it say which row it comes before. The result joins the agent's next commit.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import Final, NamedTuple

import structlog

from volition.config.history import HistorySettings
from volition.history import tape
from volition.history.censor import Censor
from volition.history.tape import Segment
from volition.runtime.context import Context
from volition.runtime.ports import RECORDING, TABLES, Changes, Rows, StoreError
from volition.runtime.state import Row
from volition.store import Storage
from volition.terms.codec import dumps

SEGMENT: Final = 1_000_000
"""The bytes of rows after which a segment ends. ``why --at`` must replay up to this many."""
SHARE: Final = 8
"""Nor does a segment take more than one part in this many, of the size or of the age."""
PATIENCE: Final = 2
"""A segment ends at a quiet moment, unless it has waited until it is this many times too long."""
SNAPSHOT_TABLES: Final = tuple(t for t in TABLES if t not in ("trace", "receipts", "usage"))

log = structlog.get_logger()


class Position(NamedTuple):
    """Where the history stood at a commit. It is stored among the counters."""

    row: int
    """The number of the next row."""
    written: int
    """The bytes of all rows so far."""
    now: float
    wall: float
    is_quiet: bool
    """Whether nothing was going on that a snapshot would miss, such as a call."""


def position_in(meta: Mapping[str, str]) -> Position | None:
    """None if the last commit was not recorded."""
    fields = json.loads(meta.get("core", "{}")).get(RECORDING)
    return Position(*fields[:5]) if fields and RECORDING in meta else None


def erasure(meta: Mapping[str, str]) -> Changes:
    """The changes that delete a history."""
    segments, position = tape.segments_in(meta), position_in(meta)
    keys = [key(s.first) for s in segments for key in (tape.packed_key, tape.state_key)]
    keys += map(tape.row_key, range(segments[-1].first, position.row if position else 0))
    return {RECORDING: dict.fromkeys(keys), "meta": {RECORDING: None, tape.STANDING: None}}


class Archive:
    """Numbers the rows. ``rows`` is the state from which the core started."""

    def __init__(
        self, context: Context, settings: HistorySettings, censor: Censor, rows: Rows
    ) -> None:
        self._context, self._state = context, context.state
        self._settings, self._censor = settings, censor
        self._segments = tape.segments_in(self._state.meta)
        position = position_in(self._state.meta)
        self._row, self._written = position[:2] if position else (0, 0)
        self._packed: int = self._state.header[RECORDING][5] if position else 0
        """How many of the bytes written are in earlier segments."""
        self._longest = min(SEGMENT, settings.size // SHARE)
        self.is_quiet = True
        self._due = asyncio.Event()
        self._state.add_header(self._header)
        if not self._segments:
            self._begin(Position(0, 0, context.now, context.wall, True), self._snapshot(rows))

    def _header(self) -> Row:
        now, wall = self._context.now, self._context.wall
        return {RECORDING: [self._row, self._written, now, wall, self.is_quiet, self._packed]}

    def next_key(self) -> str:
        """Number a row. Call it before the commit's counters are taken, and ``wrote`` after."""
        self._row += 1
        return tape.row_key(self._row - 1)

    def wrote(self, size: int) -> None:
        """Count a row's bytes."""
        self._written += size
        if self.is_due:
            self._due.set()

    @property
    def is_due(self) -> bool:
        """Whether the last segment should end now."""
        return self._fullness >= (1 if self.is_quiet else PATIENCE)

    @property
    def _fullness(self) -> float:
        last, settings = self._segments[-1], self._settings
        # With a large state, frequent snapshots would be most of what is written.
        room = max(self._longest, min(SHARE * last.size, settings.size // SHARE))
        age = self._context.now - last.now
        return max((self._written - self._packed) / room, SHARE * age / max(settings.age, 1))

    async def keep(self, store: Storage, wake: Callable[[], None]) -> None:
        """End each segment when it is due, until cancelled. No fault here stops the agent."""
        while True:
            await self._due.wait()
            await asyncio.sleep(0)  # The commit that made it due comes first.
            try:
                if await self._end_in(store):
                    wake()
            except (StoreError, ValueError) as error:
                log.warning("cannot pack the history", cause=str(error))
                await asyncio.sleep(60)
            self._due.clear()

    async def _end_in(self, store: Storage) -> bool:
        """End the last segment, if it can end now. What this reads is freed when it returns."""
        rows = await store.load(SNAPSHOT_TABLES)
        if keys := self.keys_before(rows):
            texts = await store.between(RECORDING, *keys)
            self.end_segment(*await asyncio.to_thread(self.packed, rows, texts))
        return bool(keys)

    def keys_before(self, rows: Rows) -> tuple[str, str] | None:
        """The range of the last segment's rows, if it can end at this committed state."""
        position, first = position_in(rows["meta"]), self._segments[-1].first
        if position is None or position.row <= first:
            return None
        if not position.is_quiet and self._fullness < PATIENCE:
            return None
        return tape.row_key(first), tape.row_key(position.row)

    def packed(self, rows: Rows, texts: Mapping[str, str]) -> tuple[Position, str, str]:
        """The slow part of ending a segment, which changes nothing."""
        position = position_in(rows["meta"])
        assert position is not None
        return position, self._snapshot(rows), tape.pack(*[texts[key] for key in sorted(texts)])

    def _snapshot(self, rows: Rows) -> str:
        kept = {table: rows[table] for table in SNAPSHOT_TABLES if rows.get(table)}
        if meta := kept.get("meta"):
            kept["meta"] = {key: row for key, row in meta.items() if key != RECORDING}
        return tape.pack(self._censor.snapshot(kept))

    def end_segment(self, position: Position, snapshot: str, packed: str) -> None:
        """Have the next commit replace the last segment's rows, and begin another."""
        last = self._segments[-1]
        for number in range(last.first, position.row):
            self._state.put(RECORDING, tape.row_key(number), None)
        self._state.put(RECORDING, tape.packed_key(last.first), packed)
        self._segments[-1] = last._replace(size=last.size + len(packed))
        self._packed = position.written
        self._begin(position, snapshot)

    def _begin(self, position: Position, snapshot: str) -> None:
        segments, settings = self._segments, self._settings
        segments.append(Segment(position.row, position.now, position.wall, len(snapshot)))
        self._state.put(RECORDING, tape.state_key(position.row), snapshot)
        # Room is left for the new segment's rows.
        excess = sum(s.size for s in segments) + PATIENCE * self._longest - settings.size
        while segments[1:] and (excess > 0 or segments[1].now < position.now - settings.age):
            oldest = segments.pop(0)
            excess -= oldest.size
            self._state.put(RECORDING, tape.state_key(oldest.first), None)
            self._state.put(RECORDING, tape.packed_key(oldest.first), None)
        self._state.put_meta(RECORDING, dumps([list(segment) for segment in segments]))

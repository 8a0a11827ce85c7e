"""What the link stores: its session, and enough about recent messages to count each once."""

import json
import secrets
from collections import deque
from collections.abc import Mapping
from typing import Final
from zlib import crc32

from volition.runtime.ports import Changes

KEPT: Final = 8192
"""More than a broker leaves unacknowledged, and too few for a packet id to come round again."""

_SESSION: Final = "session"


class Receipts:
    """The ``receipts`` table: a row for the session, and one of marks for each recent batch."""

    def __init__(self, rows: Mapping[str, str]) -> None:
        session = json.loads(rows.get(_SESSION, "{}"))
        self.fresh = not session
        """Whether this state has never met a broker, so that no session there can be ours."""
        self.epoch: str = session.get("epoch") or secrets.token_hex(6)
        """Keeps the ids of outgoing messages apart from those of a state that was deleted."""
        self.filters: list[str] = session.get("filters", [])
        """All that the broker may have us subscribed to."""
        keys = sorted((key for key in rows if key != _SESSION), key=int)
        self._batches: deque[tuple[str, list[int]]] = deque((k, json.loads(rows[k])) for k in keys)
        self._kept = deque(mark for _, marks in self._batches for mark in marks)
        self._number = int(keys[-1]) if keys else 0
        self._new: list[int] = []
        self._rows: dict[str, str | None] = {}

    def subscribed(self, filters: list[str]) -> None:
        """Note what the broker may now have us subscribed to."""
        if self.fresh or filters != self.filters:
            self.fresh, self.filters = False, filters
            self._rows[_SESSION] = json.dumps({"epoch": self.epoch, "filters": filters})

    def is_new(self, mid: int, dup: bool, topic: str, payload: bytes) -> bool:
        """Record a message, and say whether it has not been counted before."""
        mark = mid << 32 | crc32(payload, crc32(topic.encode()))
        counted = dup and (mark in self._new or mark in self._kept)
        self._new.append(mark)
        return not counted

    def forget(self) -> None:
        """The broker has lost the session, so its packet ids start over."""
        self._rows.update(dict.fromkeys(key for key, _ in self._batches))
        self._batches.clear()
        self._kept.clear()
        self._new.clear()

    def changes(self) -> Changes:
        """The rows to write since the last call."""
        if self._new:
            marks, self._new = self._new, []
            self._number += 1
            self._rows[str(self._number)] = str(marks)
            self._batches.append((str(self._number), marks))
            self._kept += marks
            while len(self._kept) - len(self._batches[0][1]) >= KEPT:
                key, old = self._batches.popleft()
                self._rows[key] = None
                for _ in old:
                    self._kept.popleft()
        rows, self._rows = self._rows, {}
        return {"receipts": rows} if rows else {}

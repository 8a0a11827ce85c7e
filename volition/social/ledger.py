"""What the social layer stores: rows of the table ``society``, each under a kind and a key."""

import json
from collections import OrderedDict, deque
from typing import Any, Final

from volition.runtime.core import Core
from volition.runtime.ports import Rows

TABLE: Final = "society"
PER_SENDER: Final = 5000
"""More than a sender has unacknowledged, which is all that it can send again."""
IN_ALL: Final = 100_000


class Ledger:
    """Reads the rows once, and writes them with the cycle's own changes."""

    def __init__(self, core: Core, rows: Rows) -> None:
        self._core = core
        self._stored: dict[str, dict[str, Any]] = {}
        for name, text in rows.get(TABLE, {}).items():
            kind, _, key = name.partition(" ")
            self._stored.setdefault(kind, {})[key] = json.loads(text)

    def take(self, kind: str) -> dict[str, Any]:
        """The rows of a kind, as they were at the start."""
        return self._stored.pop(kind, {})

    def take_in_order(self, kind: str) -> list[tuple[int, Any]]:
        """As ``take``, for rows whose keys are numbers."""
        return sorted((int(key), row) for key, row in self.take(kind).items())

    def put(self, kind: str, key: object, row: object) -> None:
        """Write a row or, with None, delete it."""
        if self._core.durable:
            text = None if row is None else json.dumps(row)
            self._core.saver.put(TABLE, f"{kind} {key}", text)


class Seen:
    """The ids of each sender's recent messages, so that a repeat has no effect."""

    def __init__(self, core: Core, ledger: Ledger) -> None:
        self._core = core
        self._ledger = ledger
        self._rows: OrderedDict[tuple[str, str], int] = OrderedDict()
        self._by_sender: dict[str, deque[str]] = {}
        for number, (sender, id) in ledger.take_in_order("seen"):
            self._note(sender, id, number)

    def is_new(self, sender: str, id: str) -> bool:
        """Record a message, and say whether this is the first time."""
        if (sender, id) in self._rows:
            return False
        number = self._core.next_id()
        self._ledger.put("seen", number, (sender, id))
        self._note(sender, id, number)
        if len(self._by_sender[sender]) > PER_SENDER:
            self._forget_oldest(sender)
        elif len(self._rows) > IN_ALL:
            self._forget_oldest(next(iter(self._rows))[0])
        return True

    def _note(self, sender: str, id: str, number: int) -> None:
        self._rows[sender, id] = number
        self._by_sender.setdefault(sender, deque()).append(id)

    def _forget_oldest(self, sender: str) -> None:
        ids = self._by_sender[sender]
        self._ledger.put("seen", self._rows.pop((sender, ids.popleft())), None)
        if not ids:
            del self._by_sender[sender]

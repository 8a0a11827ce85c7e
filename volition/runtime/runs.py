"""What keeps idempotency keys and message ids from being used twice after a restored backup.

They are made from the agent's count of ids, which a restore sets back. A restore leaves no sign if
it is of a disk's snapshot or a database's dump, so every run of the agent adds a random tag to the
ids that it gives out. A call or message that outlives its run must keep its key, so the tags of
earlier runs are stored for as long as one does.

The id of a request for approval is a bare number, which a person may still hold from before the
restore. Where a restore does leave a sign, the count therefore skips a random ``gap``.
"""

import json
from bisect import bisect_right
from collections.abc import Iterable


class Runs:
    """A new state's first run has no tag, nor has any in format 1."""

    def __init__(self, seed: int, row: str | None) -> None:
        self._next = f".{seed & 0xFFFFFFFFFFFF:x}"
        self._runs: list[tuple[int, str]] = [(0, ""), *map(tuple, json.loads(row or "[]"))]
        """Each run's first id, and its tag."""
        self.tag = ""
        """That of this run."""
        self.row = "[]"
        self.gap = 1_000_000 + seed % 8_000_000

    def begin(self, first: int, in_use: Iterable[int]) -> None:
        """Begin a run at the id ``first``, and keep the earlier ones that have ids ``in_use``."""
        earlier = sorted({self._run_of(id) for id in in_use} - {(0, "")})
        self.tag = self._next
        self._runs = [(0, ""), *earlier, (first, self.tag)]
        self.row = json.dumps(self._runs[1:])

    def tag_of(self, id: int) -> str:
        """The tag of the run that gave out an id which is still in use."""
        first, tag = self._runs[-1]
        return tag if id >= first else self._run_of(id)[1]

    def _run_of(self, id: int) -> tuple[int, str]:
        return self._runs[bisect_right(self._runs, id, key=lambda run: run[0]) - 1]

"""What has happened in a test, in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Final

from structlog.testing import capture_logs

from volition.agent.logs import printable
from volition.runtime.effects import Log, Publish
from volition.terms.durations import show_duration
from volition.terms.model import Struct
from volition.testing.virtual_clock import VirtualClock

MAX_SHOWN: Final = 25
MAX_WIDTH: Final = 300
_ENDS: Final = {"goal achieved": "achieved", "goal given up": "given_up"}


@dataclass(eq=False, slots=True)
class Entry:
    """One thing that the test or the agent did."""

    time: float
    """Milliseconds since the test began."""
    kind: str
    """``test``, ``action``, ``call``, ``print``, ``log``, ``achieved`` or ``given_up``."""
    text: str
    term: Struct | None = None
    message: Publish | None = None
    id: int = 0
    """Of an action or a call, in the agent's trace."""

    def __str__(self) -> str:
        mark = {"test": ">", "action": "<", "call": "<"}.get(self.kind, " ")
        verb = "prints " if self.kind == "print" else ""
        text = self.text if len(self.text) <= MAX_WIDTH else f"{self.text[:MAX_WIDTH]}..."
        return f"{show_duration(self.time):>8} {mark} {verb}{printable(text)}"


class Journal(list[Entry]):
    """One agent's entries. What a created agent prints and logs also goes, behind a ``prefix``, to
    the journal of its ``creator``, as both share one output under ``volition run``."""

    def __init__(self, clock: VirtualClock, creator: "Journal | None" = None, prefix: str = ""):
        self.clock = clock
        self._creator = creator
        self._prefix = prefix
        self.is_terse = False
        """Whether only calls, warnings and errors are read, so that no other text need be made."""

    def add(
        self,
        kind: str,
        text: str,
        term: Struct | None = None,
        message: Publish | None = None,
        id: int = 0,
    ) -> None:
        """Record something that happens now."""
        self.append(Entry(self.clock.elapsed, kind, text, term, message, id))
        if self._creator is not None and kind in ("print", "log"):
            self._creator.add(kind, self._prefix + text)

    def note(self, text: str) -> None:
        """Record something that the test does."""
        if not self.is_terse:
            self.add("test", text)

    def log(self, log: Log) -> None:
        """Record a line of the agent's log, which may report the end of a declared goal."""
        if not self.is_terse or log.level in ("warning", "error"):
            self.add(_ENDS.get(log.event, "log"), log_line(log), log.goal)

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Record what the parts outside the cycle log."""
        with capture_logs() as lines:
            yield
        for line in map(dict, lines):
            self.log(Log(line.pop("log_level"), line.pop("event"), line))


def log_line(log: Log) -> str:
    """A line of the agent's log, without its time."""
    level = f"{log.level}: " if log.level in ("warning", "error") else ""
    return " ".join([level + log.event, *(f"{name}={value}" for name, value in log.fields.items())])


def timeline(entries: Sequence[Entry]) -> list[str]:
    """The latest entries as lines, each repeat of a message left out."""
    kept: list[Entry] = []
    latest: dict[str, str] = {}
    for entry in entries:
        source, _, what = entry.text.partition(": ")
        if entry.kind != "test" or not what or latest.get(source) != what:
            kept.append(entry)
        latest[source] = what
    earlier = [f"{'':>8}   ({len(kept) - MAX_SHOWN:,} earlier)"] if len(kept) > MAX_SHOWN else []
    return [*earlier, *map(str, kept[-MAX_SHOWN:])]

"""Recognising a state again, and finding the next moment at which time alone can change it.

A state is what the agents have committed, their timers, and what the test has in the air. Two that
differ only in ids, or in when they happen, have the same future. So ids are renumbered in the order
in which they appear, and times are taken from now. Both are found in a row's text by their size:
``FIRST_ID`` makes ids ten digits long, and times have thirteen.

As in a timed automaton's regions, a time counts by its whole ``TICK``s and by the order of what is
left over. Otherwise each stop just short of a timer would make new states without end.
"""

import json
import re
from collections.abc import Hashable
from math import inf
from typing import Final

from volition.mind import Mind
from volition.plans.values import Values
from volition.terms.model import Functor, Struct
from volition.terms.unification import rename
from volition.testing.verification.clocks import DAY, HOUR, POLLS, Clocks
from volition.testing.virtual_host import VirtualHost
from volition.testing.virtual_process import VirtualProcess

FIRST_ID: Final = 7_100_000_000
TICK: Final = 100
MAX_CACHED: Final = 50_000
_NUMBER: Final = re.compile(r"(?<![\d.])(71\d{8}|[12]\d{12}(?:\.\d+)?)(?!\d)")
_UNREAD: Final = re.compile(r'"(?:turn|sent|since)":[\d.]+')
_UNREAD_WITH_AGES: Final = re.compile(r'"(?:turn|sent)":[\d.]+')
_DRAWS: Final = re.compile(r'"random":\[.*?\]')
_IN_ORDER: Final = ("intentions", "events", "outbox", "history", "figures")

_Row = tuple[int, tuple[int, ...], tuple[float, ...]]
"""A number for a text without its ids and times; those ids; and those times."""


def _kind_of(row: str) -> tuple[str, bool]:
    """A stored belief's name, or "" if it is no part of a state, and whether it is a reading."""
    stored = json.loads(row)
    tag, name, *rest = stored["head"]
    namespace = rest[0] if tag == "x" else ""
    if namespace in ("#held", "#fallbacks") or (namespace == "bdi" and "body" in stored):
        return "", False  # The first is looked at apart, and a declaration cannot change.
    return f"{namespace}::{name}", tag == "p" or '["s","percept"]' in row


class States:
    """Looks at the agents of one test. ``clocks`` gains those of any that they create."""

    def __init__(self, process: VirtualProcess, clocks: dict[str, Clocks]) -> None:
        self._process = process
        self._clocks = clocks
        self._rows: dict[str, _Row] = {}
        self._kinds: dict[str, tuple[str, bool]] = {}
        self._held: dict[str, dict[Functor, set[float]]] = {}

    def look(self) -> "Look":
        """The present state."""
        clock = self._process.clock
        if len(self._rows) > MAX_CACHED:
            self._rows.clear()
            self._kinds.clear()
        look = Look(clock.now)
        for name, host in self._process.hosts.items():
            if name not in self._clocks:
                values = Values(host.program.clauses, host.world.vocabulary)
                self._clocks[name] = Clocks(host.program, values, False)
            self._agent(host, self._clocks[name], look)
        for due, job in clock.jobs():
            look.row(self._row(repr(getattr(job, "args", ())[-1:])))
            look.timer(due)
        return look

    def _row(self, text: str, unread: re.Pattern[str] = _UNREAD) -> _Row:
        if (row := self._rows.get(text)) is None:
            pieces = _NUMBER.split(unread.sub("", text))
            numbers = pieces[1::2]
            row = self._rows[text] = (
                hash("#".join(pieces[::2])),
                tuple([int(number) for number in numbers if len(number) == 10]),
                tuple([float(number) for number in numbers if len(number) > 10]),
            )
        return row

    def _agent(self, host: VirtualHost, clocks: Clocks, look: "Look") -> None:
        rows, core = host.rows, host.core
        look.parts.append((host.name, core is None, host.halted, host.reachable))
        if core is None or not host.reachable:
            look.parts.append(repr(host.waiting))
        look.lengths = clocks.windows
        self._beliefs(rows.get("beliefs", {}), clocks, look)
        for table in _IN_ORDER:
            if stored := rows.get(table):
                # A figure weighs a value by how long it has lasted.
                unread = _UNREAD_WITH_AGES if table == "figures" else _UNREAD
                for key in sorted(stored, key=int):
                    look.row(self._row(stored[key], unread))
                    look.id(int(key))
        for held in core.outbox.messages.values() if core else ():
            if held.expires is not None and held.expires >= look.now:
                look.timer(held.expires + TICK)
            elif held.expires is not None:
                look.parts.append(("expired", held.message.topic))
        for table in ("goals", "readings", "timers"):
            if stored := rows.get(table):
                found = sorted([(self._row(text), key) for key, text in stored.items()])
                for row, key in found:
                    look.row(row)
                    if table == "readings":
                        look.sensed.add(row[0])
                        look.id(int(key))
        look.parts += sorted(rows.get("learned", ()))
        look.parts += sorted(key for key in rows.get("society", ()) if not key.startswith("seen "))
        meta = rows.get("meta", {})
        look.parts.append(meta.get("library"))
        look.parts += _DRAWS.findall(meta.get("core", ""))
        if clocks.reads_records:
            look.parts += sorted(item for item in meta.items() if item[1].startswith("["))
        if core is None:
            look.times.append(look.now if clocks.period else 0)
            look.next_change = min(look.next_change, look.now + max(clocks.lengths, default=HOUR))
        elif not host.halted:
            self._timers(core, look)
            self._helds(host.name, core, clocks, look)
            self._wall_clock(core, clocks, look)
            self._devices(host, core, look)

    def _beliefs(self, stored: dict[str, str], clocks: Clocks, look: "Look") -> None:
        """Order counts among beliefs of one name, since a query takes the first that fits."""
        unread = _UNREAD_WITH_AGES if clocks.reads_ages else _UNREAD
        found = []
        for key, text in stored.items():
            if (kind := self._kinds.get(text)) is None:
                kind = self._kinds[text] = _kind_of(text)
            if kind[0]:
                found.append((kind, int(key), text))
        for (_, is_sensed), _, text in sorted(found):
            look.row(row := self._row(text, unread))
            if is_sensed:
                look.sensed.add(row[0])

    def _timers(self, core: Mind, look: "Look") -> None:
        due = core.context.timers.due
        timers = [(kind, look.ids.get(id, 0), at) for (kind, id), at in due.items()]
        for kind, id, at in sorted(timers):
            if kind not in POLLS:
                look.parts += (kind, id)
                look.timer(at)

    def _helds(self, name: str, core: Mind, clocks: Clocks, look: "Look") -> None:
        """How long a condition has held matters up to the longest that anything asks for."""
        if name not in self._held:
            lengths = self._held.setdefault(name, {})
            for held, written in clocks.helds:
                copy = rename(held)
                assert type(copy) is Struct
                if view := core.materialised.written_as(core.solver, copy.args[0]):
                    lengths.setdefault(view, set()).update(written or clocks.lengths)
        for functor, table in core.base.tables.items() if clocks.helds else ():
            if table.rows and functor.ns == "#held":
                look.lengths = self._held[name].get(functor) or set(clocks.lengths)
                for key, since in sorted([(hash(r.args[:-1]), r.args[-1]) for r in table.rows]):
                    assert isinstance(since, (int, float))
                    look.held.append((hash(functor.name), key, look.age(since)))

    def _wall_clock(self, core: Mind, clocks: Clocks, look: "Look") -> None:
        if not clocks.period:
            return
        runs = core.calendar.next_runs
        period = clocks.period if all(run - look.now <= DAY for run in runs) else inf
        look.times.append(look.now % period if period < inf else look.now)
        edges = [core.calendar.next_time(time, look.now) for time in clocks.times]
        look.parts.append(("edge", edges.index(min(edges)) if edges else 0))
        look.next_edge = min(look.next_edge, *edges, *(r for r in runs if r > look.now), inf)
        look.next_change = min(look.next_change, look.next_edge)

    def _devices(self, host: VirtualHost, core: Mind, look: "Look") -> None:
        if core.entities is None or host.devices is None:
            return
        recently = look.now - core.entities.setup.settings.confirm_within
        for record in core.entities.records.values():
            fresh = [key for key, heard in record.heard.items() if heard >= recently]
            if fresh and record.entity.controls:
                until = max(record.heard.values()) - recently
                look.next_change = min(look.next_change, look.now + until + TICK)
            else:
                fresh = []
            reported = repr((record.entity.id, record.available, record.values, fresh))
            look.parts += (reported, repr(record.asked))
            look.sensed.add(reported)
        look.parts.append(host.devices.manners())


class Look:
    """Gathers the parts of one state."""

    def __init__(self, now: float) -> None:
        self.now = now
        self.parts: list[Hashable] = []
        self.sensed: set[Hashable] = set()
        """The parts that only say what was reported."""
        self.old: set[Hashable] = set()
        """The parts with a time from before the longest window that the plans look back over."""
        self.ids: dict[Hashable, int] = {}
        self.times: list[float] = []
        self.held: list[tuple[int, int, float]] = []
        self.lengths: set[float] = set()
        """The durations that the times of the past may be measured against."""
        self.next_change = inf
        self.next_edge = inf
        """The next change that is due to the wall clock. Many timers may come before it."""

    def id(self, id: int) -> None:
        self.parts.append(self.ids.setdefault(id, len(self.ids) + 1))

    def row(self, row: _Row) -> None:
        self.parts.append(row[0])
        for id in row[1]:
            self.id(id)
        for time in row[2]:
            self.times.append(time - self.now if time > self.now else self.age(time))
            if self.lengths and not self.times[-1]:
                self.old.add(("old", row[0]))

    def timer(self, due: float) -> None:
        self.times.append(due - self.now)
        if self.now < due < self.next_change:
            self.next_change = due

    def age(self, since: float) -> float:
        """A time of the past, as what is left until it is older than anything asks about."""
        ends = [since + length for length in self.lengths if since + length > self.now]
        if not ends:
            return 0
        self.next_change = min(self.next_change, *ends)
        return max(ends) - self.now

    @property
    def gap(self) -> float:
        """Milliseconds until time alone can change it."""
        return self.next_change - self.now

    def facts(self) -> set[Hashable]:
        """Its parts without their times, but for whether each has lasted long enough to count."""
        return {*self.parts, *self.old, *((view, key, not left) for view, key, left in self.held)}

    def digest(self) -> int:
        """The same for states that have the same future."""
        self.held.sort()
        times = self.times + [age for _, _, age in self.held]
        whole = [round(time / TICK) for time in times]
        rests = [round(time - ticks * TICK) for time, ticks in zip(times, whole, strict=True)]
        order = sorted({0, *rests})
        ranks = [2 * (order.index(rest) - order.index(0)) for rest in rests] if order[1:] else []
        return hash((*self.parts, *[each[:2] for each in self.held], *whole, *ranks))

"""How an agent's files read the time, and so which moments are worth stopping or starting at."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from functools import partial
from math import inf
from typing import Any, Final

from volition.mind import Mind
from volition.plans import bdi
from volition.plans.program import Program
from volition.plans.values import Values
from volition.terms.daytimes import SunTime, date_parts, daytime
from volition.terms.durations import duration
from volition.terms.errors import Failure
from volition.terms.model import Term, Var
from volition.terms.traversal import structures
from volition.testing.scenario import START

MINUTE: Final = 60_000
HOUR: Final = 60 * MINUTE
DAY: Final = 24 * HOUR
POLLS: Final = ("minute", "schedule")
"""Timers that only look at the wall clock, whose boundaries are worked out here."""


class Clocks:
    """How one agent's files read the time."""

    def __init__(self, program: Program, values: Values, has_schedules: bool) -> None:
        parts = [part for clause in program.clauses for part in structures(clause.term, True)]
        names = {part.functor.name for part in parts if part.functor.internal}
        used = {part.functor for part in parts}

        def constants(arg: Term) -> list[Term]:
            return values.of(arg) if type(arg) is Var else [arg]

        def lengths(terms: Sequence[Term]) -> set[float]:
            return set(_readable(duration, terms)) - {0}

        self.helds = [(p, lengths(constants(p.args[1]))) for p in parts if p.functor is bdi.HELD]
        windows = [p.args[1] for p in parts if p.functor in (bdi.RECENT, *bdi.FIGURES)]
        ages = [p.args[1] for p in parts if p.functor.name == ".age" and len(p.args) == 2]
        self.windows = lengths([each for arg in windows for each in constants(arg)])
        """How far back anything but ``bdi::held`` looks."""
        for age in ages:
            units = {1, *(n for how, n in values.adjustments(age) if how == "*" and n and n > 1)}
            limits = [each for each in constants(age) if isinstance(each, (int, float))]
            # One more, since ``Ms > 60000`` does not yet hold after a minute.
            self.windows |= lengths([limit * unit + 1 for limit in limits for unit in units])
            self.windows |= lengths([each for each in constants(age) if each not in limits])
        self.reads_ages = bool(ages)
        self.reads_system_time = "system.time" in {part.functor.name for part in parts}
        """Its value is a plain number, so nothing shows which waits would matter to the plans."""
        self.reads_records = bdi.RECORD in used
        texts: list[Term] = [
            each for p in parts for arg in p.args for each in constants(arg) if type(each) is str
        ]
        settings = [p.args[1] for p in parts if (p.functor.name, len(p.args)) == ("parameter", 2)]
        texts += [each for each in settings if isinstance(each, (int, float)) and each >= 1000]
        self.lengths = sorted(lengths(texts).union(self.windows, *(each for _, each in self.helds)))
        """Every duration that is written."""
        edges = [e for p in parts if p.functor is bdi.BETWEEN for a in p.args for e in constants(a)]
        self.times: set[int | SunTime] = (
            {0} if {bdi.WEEKDAY, bdi.DATES} & used or ".date" in names else set()
        )
        """The times of day at which a condition may change."""
        self.times |= set(_readable(daytime, edges))
        if self.times == {0, 86_400} and not ({bdi.WEEKDAY, bdi.DATES} & used or ".date" in names):
            self.times = set()  # All day.
        if {bdi.SUN, bdi.NOW} & used or ".time" in names:
            self.times |= set(range(0, 86_400, 3600))
        never_repeats = {bdi.SUN, bdi.NOW, bdi.DATES} & used or ".date" in names
        self.period: float = 0
        """After how long the wall clock means the same again. 0 if it means nothing."""
        if never_repeats or any(isinstance(time, SunTime) for time in self.times):
            self.period = inf
        elif self.times or has_schedules:
            self.period = 7 * DAY if bdi.WEEKDAY in used else DAY
        spans = [arg for part in parts if part.functor is bdi.BETWEEN for arg in part.args]
        self.computes_times = not all(
            values.is_closed(arg) if type(arg) is Var else type(arg) is str for arg in spans
        )
        """Whether ``times`` may lack an end of some ``bdi::between``."""
        reads_minutes = bdi.NOW in used or {".time", ".date", ".add_plan"} & names
        self._needs_polls = bool(reads_minutes) or self.computes_times
        dates = [e for p in parts if p.functor is bdi.DATES for a in p.args for e in constants(a)]
        self.dates: list[date] = []
        """Each that a ``bdi::dates`` names, and the day before."""
        for numbers in _readable(date_parts, dates):
            with suppress(ValueError):  # Such as the 29th of February.
                day = date(*(START.year, *numbers)[-3:])
                self.dates += [day - timedelta(1), day]

    def next_due(self, core: Mind, due: float) -> float:
        """When to wake an agent whose first timer is ``due``, leaving out polls that find nothing.

        A daemon looks at the wall clock every minute, in case it has been set. Here nothing sets
        it, and a week would take 10,000 polls. The last two before a boundary are kept, so that
        timers fire there in their usual order.
        """
        timers, now = core.context.timers.due, core.now
        if self._needs_polls or not self.period or due > now + MINUTE:
            return due
        real = min([at for key, at in timers.items() if key[0] not in POLLS], default=inf)
        if min(real, core.saturation.due) <= now + 3 * MINUTE:
            return due
        edges = [core.calendar.next_time(time, now - MINUTE) for time in self.times]
        until = min(real, core.saturation.due, now + DAY, *edges, *core.calendar.next_runs)
        offset = partial(_offset, core.world.timezone)
        if offset(now - 2 * HOUR) != offset(until):  # A time of day may come twice.
            return due
        return max(due, until - 2 * MINUTE)

    def days(self, zone: tzinfo) -> list[list[date]]:
        """Other days to start on, in groups of a kind, since a search cannot wait for months."""
        first = START.date()
        year = [first + timedelta(days) for days in range(366)]
        changes = [
            day
            for day in year
            if _offset(zone, _noon(day, zone)) != _offset(zone, _noon(day + timedelta(1), zone))
        ]
        groups = [year[:7], changes, self.dates, year if self.period == inf else []]
        return [group for group in groups if group and self.period]


def _noon(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, START.time(), zone).timestamp() * 1000


def _offset(zone: tzinfo, wall: float) -> timedelta | None:
    return datetime.fromtimestamp(wall / 1000, zone).utcoffset()


def _readable(read: Any, terms: Sequence[Term]) -> Iterator[Any]:
    for term in terms:
        with suppress(Failure):
            yield read(term)

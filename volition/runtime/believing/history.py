"""``bdi::recent``: the readings of the percepts that the plan files ask about."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Final, NamedTuple

from volition.beliefs.base import Belief, Key
from volition.beliefs.solver import Solver
from volition.beliefs.walking import structures
from volition.plans.vocabulary import Percept
from volition.runtime.believing.revision import BDI
from volition.terms.durations import duration
from volition.terms.errors import Failure
from volition.terms.model import INTERNAL, NIL, Functor, Struct, Term, Var, is_plain, struct
from volition.terms.printing import brief
from volition.terms.syntax import form
from volition.terms.unification import rename, unifiable

if TYPE_CHECKING:
    from volition.runtime.core import Core

RECENT: Final = Functor.of("recent", 3, BDI)
MAX_READINGS: Final = 10_000
DEFAULT_SPAN: Final = 86_400_000
"""How long readings are kept when a duration is not known until run time."""


class Sample(NamedTuple):
    """One reading of one series, at a time on the agent's clock."""

    id: int
    series: int
    time: float
    args: Key


class History:
    """A series for each device. A hidden belief leads from the device's key to its series."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._spans: dict[Functor, float] = {}
        self.series: dict[int, deque[Sample]] = {}
        self.unsaved: dict[int, Sample | None] = {}
        self._keys: dict[Functor, tuple[int, ...]] = {}
        for percept in core.world.vocabulary.percepts:
            functor = percept.pattern.functor
            self._keys[functor] = tuple(sorted({*percept.key, *self._keys.get(functor, ())}))
        core.base.derive(RECENT, self._recent)

    def follow_files(self, terms: list[Struct]) -> None:
        """Keep as much of each percept as these clauses and plans ask for."""
        self._spans = {}
        for term in terms:
            for part in structures(term, plain=True):
                if part.functor is RECENT:
                    literal, length, _ = part.args
                    for functor in [literal.functor] if type(literal) is Struct else self._keys:
                        self._spans[functor] = max(_span(length), self._spans.get(functor, 0))
        kept = {self._directory(functor) for functor in self._spans.keys() & self._keys.keys()}
        base = self._core.base
        for table in base.tables.values():
            if table.functor.ns == "#recent" and table.functor not in kept:
                for entry in list(table.rows):
                    base.delete(table, entry)
                    for sample in self.series.pop(_series(entry), ()):
                        self.unsaved[sample.id] = None

    def _directory(self, functor: Functor) -> Functor:
        return Functor.of(repr(functor), len(self._keys[functor]) + 1, "#recent")

    def note(self, percept: Percept, args: Key, age: float) -> None:
        """Keep a reading, if anyone asks about its percept."""
        core, functor = self._core, percept.pattern.functor
        span = self._spans.get(functor)
        if span is None:
            return
        table = core.base.table(self._directory(functor))
        key = tuple(args[at] for at in self._keys[functor])
        entry = next(iter(table.lookup(tuple(range(len(key))), key)), None)
        if entry is None:
            entry = Belief(table.functor, (*key, core.next_id()))
            core.base.insert(table, entry)
        series = _series(entry)
        samples = self.series.setdefault(series, deque())
        sample = Sample(core.next_id(), series, core.now - age, tuple(map(rename, args)))
        samples.append(sample)
        self.unsaved[sample.id] = sample
        while samples and (len(samples) > MAX_READINGS or samples[0].time <= core.now - span):
            self.unsaved[samples.popleft().id] = None
        core.watcher.signal(("series", series))

    def _recent(self, solver: Solver, args: Key) -> Term:
        literal, length, readings = args
        if type(literal) is not Struct or literal.functor not in self._keys:
            raise Failure("ia_failed", f"bdi::recent needs a percept, and {brief(literal)} is none")
        key, series = [literal.args[at] for at in self._keys[literal.functor]], Var("Series")
        entry = Struct(self._directory(literal.functor), (*key, series))
        found = form("&", entry, struct("#window", series, literal, length, readings, ns=INTERNAL))
        if not all(map(is_plain, key)):
            return found
        return form("|", found, form("&", form("not", entry), form("=", readings, NIL)))

    def window(self, series: int, literal: Struct, length: float) -> list[Term]:
        """A series' readings that match, oldest first: their one value, or else whole literals."""
        core = self._core
        core.solver.read(("series", series))
        fields = [at for at in range(len(literal.args)) if at not in self._keys[literal.functor]]
        given = [at for at in fields if type(literal.args[at]) is not Var]
        samples = [
            sample
            for sample in self.series.get(series, ())
            if sample.time + length > core.now
            and all(unifiable(literal.args[at], sample.args[at]) for at in given)
        ]
        if samples:
            core.calendar.wake_at(min(sample.time for sample in samples) + length)
        shown = fields if len(fields) == 1 else [at for at in fields if at not in given]
        if len(shown) == 1:
            return [sample.args[shown[0]] for sample in samples]
        return [Struct(literal.functor, sample.args) for sample in samples]


def _series(entry: Belief) -> int:
    series = entry.args[-1]
    assert type(series) is int
    return series


def _span(length: Term) -> float:
    try:
        return duration(length)
    except Failure:
        return DEFAULT_SPAN

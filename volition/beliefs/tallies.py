"""Tallies: the aggregates of watched conditions, kept up to date instead of counted again.

A condition such as ``.count(temp(_, T) & T > 8) > 3`` is evaluated again whenever something that it
read changes, and counting takes as long as there are readings. So an aggregate that has proved
costly gets a ``Tally``: a watch of its own on the inner formula, whose tree gains and loses one
proof at a time. From then on the aggregate reads the tally, and depends on nothing else.

A tally is only a cache. Whenever it cannot vouch for its figures, the aggregate is evaluated in the
ordinary way, which therefore still defines every answer and every error. That is so while

- it has yet to see some change, or the query that asks sees a snapshot of the beliefs;
- its own tree is being updated in the background, or has too many proofs to keep;
- some branch of its tree cannot be evaluated, or gives an answer that is not constant.

Tallies are found by their formula, with the values that its variables had. So each room has its own
for ``.count(open(Room, _))``, and all conditions that ask the same share one. It also outlives its
last reader for a while, because a tree often cuts a branch only to grow much the same again.

Where many nodes make the same test of an aggregate, the whole test gets a tally too (``_share``).
Its readers then hear only when the test's result changes, and not each time that the count does.

Aggregates nest. A tally's ``depth`` is one more than its readers', and the watcher updates the
deepest first. So no tally is read before it is up to date, and none can come to read itself.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from math import ceil, inf
from typing import Final, TypeVar

from volition.beliefs.proof_nodes import Watch
from volition.beliefs.proof_trees import FAULT, ProofTrees
from volition.beliefs.solver import Solver
from volition.terms.model import (
    FALSE,
    INTERNAL,
    TRUE,
    Functor,
    Struct,
    Term,
    Var,
    is_constant,
)
from volition.terms.order import sort_key
from volition.terms.syntax import conjuncts, form
from volition.terms.traversal import structures, variant_key
from volition.terms.unification import rename, variables

T = TypeVar("T")

WORTHWHILE: Final = 12
"""An aggregate that takes fewer steps than this is as quick to evaluate as to keep."""
SHARED: Final = Functor.of("#shared", 2, INTERNAL)
"""Fails if a formula does, by a tally of it. Otherwise it says whether that could be evaluated."""
_AGGREGATES: Final = frozenset((".count", ".findall", ".setof", "#stand_ins"))
_UNSHARED: Final = form("==", "#unshared", "#unshared")
"""A goal that always holds, and marks those before it as not to be shared."""
MAX_TESTS: Final = 256
MAX_DEPTH: Final = 4
MAX_UNREAD: Final = 8
_GRAIN: Final = 2**10
"""Multiples of one over this add up with no rounding, while their sum has bits to spare."""


class Tally(Watch):
    """The answers that ``.findall`` would give or, if ``distinct``, ``.setof``, in no order."""

    __slots__ = (
        *("_copies", "_fine", "_irregular", "_magnitude", "_sorted", "_sum", "cost", "distinct"),
        *("expires", "grown_at", "is_grown", "is_sound", "key", "length", "numbers", "was_used"),
    )

    def __init__(self, formula: Term, template: Term, distinct: bool, depth: int) -> None:
        fresh: dict[Var, Term] = {}
        formula, answer = rename(formula, fresh), template
        if template is not TRUE:
            answer = Var("Answer")
            formula = form("&", formula, form("=", answer, rename(template, fresh)))
        super().__init__(formula, answer, lambda *_: None)
        self.compile()
        self.depth = depth
        self.distinct = distinct
        self.key: Hashable = None
        self.cost = 0
        """The steps that the aggregate took when it was last evaluated without the tally."""
        self.expires = 0
        """The round in which it is dropped, if nothing reads it by then."""
        self.grown_at: tuple[int, int] | None = None
        """The round, and the number of changes then waiting, all of which its tree has seen."""
        self.is_grown = self.is_sound = self.was_used = False
        self.length = self.numbers = 0
        """How many answers there are, and how many of them are numbers."""
        self._copies: dict[Term, int] = {}
        self._irregular = 0
        self._sum = Fraction()  # Floats would drift as values are added and taken away.
        self._magnitude = 0
        self._fine = 0
        """How many numbers are finer than ``_GRAIN``, as 0.1 is."""
        self._sorted: list[Term] | None = None
        """The different answers in order, once their extremes have been asked for."""

    def refresh(self) -> bool:
        """Take in what the tree has gained and lost. Returns whether readers may see a change."""
        was_sound, has_changed = self.is_sound, False
        if self.job is None:
            for answer in self.before:
                proofs = self.counts.get(answer, 0)
                has_changed |= self._set(answer, min(proofs, 1) if self.distinct else proofs)
            self.before.clear()
        self.is_sound = self.job is None and not self._irregular
        return was_sound and (has_changed or not self.is_sound)

    def _set(self, answer: Term, copies: int) -> bool:
        old = self._copies.pop(answer, 0)
        if copies:
            self._copies[answer] = copies
        if not (change := copies - old):
            return False
        if answer is FAULT or not is_constant(answer):
            self._irregular += change
            return True
        self.length += change
        if isinstance(answer, (int, float)):
            self.numbers += change
            self._sum += change * (exact := Fraction(answer))
            self._magnitude += change * ceil(abs(answer))
            self._fine += change * (exact.denominator > _GRAIN)
        if self._sorted is not None and not old:
            insort(self._sorted, answer, key=sort_key)
        elif self._sorted is not None and not copies:
            del self._sorted[bisect_left(self._sorted, sort_key(answer), key=sort_key)]
        return True

    @property
    def sums(self) -> list[float] | None:
        """The sum of the numbers or, if the order of adding them matters, two bounds on it."""
        total = self._sum
        if not self._fine and self._magnitude * _GRAIN < 2**52:
            return [int(total) if total.denominator == 1 else float(total)]
        if self._magnitude > 2**1000:
            return None
        # Each addition is off by at most 2**-53 of the sum so far.
        error = (self.numbers + 2) * self._magnitude / 2**51
        return [float(total) - error, float(total) + error]

    @property
    def extremes(self) -> list[Term]:
        """The least answer, the greatest number and the greatest answer, as far as they exist."""
        if self._sorted is None:
            self._sorted = sorted(self._copies, key=sort_key)
        answers = self._sorted
        end_of_numbers = bisect_left(answers, (0, inf, "past it"), key=sort_key)
        return [*answers[:1], *answers[end_of_numbers - 1 : end_of_numbers], *answers[-1:]]


class Tallies:
    """Decides which aggregates have a tally. The watcher grows and updates their trees."""

    def __init__(self, solver: Solver, trees: ProofTrees, count_pending: Callable[[], int]) -> None:
        self._solver = solver
        self._trees = trees
        self._count_pending = count_pending
        """How many changes and signals the watcher has yet to apply."""
        self._tests: dict[Hashable, None] = {}
        """Those that some node has lately made by itself."""
        trees.share = self._share
        self.kept: dict[Hashable, Tally] = {}
        self._unread: dict[Tally, None] = {}
        """Those that may have no reader, oldest first."""
        self._has_wasted = False
        self._cost = 0
        self._round = 0

    def aggregate(
        self,
        solver: Solver,
        formula: Term,
        from_tally: Callable[[Tally], T | None],
        from_scratch: Callable[[], T],
        template: Term = TRUE,
        distinct: bool = False,
        is_shared: bool = False,
    ) -> T:
        """A figure of a formula's answers: from its tally if possible, and else from scratch."""
        trees, reads = self._trees, solver.reads
        if reads is None or solver is not self._solver or trees.depth >= MAX_DEPTH:
            return from_scratch()
        key = (variant_key(formula, template), distinct, trees.depth)
        if tally := self.kept.get(key):
            reads.append(tally)
            pending = self._count_pending()
            is_current = not pending or tally.grown_at == (self._round, pending)
            is_usable = tally.is_sound and is_current and solver.background.view is None
            if is_usable and (figure := from_tally(tally)) is not None:
                tally.was_used = True
                return figure
        fuel = solver.fuel
        trees.depth += 1
        try:
            result = from_scratch()
        finally:
            trees.depth -= 1
        cost = max(fuel - solver.fuel, WORTHWHILE if is_shared else 0)
        if tally:
            self._request(tally)
        elif WORTHWHILE <= cost <= trees.budget() - self._cost and key not in self.kept:
            tally = Tally(formula, template, distinct, trees.depth + 1)
            reads.append(tally)
            self._keep(tally, key, cost)
        return result

    def _keep(self, tally: Tally, key: Hashable, cost: int) -> None:
        # A formula that holds a reading is seldom asked twice, and its tree would be wasted. While
        # there are such tallies, a new one is grown only when it is asked for again.
        if not self._has_wasted:
            self._request(tally)
        tally.key, tally.cost = key, cost
        self.kept[key] = tally
        self._cost += cost
        self.note_unread(tally)

    def _request(self, tally: Tally) -> None:
        if not tally.is_grown:
            tally.is_grown = True
            self._trees.requested.append(tally)

    def note_grown(self, tally: Tally) -> None:
        """Its tree has been grown, or handed to a job. No reader relies on it yet."""
        tally.grown_at = (self._round, self._count_pending())
        tally.refresh()

    def _share(self, goal: Struct, rest: Iterable[Term], answer: Term) -> Term | None:
        """An aggregate and the goals that test it as one goal, if another node has the same."""
        names = (part.functor.name for part in structures(goal))
        if goal.functor is SHARED or _AGGREGATES.isdisjoint(names):
            return None
        goals = [goal, *(part for each in rest for part in conjuncts(each))]
        end = _end_of_test(goals, answer)
        if end is None or _UNSHARED in goals:
            return None
        test = form("&", TRUE, *goals[:end])
        if (key := variant_key(test)) not in self._tests:
            if len(self._tests) >= MAX_TESTS:
                self._tests.clear()
            self._tests[key] = None
            return None
        # If part of the test cannot be evaluated, each node must make it by itself after all.
        ask = Struct(SHARED, (test, is_sound := Var("IsSound")))
        own = form("&", form("==", is_sound, FALSE), test, _UNSHARED)
        return form("&", ask, form("|", is_sound, own), *goals[end:])

    def note_unread(self, read: Hashable) -> None:
        """Keep a tally with no reader until updating it may have cost as much as growing it."""
        if isinstance(read, Tally):
            read.expires = self._round + read.cost
            self._unread[read] = None

    def take_expired(self) -> Iterator[Tally]:
        """End a round, and forget the tallies that are no longer worth keeping."""
        self._round += 1
        self._has_wasted = False
        if not self._unread:
            return
        unread = [tally for tally in self._unread if tally not in self._trees.readers]
        self._unread = dict.fromkeys(unread)
        for tally in unread:
            self._has_wasted |= not tally.was_used
            if tally.expires < self._round or len(self._unread) > MAX_UNREAD:
                del self._unread[tally]
                if self.kept.get(tally.key) is tally:
                    self._cost -= self.kept.pop(tally.key).cost
                    tally.is_grown = True  # A paused query may still hold it, and ask again.
                    yield tally


def _end_of_test(goals: list[Term], answer: Term) -> int | None:
    """How many goals it takes until nothing that they bind is needed further on."""
    for end in range(1, len(goals) + 1):
        if set(variables(*goals[:end])).isdisjoint(variables(*goals[end:], answer)):
            return end
    return None

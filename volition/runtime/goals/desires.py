"""What the agent wants: the conditions of declared goals, turned into signals for them.

A goal becomes an option for deliberation in three stages:

1. It is *wanted* while some rule for ``bdi::wanted`` names it.
2. It is *desirable* once it has been wanted for its ``after``, unless it is achieved.
3. It is an *option* from when it becomes desirable until the cycle takes it. Options go by
   priority, and then in the order in which they arose.

Nothing is polled. ``bdi::wanted``, ``bdi::achieved`` and ``bdi::impossible`` are watched, and a
notice only marks the goal as changed. The cycle's last two steps then look at the marked goals, so
their cost follows what has changed and not how many goals there are.

This module starts and stops no intention. It sends a goal a ``Signal``; ``rules.py`` says what
that means under the goal's commitment, and ``pursuit.py`` makes the move.
"""

from __future__ import annotations

import heapq
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Final

from volition.beliefs.solver import Solver
from volition.beliefs.watcher import Watch, Watcher
from volition.plans.bdi import ACHIEVED, IMPOSSIBLE, WANTED
from volition.runtime.context import Context
from volition.runtime.goals.declarations import Declaration, declaration
from volition.runtime.goals.rules import GoalState, Signal
from volition.runtime.intentions.intention import Intention
from volition.runtime.state import StoredTable, decoded
from volition.terms.codec import Encoder
from volition.terms.errors import Failure
from volition.terms.model import TRUE, Functor, Struct, Term, check_headroom, is_literal
from volition.terms.order import sort_key
from volition.terms.printer import brief, show
from volition.terms.unification import variables

MAX_SETBACKS: Final = 10
NEW_AT_ONCE: Final = 2
"""Taking on a desire is slow enough that thousands in one go would delay a reflex."""
_NAME: Final = attrgetter("name")


@dataclass(slots=True, eq=False)
class Goal:
    """A ground declared goal, for as long as it is wanted or pursued."""

    term: Struct
    name: str
    declared: Declaration = field(default_factory=Declaration)
    state: GoalState = GoalState.IDLE
    arose: float = 0
    """When it was first wanted or posted, or else when the agent started. Not stored."""
    wanted: bool = False
    delay_elapsed: bool = False
    """Whether it has been wanted for its ``after``."""
    desired: bool = False
    """Whether it was past its delay and not achieved when the agent last deliberated on it."""
    place: int = 0
    """Its place among ``Desires.new_options``, or 0."""
    intention: Intention | None = None
    tried: list[str] = field(default_factory=list)
    """The hashes of the plans that this round has tried, and any notes of an ``OptionSource``."""
    setbacks: list[str] = field(default_factory=list)
    """Why they failed."""
    watches: dict[Functor, Watch] = field(default_factory=dict)
    """On ``bdi::achieved`` and ``bdi::impossible``, if the files have any such rule."""

    @property
    def achieved(self) -> bool:
        """Whether ``bdi::achieved`` holds."""
        return ACHIEVED in self.watches and bool(self.watches[ACHIEVED].proofs)

    @property
    def impossible(self) -> bool:
        """Whether ``bdi::impossible`` holds."""
        return IMPOSSIBLE in self.watches and bool(self.watches[IMPOSSIBLE].proofs)

    @property
    def desirable(self) -> bool:
        """Whether it is past its delay and not achieved."""
        return self.delay_elapsed and not self.achieved


class Desires:
    """Keeps a record of each goal that is wanted or pursued, and watches its conditions."""

    def __init__(self, context: Context, solver: Solver, watcher: Watcher) -> None:
        self._context = context
        self._solver = solver
        self._watcher = watcher
        self.records: dict[Term, Goal] = {}
        self._stored: StoredTable[str, Goal] = context.state.table("goals", _to_row, str)
        self.new_options: dict[Goal, None] = {}
        """Goals that have become desirable: options for the next deliberation."""
        self._order: list[tuple[float, int, Goal]] = []
        self._new: OrderedDict[Term, None] = OrderedDict()
        self._watches: list[Watch] = []
        self._reasons: dict[Term, int] = {}
        """For each wanted goal, how many answers of ``bdi::wanted`` name it."""
        self._changed: dict[Goal, None] = {}
        self.to_reconsider: list[tuple[Goal, Signal]] = []
        """Goals that may have to be given up, and why."""
        self.pending = (self._new, self._changed, self.to_reconsider)
        """What the pruning steps have yet to see. Each is emptied in place, never replaced."""
        self.delays = context.timers.kind("after", self._delay_over, lambda: watcher.is_behind)

    def restore(self, intentions: Mapping[int, Intention]) -> None:
        """Take on the stored goals."""
        for row, terms in map(decoded, self._context.state.stored("goals").values()):
            goal = self.record(terms.literal(row["goal"]))
            goal.state, goal.place = GoalState(row["state"]), row["place"]
            goal.tried, goal.setbacks = row["tried"], row["setbacks"]
            goal.wanted, goal.desired = row["wanted"], row["desired"]
            goal.delay_elapsed = row["ripe"]
            goal.intention = intentions[row["intention"]] if row["intention"] else None

    def follow_files(self) -> None:
        """Watch the rules for ``bdi::wanted``: each apart, so that a faulty one spoils no other."""
        for watch in self._watches:
            self._watcher.cancel(watch)
        self._watches = [
            self._watcher.watch(
                rule.body or TRUE, self._wanted, rule.args[0], quietly=True, is_standing=True
            )
            for rule in self._solver.base.table(WANTED).rows
        ]
        self._reasons.clear()
        self._new.clear()
        self._wanted([answer for watch in self._watches for answer in watch.proofs], [])
        for goal in self.records.values():
            if goal.term not in self._reasons:
                self._unwant(goal)
            elif goal.place:
                self._offer(goal)

    def _offer(self, goal: Goal) -> None:
        if goal not in self.new_options:
            self.new_options[goal] = None
            goal.place = goal.place or self._context.next_id()
            heapq.heappush(self._order, (-(goal.declared.priority or 0), goal.place, goal))
            if len(self._order) > 2 * len(self.new_options) + 1000:
                self._order = sorted(entry for entry in self._order if entry[1] == entry[2].place)

    def next_option(self) -> Goal:
        """Take the goal with the highest priority, and of those the one that arose first."""
        while True:
            _, place, goal = heapq.heappop(self._order)
            if place == goal.place:
                del self.new_options[goal]
                goal.place = 0
                return goal

    def _wanted(self, gained: list[Term], lost: list[Term]) -> None:
        for term in _in_order(gained):
            self._reasons[term] = self._reasons.get(term, 0) + 1
            if not ((goal := self.records.get(term)) and goal.wanted):
                self._new[term] = None
        for term in _in_order(lost):
            if left := self._reasons.pop(term) - 1:
                self._reasons[term] = left
                continue
            self._new.pop(term, None)
            if goal := self.records.get(term):
                self._unwant(goal)

    def _unwant(self, goal: Goal) -> None:
        if goal.wanted:
            goal.wanted = goal.delay_elapsed = goal.desired = False
            self.delays.cancel(goal.name)
            self.to_reconsider += [(goal, Signal.UNWANTED), (goal, Signal.UNDESIRED)]
            self.mark_changed(goal)

    def _want(self, term: Term) -> None:
        if type(term) is not Struct or not is_literal(term) or variables(term):
            self._context.log(
                "warning", "bdi::wanted must give a goal with no free variable", got=brief(term)
            )
            return
        try:
            goal = self.record(term, may_lag=True)  # No desire is adopted while a query is paused.
        except Failure as failure:
            self._context.log(
                "warning", "a desire was left out", goal=brief(term), cause=failure.message
            )
            return
        if not goal.wanted:
            goal.wanted = True
            goal.delay_elapsed = not goal.declared.after
            if not goal.delay_elapsed:
                self.delays.set(goal.name, self._context.now + goal.declared.after, term)
            self.mark_changed(goal)

    def _delay_over(self, term: Term) -> None:
        goal = self.records[term]
        goal.delay_elapsed = True
        self.mark_changed(goal)

    def record(self, term: Struct, may_lag: bool = False) -> Goal:
        """The record of a ground goal, made if need be."""
        goal = self.records.get(term)
        if goal is None:
            check_headroom(term)
            goal = self.records[term] = Goal(term, show(term), arose=self._context.now)
            self.read_declaration(goal, may_lag)
            self.mark_changed(goal)
        return goal

    def read_declaration(self, goal: Goal, may_lag: bool = False) -> None:
        """Take up what the files now say about a goal, and watch its conditions."""
        try:
            self._solver.refuel()
            goal.declared = declaration(self._solver, goal.term)
        except Failure as failure:
            event = "a goal's annotations cannot be read, and are ignored"
            self._context.log("error", event, goal=goal.name, cause=failure.message)
        for kind in (ACHIEVED, IMPOSSIBLE):
            if kind not in goal.watches and self._solver.base.table(kind).rows:
                goal.watches[kind] = self._watcher.watch(
                    Struct(kind, (goal.term,)), lambda *_: self.mark_changed(goal), may_lag=may_lag
                )

    def mark_changed(self, goal: Goal) -> None:
        """Have the pruning steps look at a goal that has changed."""
        self._changed[goal] = None
        self._stored[goal.name] = goal

    def note_attempt(self, goal: Goal, entry: str) -> None:
        """Add to what this round has tried."""
        goal.tried.append(entry)
        self._stored[goal.name] = goal

    def forget_attempt(self, goal: Goal, entry: str) -> None:
        """Let something be tried again in this round."""
        goal.tried.remove(entry)
        self._stored[goal.name] = goal

    def note_setback(self, goal: Goal, reason: str) -> None:
        """Note why an attempt at a goal came to nothing."""
        goal.setbacks = [*goal.setbacks[1 - MAX_SETBACKS :], reason]
        self._stored[goal.name] = goal

    def drop_achieved(self, signal: Callable[[Goal, Signal], None]) -> None:
        """End the goals that are achieved, and note those that have become desirable."""
        for _ in range(min(len(self._new), NEW_AT_ONCE)) if self._new else ():
            self._want(self._new.popitem(last=False)[0])
        changed = sorted(self._changed, key=_NAME)
        self._changed.clear()
        for goal in changed:
            if goal.achieved:
                signal(goal, Signal.ACHIEVED)
            elif goal.impossible:
                self.to_reconsider.append((goal, Signal.IMPOSSIBLE))
            if goal.desirable and not goal.desired:
                self._offer(goal)
            elif not goal.desirable:
                goal.desired, goal.place = False, 0
                self.new_options.pop(goal, None)
                signal(goal, Signal.UNDESIRED)
            if goal.state is GoalState.IDLE and not goal.wanted:
                self._forget(goal)

    def drop_impossible(self, signal: Callable[[Goal, Signal], None]) -> None:
        """Give up what is impossible, and drop what is no longer wanted, as commitment allows."""
        to_reconsider = self.to_reconsider[:]
        self.to_reconsider.clear()
        for goal, reason in to_reconsider:
            signal(goal, reason)

    def _forget(self, goal: Goal) -> None:
        if self.records.get(goal.term) is goal:
            del self.records[goal.term]
            del self._stored[goal.name]
            self._changed.pop(goal, None)
            while goal.watches:
                self._watcher.cancel(goal.watches.popitem()[1])


def _to_row(goal: Goal, out: Encoder) -> str:
    row = {
        "goal": out.term(goal.term),
        "state": str(goal.state),  # An enum takes ten times as long to encode.
        "wanted": goal.wanted,
        "ripe": goal.delay_elapsed,
        "desired": goal.desired,
        "place": goal.place,
        "intention": goal.intention and goal.intention.id,
        "tried": goal.tried,
        "setbacks": goal.setbacks,
    }
    return out.text(row)


def _in_order(goals: list[Term]) -> Iterable[Term]:
    bare = map(_bare, goals)
    return sorted(bare, key=sort_key) if len(goals) > 1 else bare


def _bare(term: Term) -> Term:
    """Annotations do not tell one declared goal from another."""
    return Struct(term.functor, term.args) if type(term) is Struct and term.annots else term

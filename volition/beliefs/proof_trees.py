"""The search trees of watched conditions, kept so that a change repeats only a part of the search.

The solver forgets a search as it backtracks. Here each point where the search reads something
becomes a ``Node``, with its own copy of the goals that were left to prove there. So the search can
be taken up again from any node, at any later time. For ``temp(R, T) & T > 8 & not open(R)``::

    temp(R, T)                 a lookup, with a branch for each belief that matches
      temp(a, 9):
        not open(a)            a negation
          negated: open(a)     a lookup that nothing matches
          onward:  a proof
      temp(b, 3):              no branch is kept, since 3 > 8 fails

There are three kinds of node:

1. A lookup. When a matching belief comes or goes, only that belief's branch is grown or cut. A rule
   is a belief like any other, whose branch goes on with the rule's body.
2. A negation. It counts the proofs in its ``negated`` branch, and has an ``onward`` branch exactly
   while there are none.
3. Any other goal, such as ``.count``. The solver evaluates it, and reports what it read. When any
   of that changes, it is evaluated again and all that follows it is grown again. An aggregate
   with many answers reads only a tally of them (``tallies.py``), which has a tree of its own.

``readers`` leads from each lookup or signal to the nodes that depend on it. An answer may have
several proofs, so they are counted, and it holds while it has at least one. A proof is counted by
its *sink*: the innermost negation around it, or else the watch.

A tree holds every proof, and a recursive rule may have endlessly many. If an update outruns a
budget that grows with the belief base, the watch drops its tree for good, and becomes one node of
the third kind (``Watch.from_scratch``).

Growth is a stack of small tasks instead of a recursion. So a tree may be of any depth, and a slow
update can be interrupted and handed to a background job.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Final, TypeAlias

from volition.beliefs.background import Job, Overdue
from volition.beliefs.base import Belief, Mask, Table, key_of
from volition.beliefs.goals import DEAD, Goals
from volition.beliefs.loop_check import Endless, Mark, OutOfFuel
from volition.beliefs.solver import Solver
from volition.terms.errors import Failure
from volition.terms.model import FALSE, TRUE, Functor, Struct, Term, Var, deref, struct, too_large
from volition.terms.syntax import NOT, RELATIONS, form_name
from volition.terms.traversal import structures
from volition.terms.unification import rename, undo, variables
from volition.terms.work import STEP

LOOP_CHECK_STEPS: Final = 5000
"""Steps of one update after which, and for which, a plain search checks whether it can end."""
TASK: Final = 2 * STEP
"""The work of keeping one node of a tree, beyond that of its steps."""
MAX_READS: Final = 50_000
"""A node that makes more lookups than this depends on their whole tables instead."""
FAULT: Final = struct("fault", ns="#watch")
"""An answer of a tally's tree, for each branch that cannot be evaluated."""
Rewrite: TypeAlias = Callable[[Struct, list[Term], Term], Term | None]
Branch: TypeAlias = "list[Node | tuple[Watch | Node, Term]]"
"""Nodes, and proofs with the watch or negation that counts each."""


class Watch:
    """A formula, and the instances of a template for which it now holds."""

    __slots__ = (
        *("before", "counts", "depth", "formula", "from_scratch", "job", "may_lag"),
        *("notify", "proofs", "root", "template"),
    )

    def __init__(
        self, formula: Term, template: Term, notify: Callable[[list[Term], list[Term]], None]
    ) -> None:
        self.formula = formula
        self.template = template
        self.notify = notify
        self.counts: dict[Term, int] = {}
        """How many proofs the tree has for each answer."""
        self.proofs = self.counts
        """The answers. This is ``counts``, except while the tree is half updated by a ``job``."""
        self.job: Job | None = None
        self.may_lag = True
        """Whether a slow update may become a job."""
        self.before: dict[Term, bool] = {}
        """For answers touched since the last notice, whether each held then."""
        self.root: Branch = []
        self.from_scratch = False
        """Whether the formula has too many proofs to keep, and is evaluated afresh instead."""
        self.depth = 0
        """For a tally, how many aggregates its formula is inside."""


class Node:
    """A point in a search that depends on beliefs or on a signal."""

    __slots__ = ("answer", "branches", "goal", "lookup", "proofs", "reads", "rest", "sink", "watch")

    def __init__(
        self, watch: Watch, sink: Watch | Node, goal: Term, rest: Goals, answer: Term
    ) -> None:
        self.watch = watch
        self.sink = sink
        self.goal = goal
        self.rest = rest
        self.answer = answer
        self.branches: dict[Belief | str, Branch] | None = {}
        """By the belief that each comes from, or "negated" or "onward". None once cut off."""
        self.reads: Iterable[Hashable] = ()
        self.lookup = False
        self.proofs = 0
        """For a negation, how many proofs the negated formula has."""


class ProofTrees:
    """Grows and cuts the trees, and knows which nodes read what."""

    def __init__(
        self,
        solver: Solver,
        report: Callable[[Watch, Failure], None],
        on_unread: Callable[[Hashable], None],
    ) -> None:
        self._solver = solver
        self._report = report
        self._on_unread = on_unread
        self._lookups: Counter[tuple[Table, Mask]] = Counter()
        self._background = solver.background
        self._background.registers += [(self, "work"), (self, "negations"), (self, "depth")]
        self.depth = 0
        """How many aggregates the goal being evaluated is inside."""
        self.rewrites: dict[Functor, Rewrite] = {}
        """For goals that the runtime can watch more cheaply in another form, as with ``.time``.
        Each takes the goal, those after it and the answer, and may give a formula for them all."""
        self.readers: dict[Hashable, dict[Node, None]] = {}
        self.work: list[Callable[[], None]] = []
        """The tasks that are left on the tree being grown, the next one last."""
        self.negations: dict[Node, None] = {}
        """The negations whose count of proofs has changed, and that need ``update_negation``."""
        self.touched: dict[Watch, None] = {}
        """The watches whose count of proofs has changed."""

    @property
    def budget(self) -> int:
        """A tree may take as many steps as there are beliefs behind it, but not many more."""
        return self._solver.limit // 50 + 50 * self._solver.base.size

    def readers_of(self, table: Table, belief: Belief) -> list[Node]:
        """The nodes whose lookups a belief may match. One that reads a table hears of its rules."""
        nodes = [] if belief.is_ground_fact else list(self.readers.get(table, ()))
        for mask in table.watched:
            key = key_of(belief, mask)
            if key is not None:
                nodes += self.readers.get((table, mask, key), ())
                continue
            # A rule with a variable in one of these positions may match any key.
            for read, readers in self.readers.items():
                if isinstance(read, tuple) and read[:2] == (table, mask):
                    nodes += readers
        return nodes

    def run_tasks(self, watch: Watch, tasks: list[Callable[[], None]]) -> None:
        """Do the tasks from the last, and all that follows from them, within a budget."""
        solver, work = self._solver, self.work
        budget, mark = (solver.fuel, solver.work), len(solver.trail)
        solver.refuel()
        solver.fuel = solver.limit if watch.from_scratch else self.budget
        self.depth = watch.depth
        check_at = 0 if watch.from_scratch else solver.fuel - LOOP_CHECK_STEPS
        work += tasks
        try:
            while work:
                (task := work.pop())()
                if solver.fuel < check_at:
                    check_at = 0
                    self._refuse_if_endless(watch)
                if work:
                    self._background.pace(TASK)
        except Overdue:
            work.append(task)  # Each kind of task can be done again, however far it had come.
            undo(solver.trail, mark)
            raise
        except OutOfFuel:
            # A rule with endless proofs may still have a first one, which a plain search finds.
            work.clear()
            undo(solver.trail, mark)
            watch.from_scratch = True
            self.run_tasks(watch, [partial(self.build, watch)])
        finally:
            solver.fuel, solver.work = budget
            solver.reads = None

    def _refuse_if_endless(self, watch: Watch) -> None:
        """A short plain search can show that a tree will outgrow its budget, however large."""
        solver = self._solver
        fuel, solver.fuel, solver.reads = solver.fuel, LOOP_CHECK_STEPS, []
        try:
            sum(solver.solve(watch.formula, exhaustive=True))
        except Failure as failure:
            if isinstance(failure, Endless):
                raise
        finally:
            solver.fuel, solver.reads = fuel, None

    def build(self, watch: Watch) -> None:
        """Grow a tree afresh."""
        self.cut(watch.root)
        if watch.from_scratch and watch.depth:
            self._add_proof(watch.root, watch, FAULT)
        elif watch.from_scratch:
            node = Node(watch, watch, watch.formula, None, watch.template)
            watch.root.append(node)
            self.evaluate(node)
        else:
            self._grow(watch.root, watch, watch, lambda: [(watch.formula, None)], watch.template)

    def _grow(
        self,
        branch: Branch,
        watch: Watch,
        sink: Watch | Node,
        alternatives: Callable[[], Iterable[Goals]],
        answer: Term,
    ) -> None:
        """Follow each alternative until it fails, is a proof, or comes to its next node."""
        trail = self._solver.trail
        mark = len(trail)
        try:
            for goals in alternatives():
                inner = len(trail)
                self._advance(branch, watch, sink, goals, answer)
                undo(trail, inner)
        except (Failure, RecursionError) as error:
            if isinstance(error, OutOfFuel) and not watch.from_scratch:
                raise
            if watch.depth:
                self._add_proof(branch, watch, FAULT)
            else:
                self._report(watch, error if isinstance(error, Failure) else too_large())
            if isinstance(sink, Node):
                # What cannot be evaluated is not known to be false, so its negation fails.
                self._add_proof(branch, sink, TRUE)
        finally:
            undo(trail, mark)

    def _advance(
        self, branch: Branch, watch: Watch, sink: Watch | Node, goals: Goals, answer: Term
    ) -> None:
        solver = self._solver
        while goals is not None:
            goal, rest = goals
            assert not isinstance(goal, Mark)
            goal = deref(goal)
            if not _is_direct(goal):
                # The bindings made so far will be undone, so the node keeps resolved copies.
                fresh: dict[Var, Term] = {}
                rest = self._copy(rest, fresh)
                node = Node(watch, sink, rename(goal, fresh), rest, rename(answer, fresh))
                branch.append(node)
                self.work.append(partial(self._start, node))
                return
            following = solver.step(goal, rest)
            if following is DEAD:
                return
            assert following is None or isinstance(following, tuple)
            goals = following
        self._add_proof(branch, sink, rename(answer))

    def _copy(self, goals: Goals, fresh: dict[Var, Term]) -> Goals:
        copies = []
        while goals is not None:
            self._solver.spend()
            goal, goals = goals
            assert not isinstance(goal, Mark)
            copies.append(rename(goal, fresh))
        for copy in reversed(copies):
            goals = (copy, goals)
        return goals

    def _start(self, node: Node) -> None:
        goal = node.goal
        if node.branches is None:
            return
        self._solver.spend(goal)
        if type(goal) is Struct and goal.functor is NOT:
            # Pushed first, so it runs after all the tasks that grow the negated branch.
            self.work.append(partial(self.update_negation, node))
            self.cut(node.branches.pop("negated", []))
            negated = node.branches["negated"] = []
            self._grow(negated, node.watch, node, lambda: [(goal.args[0], None)], TRUE)
        elif type(goal) is Struct and self._is_lookup(goal):
            self._look_up(node, goal)
        else:
            self.evaluate(node)

    def _is_lookup(self, goal: Struct) -> bool:
        return (
            goal.functor.is_predicate
            and not self._solver.base.table(goal.functor).derive
            and not _computes(goal)
        )

    def _look_up(self, node: Node, goal: Struct) -> None:
        solver = self._solver
        table = solver.base.table(goal.functor)
        node.lookup = True
        reads = solver.reads = []
        beliefs = solver.candidates(table, goal.args)
        solver.reads = None
        self._subscribe(node, reads)
        for belief in beliefs:
            self.update_branch(node, table, belief)
            self._background.pace(TASK)

    def update_branch(self, node: Node, table: Table, belief: Belief) -> None:
        """Cut a belief's branch from a lookup, and grow it again if the belief is there."""
        if node.branches is None:
            return
        self.cut(node.branches.pop(belief, []))
        view = self._background.view
        if belief in (view.of(table) if view else table).rows:
            assert type(node.goal) is Struct
            branch: Branch = []
            node.branches[belief] = branch
            alternatives = partial(self._solver.resolve_with, node.goal, belief, node.rest)
            self._grow(branch, node.watch, node.sink, alternatives, node.answer)
            if not branch:
                del node.branches[belief]

    def update_negation(self, node: Node) -> None:
        """Go on past a negation exactly while the negated formula has no proof."""
        self.negations.pop(node, None)
        if node.branches is None:
            return
        if node.proofs:
            self.cut(node.branches.pop("onward", []))
        elif "onward" not in node.branches:
            onward = node.branches["onward"] = []
            try:
                self._grow(onward, node.watch, node.sink, lambda: [node.rest], node.answer)
            except Overdue:
                self.cut(node.branches.pop("onward"))
                raise

    def evaluate(self, node: Node) -> None:
        """Evaluate a goal that we cannot see into, such as ``.count``, noting what it reads."""
        if node.branches is None:
            return
        self.cut(node.branches.pop("onward", []))
        onward = node.branches["onward"] = []
        reads = self._solver.reads = []
        self._grow(onward, node.watch, node.sink, partial(self._alternatives, node), node.answer)
        self._solver.reads = None
        self._subscribe(node, reads if len(reads) <= MAX_READS else map(_whole_table, reads))

    def _alternatives(self, node: Node) -> Iterable[Goals]:
        if node.watch.from_scratch:
            first_will_do = not variables(node.answer)
            for _ in self._solver.solve(node.goal, exhaustive=not first_will_do):
                yield None
                if first_will_do:
                    return
            return
        if type(node.goal) is Struct and (rewrite := self.rewrites.get(node.goal.functor)):
            formula = rewrite(node.goal, list(_each(node.rest)), node.answer)
            if formula is not None:
                yield formula, None
                return
        following = self._solver.step(node.goal, node.rest)
        if following is None or isinstance(following, tuple):
            yield following
        elif following is not DEAD:
            yield from following

    def _subscribe(self, node: Node, reads: Iterable[Hashable]) -> None:
        """Replace what a node depends on."""
        old, node.reads = node.reads, tuple(dict.fromkeys(reads))
        for read in node.reads:
            if read not in self.readers:
                self.readers[read] = {}
                self._count_lookup(read, 1)
            self.readers[read][node] = None
        for read in set(old).difference(node.reads) if old else ():
            readers = self.readers[read]
            del readers[node]
            if not readers:
                del self.readers[read]
                self._count_lookup(read, -1)
                self._on_unread(read)

    def _count_lookup(self, read: Hashable, change: int) -> None:
        """Have a table report its changes for only as long as some condition reads it."""
        if isinstance(read, tuple) and isinstance(table := read[0], Table):
            kind = (table, read[1])
            self._lookups[kind] += change
            table.watched[read[1]] = None
            if not self._lookups[kind]:
                del self._lookups[kind], table.watched[read[1]]

    def _add_proof(self, branch: Branch, sink: Watch | Node, answer: Term) -> None:
        branch.append((sink, answer))
        self._count(sink, answer, 1)

    def _count(self, sink: Watch | Node, answer: Term, change: int) -> None:
        if isinstance(sink, Node):
            sink.proofs += change
            self.negations[sink] = None
            return
        count = sink.counts.get(answer, 0)
        sink.before.setdefault(answer, count > 0)
        self.touched[sink] = None
        if count + change:
            sink.counts[answer] = count + change
        else:
            del sink.counts[answer]

    def cut(self, branch: Branch) -> None:
        """Take away a branch, with its proofs and its subscriptions."""
        while branch:
            item = branch.pop()
            if isinstance(item, tuple):
                self._count(*item, -1)
            elif item.branches is not None:
                for inner in item.branches.values():
                    branch += inner
                item.branches = None
                self._subscribe(item, ())


def _whole_table(read: Hashable) -> Hashable:
    return (read[0], (), ()) if type(read) is tuple and type(read[0]) is Table else read


def _each(goals: Goals) -> Iterable[Term]:
    while goals is not None:
        goal, goals = goals
        assert not isinstance(goal, Mark)
        yield goal


def _is_direct(goal: Term) -> bool:
    """Whether a goal needs no node: it has at most one answer, and reads nothing."""
    name = form_name(goal)
    if name in RELATIONS:
        return not _computes(goal, arithmetic=False)
    return name == "&" or goal in (TRUE, FALSE)


def _computes(term: Term, arithmetic: bool = True) -> bool:
    """Whether the arguments hold a function or, optionally, an operator."""
    return any(
        part.functor.internal or (arithmetic and not part.functor.is_predicate)
        for part in structures(term)
        if part is not term
    )

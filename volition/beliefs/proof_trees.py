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

``readers.py`` leads from each lookup or signal to the nodes that depend on it. An answer may
have several proofs, so they are counted, and it holds while it has at least one. A proof is counted
by its *sink*: the innermost negation around it, or else the watch.

A tree holds every proof, and a recursive rule may have endlessly many. If an update outruns a
budget that grows with the belief base, the watch drops its tree for good, and becomes one node of
the third kind (``Watch.from_scratch``).

A count changes more often than a test of it does. So two things keep that from costing as much as
there are devices. In ``.count(on(_)) > 9 & device(D)``, the large lookup is not cut at once, but
kept as a *spare* in case the same node is needed again. And in ``device(D) & .count(on(_)) > 9``,
where each device has a node for the test, those nodes come to share one tally of the whole test.

Rules run in a compiled form (``branch_compiler.py``), so the goals of a node are terms or parts of
rules, each part with the values of its variables.

Growth is a stack of small tasks instead of a recursion. So a tree may be of any depth, and a slow
update can be interrupted and handed to a background job.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import islice
from math import inf
from typing import Any, Final, TypeAlias

from volition.beliefs.background import Overdue
from volition.beliefs.base import Belief, Key, known
from volition.beliefs.branch_compiler import as_terms, compile_branch
from volition.beliefs.goals import DEAD, Code, Goals, Negation, Next
from volition.beliefs.loop_check import Endless, OutOfFuel
from volition.beliefs.proof_nodes import Branch, Node, Proof, Watch
from volition.beliefs.readers import Readers
from volition.beliefs.solver import Solver
from volition.terms.errors import Failure
from volition.terms.model import (
    FALSE,
    SCALARS,
    SYNTAX,
    TRUE,
    Functor,
    Struct,
    Term,
    Var,
    deref,
    struct,
    too_large,
)
from volition.terms.syntax import NOT, RELATIONS
from volition.terms.traversal import structures
from volition.terms.unification import rename, undo, variables
from volition.terms.work import STEP

LOOP_CHECK_STEPS: Final = 5000
"""Steps of one update after which, and for which, a plain search checks whether it can end."""
TASK: Final = 2 * STEP
"""The work of keeping one node of a tree, beyond that of its steps."""
CROWD: Final = 3
"""If more nodes than this read the same, they may be making the same test."""
FAULT: Final = struct("fault", ns="#watch")
"""An answer of a tally's tree, for each branch that cannot be evaluated."""
Rewrite: TypeAlias = Callable[[Struct, list[Term], Term], Term | None]


class ProofTrees:
    """Grows and cuts the trees."""

    def __init__(
        self,
        solver: Solver,
        report: Callable[[Watch, Failure], None],
        on_unread: Callable[[Hashable], None],
        grow_requested: Callable[[bool], None],
    ) -> None:
        self._solver = solver
        self._report = report
        self._grow_requested = grow_requested
        self.requested: list[Watch] = []
        """New tallies. They are grown after the task that asked, since the next may ask again."""
        self.share: Callable[[Struct, Iterable[Term], Term], Term | None] = lambda *_: None
        """For a goal that reads what many nodes do: a formula with a test that they can share."""
        self._codes: dict[Belief, Code] = {}
        self._background = solver.background
        self._background.registers += [(self, "work"), (self, "negations"), (self, "depth")]
        self.depth = 0
        """How many aggregates the goal being evaluated is inside."""
        self.rewrites: dict[Functor, Rewrite] = {}
        """For goals that the runtime can watch more cheaply in another form, as with ``.time``.
        Each takes the goal, those after it and the answer, and may give a formula for them all."""
        self.readers = Readers(on_unread)
        self.work: list[Callable[[], None]] = []
        """The tasks that are left on the tree being grown, the next one last."""
        self.negations: dict[Node, None] = {}
        """The negations whose count of proofs has changed, and that need ``update_negation``."""
        self.touched: dict[Watch, None] = {}
        """The watches whose count of proofs has changed."""

    def budget(self) -> int:
        """A tree may take as many steps as there are beliefs behind it, but not many more."""
        return self._solver.limit // 50 + 50 * self._solver.base.size

    def run_tasks(self, watch: Watch, tasks: list[Callable[[], None]]) -> None:
        """Do the tasks from the last, and all that follows from them, within a budget."""
        solver, work = self._solver, self.work
        budget, mark = (solver.fuel, solver.work), len(solver.trail)
        solver.refuel()
        check_at, self.depth = 0, watch.depth
        if not watch.from_scratch:
            solver.fuel = self.budget()
            check_at = solver.fuel - LOOP_CHECK_STEPS
        work += tasks
        strays = solver.reads = []
        try:
            while work:
                (task := work.pop())()
                if strays:
                    # A variable held a function such as ``.count``, which no node now watches.
                    raise OutOfFuel("limit_exceeded", "a condition cannot be kept as a tree")
                if self.requested and self._background.view is None:
                    self._grow_requested(self._background.left < inf)
                    solver.reads, self.depth = strays, watch.depth
                if solver.fuel < check_at:
                    check_at = 0
                    self._refuse_if_endless(watch)
                if work:
                    self._background.pace(TASK)
            if watch.spares:
                self._cut_spares(watch)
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
        before, solver.fuel, solver.reads = (solver.fuel, solver.reads), LOOP_CHECK_STEPS, []
        try:
            sum(solver.solve(watch.formula, exhaustive=True))
        except Failure as failure:
            if isinstance(failure, Endless):
                raise
        finally:
            solver.fuel, solver.reads = before

    def build(self, watch: Watch) -> None:
        """Grow a tree afresh."""
        self.clear(watch)
        if watch.from_scratch and watch.depth:
            self._add_proof(watch.root, watch, FAULT)
        elif watch.from_scratch:
            node = Node(watch, watch, watch.formula, None, watch.template)
            watch.root.append(node)
            self.evaluate(node)
        elif watch.code:
            answer = Var()
            self._grow(watch.root, watch, watch, ((watch.code, (answer,)), None), answer)
        else:
            self._grow(watch.root, watch, watch, (watch.formula, None), watch.template)

    def clear(self, watch: Watch) -> None:
        """Cut a whole tree."""
        self.cut(watch.root)
        if watch.spares:
            self._cut_spares(watch)

    def _cut_spares(self, watch: Watch) -> None:
        while watch.spares:
            self.cut(watch.spares.popitem()[1])

    def _grow(
        self, branch: Branch, watch: Watch, sink: Watch | Node, goals: Any, answer: Term
    ) -> None:
        """Follow each alternative until it fails, is a proof, or comes to its next node."""
        solver = self._solver
        trail = solver.trail
        start = len(trail)
        choices: list[Iterator[Goals]] = []
        marks: list[int] = []
        try:
            while True:
                if type(goals) is tuple:
                    goal, rest = goals
                    if type(goal) is tuple and type(goal[0]) is not Struct:
                        goals = goal[0](solver, goal[1], rest)
                        continue
                    if type(goal) not in (tuple, Negation) and _is_direct(goal := deref(goal)):
                        goals = solver.step(goal, rest)
                        continue
                    branch.append(self._plant(watch, sink, goal, rest, answer))
                elif goals is None:
                    self._add_proof(branch, sink, answer if answer is TRUE else rename(answer))
                elif goals is not DEAD:
                    choices.append(goals)
                    marks.append(len(trail))
                if not choices:
                    return
                # An iterator takes back its own bindings, and may need them to go on.
                undo(trail, marks.pop())
                if (goals := next(choices[-1], DEAD)) is DEAD:
                    choices.pop()
                else:
                    marks.append(len(trail))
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
            if len(trail) > start:
                undo(trail, start)

    def _plant(
        self, watch: Watch, sink: Watch | Node, goal: Any, rest: Any, answer: Term
    ) -> Node | Proof:
        """A node, and the task that starts it. It keeps copies, as the bindings will be undone."""
        fresh: dict[Var, Term] = {}
        if type(goal) is tuple:
            goal = Struct(goal[0].functor, _copy_terms(goal[1], fresh))
            start = self._look_up
        elif type(goal) is Negation:
            goal, start = (goal.goal[0], _copy_terms(goal.goal[1], fresh)), self._negate
        elif type(goal := rename(goal, fresh)) is Struct and goal.functor is NOT:
            goal, start = goal.args[0], self._negate
        else:
            is_lookup = type(goal) is Struct and goal.functor.is_predicate and not _computes(goal)
            start = self._look_up if is_lookup else self.evaluate
        rest = rest and self._copy(rest, fresh)
        node = Node(watch, sink, goal, rest, answer if answer is TRUE else rename(answer, fresh))
        if watch.spares and start != self._negate and (same := watch.spares.get(node.key())):
            return same.pop()
        self.work.append(partial(start, node))
        return node

    def _copy(self, goals: Any, fresh: dict[Var, Term]) -> Any:
        copies = []
        while goals is not None:
            self._solver.spend()
            goal, goals = goals
            is_part = type(goal) is tuple
            copies.append(
                (goal[0], _copy_terms(goal[1], fresh)) if is_part else rename(goal, fresh)
            )
        while copies:
            goals = (copies.pop(), goals)
        return goals

    def _negate(self, node: Node) -> None:
        if node.branches is None:
            return
        self._solver.spend()
        # Pushed first, so it runs after all the tasks that grow the negated branch.
        self.work.append(partial(self.update_negation, node))
        self.cut(node.branches.pop("negated", []))
        negated = node.branches["negated"] = []
        self._grow(negated, node.watch, node, (node.goal, None), TRUE)

    def _look_up(self, node: Node) -> None:
        if node.branches is None:
            return
        goal = node.goal
        self._solver.spend(goal)
        table = node.table = self._solver.base.table(goal.functor)
        if table.derive:
            node.table = None
            self.evaluate(node)
            return
        mask, key = known(goal.args)
        if not goal.annots:
            node.free = _free_places(goal.args, len(mask))
        if not node.reads:
            node.reads = ((table, mask, key),)
            self.readers.add(node.reads[0], node)
        view = self._background.view
        for belief in (view.of(table) if view else table).lookup(mask, key):
            self.update_branch(node, belief)
            self._background.pace(TASK)

    def update_branch(self, node: Node, belief: Belief) -> None:
        """Cut a belief's branch from a lookup, and grow it again if the belief is there."""
        branches, table, view = node.branches, node.table, self._background.view
        if branches is None or table is None:
            return
        if belief in branches:
            self.cut(branches.pop(belief))
        if belief not in (view.of(table) if view else table).rows:
            return
        solver, goal, goals = self._solver, node.goal, node.rest
        solver.spend(goal)
        branch = branches[belief] = []
        if node.free is not None and belief.is_ground_fact:
            # The index has matched the constants, so this is all that is left of unification.
            trail, mark = solver.trail, len(solver.trail)
            for var, position in node.free.items():
                var.value = belief.args[position]
                trail.append(var)
            self._grow(branch, node.watch, node.sink, goals, node.answer)
            undo(trail, mark)
        else:
            code = _resolve if goal.annots or belief.body is None else self._code_of(belief)
            terms = (goal, belief) if code is _resolve else goal.args
            self._grow(branch, node.watch, node.sink, ((code, terms), goals), node.answer)
        if not branch:
            del branches[belief]

    def _code_of(self, rule: Belief) -> Code:
        if rule not in self._codes:
            if len(self._codes) > 2 * self._solver.base.size:  # Most are of rules that have gone.
                self._codes.clear()
            self._codes[rule] = compile_branch(rule)
        return self._codes[rule]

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
                self._grow(onward, node.watch, node.sink, node.rest, node.answer)
            except Overdue:
                self.cut(node.branches.pop("onward"))
                raise

    def evaluate(self, node: Node) -> None:
        """Evaluate a goal that we cannot see into, such as ``.count``, noting what it reads."""
        if node.branches is None:
            return
        watch, old = node.watch, node.reads
        self.cut(node.branches.pop("onward", []), spare=True)
        onward = node.branches["onward"] = []
        outer = self._solver.reads
        reads = self._solver.reads = []
        self._grow(onward, watch, node.sink, ((self._step, node), None), node.answer)
        self._solver.reads = outer
        self.readers.subscribe(node, reads)
        if node.reads != old and not (watch.depth or watch.from_scratch):
            self._share_if_crowded(node, onward)

    def _share_if_crowded(self, node: Node, onward: Branch) -> None:
        if type(node.goal) is Struct and any(len(self.readers[r]) > CROWD for r in node.reads):
            formula = self.share(node.goal, as_terms(node.rest), node.answer)
            if formula is not None:
                self.readers.subscribe(node, ())
                self.cut(onward, spare=True)
                self._grow(onward, node.watch, node.sink, (formula, None), node.answer)

    def _step(self, solver: Solver, node: Node, _: None) -> Next:
        if node.watch.from_scratch:
            first_will_do = not variables(node.answer)
            answers = solver.solve(node.goal, exhaustive=not first_will_do)
            return (None for _ in islice(answers, 1 if first_will_do else None))
        if type(node.goal) is Struct and (rewrite := self.rewrites.get(node.goal.functor)):
            formula = rewrite(node.goal, list(as_terms(node.rest)), node.answer)
            if formula is not None:
                return formula, None
        return solver.step(node.goal, node.rest)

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

    def cut(self, branch: Branch, spare: bool = False) -> None:
        """Take away a branch with its proofs and subscriptions, or ``spare`` its large nodes."""
        while branch:
            item = branch.pop()
            if isinstance(item, tuple):
                self._count(item[0], item[1], -1)
            elif spare and item.branches is not None and item.is_large():
                spares = item.watch.spares = item.watch.spares or {}
                spares.setdefault(item.key(), []).append(item)
            elif item.branches is not None:
                for inner in item.branches.values():
                    branch += inner
                item.branches = None
                for read in item.reads:
                    self.readers.remove(read, item)


def _resolve(solver: Solver, call: Any, rest: Goals) -> Iterator[Goals]:
    """Match a literal with a belief in the interpreted way, which knows of annotations."""
    return iter(solver.resolve_with(call[0], call[1], rest))


def _copy_terms(terms: Key, fresh: dict[Var, Term]) -> Key:
    copies = []
    for term in terms:  # A comprehension costs as much as a call.
        copies.append(term if type(term) in SCALARS else rename(term, fresh))
    return tuple(copies)


def _free_places(args: Key, constants: int) -> dict[Var, int] | None:
    free = {}
    for position, arg in enumerate(args):
        if type(arg) is Var:
            free[arg] = position
    return free if len(free) + constants == len(args) else None


def _is_direct(goal: Term) -> bool:
    """Whether a goal needs no node, since it reads nothing."""
    if type(goal) is not Struct or goal.functor.ns != SYNTAX:
        return type(goal) is Struct and goal.functor in (TRUE.functor, FALSE.functor)
    if goal.functor.name in RELATIONS:
        return not _computes(goal, arithmetic=False)
    return goal.functor.name in ("&", "|")


def _computes(goal: Struct, arithmetic: bool = True) -> bool:
    """Whether the arguments hold a function or, optionally, an operator."""
    arg: Any
    for arg in goal.args + goal.annots:
        if type(arg := deref(arg)) in SCALARS or type(arg) is Var or arg.is_constant:
            continue
        for part in structures(arg):
            if part.functor.internal or (arithmetic and not part.functor.is_predicate):
                return True
    return False

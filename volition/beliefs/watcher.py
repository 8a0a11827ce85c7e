"""Watched conditions: formulas whose answers are kept up to date as the beliefs change.

Desires, ``during``, ``.wait`` and ``bdi::held`` all need to know when a formula starts or stops
holding. Asking each again after every message would cost the number of conditions times the cost
of a query. Instead a watch keeps the search tree of its formula (``proof_trees.py``), and a changed
belief updates only the nodes whose lookup it matches. This is incremental view maintenance.

A change to the belief base is at first only logged. ``settle`` then works in rounds:

1. Apply every logged change, and every signal, to the trees. A signal stands for something other
   than a belief that a condition has read, such as the time.
2. Decide the negations whose number of proofs has changed. These two steps are taken for the
   tallies of aggregates (``tallies.py``) before the conditions that read them.
3. Tell each watch which answers it has gained and lost since its last notice.

Notices come last and give the net change. So a condition that holds both before and after
``temp(a, 9)`` is replaced by ``temp(a, 10)`` is never seen to be false in between. A notice may
itself change beliefs, which takes another round.

An update that takes long would hold up the reflexes, so it becomes an ``Update``, a job that
finishes in the background (``background.py``) on a snapshot of the beliefs. Until then the watch
keeps its old answers, and the changes that it misses are collected, to be applied afterwards. A
watch whose answers must never be late has ``may_lag`` off, and is always updated at once.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Final

from volition.beliefs.background import Job, Overdue, Snapshot
from volition.beliefs.base import Belief, Table
from volition.beliefs.proof_nodes import Node, Watch
from volition.beliefs.proof_trees import ProofTrees
from volition.beliefs.solver import Solver
from volition.beliefs.tallies import MAX_DEPTH, Tallies, Tally
from volition.terms.errors import Failure
from volition.terms.model import TRUE, Term, Var, is_constant
from volition.terms.printer import brief
from volition.terms.unification import rename

__all__ = ["Watch", "Watcher"]

MAX_ROUNDS: Final = 8
"""Rounds in one ``settle``. Notices that change each other's conditions could go on for ever."""
BRIEF_TURNS: Final = 25
"""An update of up to this many turns is short enough that a reflex may wait for one like it."""


class Update(Job):
    """The rest of one watch's slow update, and the changes and signals that it misses meanwhile."""

    def __init__(
        self, watch: Watch, run: Callable[[Update], None], finish: Callable[[Update], None]
    ) -> None:
        super().__init__(f"the condition {brief(watch.formula, 60)}")
        # The half-updated tree may depend on any table, and cannot be put back as it was. So the
        # snapshot is fixed from the start, and the job is never restarted.
        self.snapshot, self.restarts = Snapshot(is_fixed=True), 0
        self.watch = watch
        self.tasks: list[Callable[[], None]] = []
        self.is_open = True
        """Whether it still takes tasks, as it does until the round that began it is applied."""
        self.changes: dict[tuple[Table, Belief], None] = {}
        self.signals: dict[Hashable, None] = {}
        self._run, self._finish = run, finish

    def run(self) -> None:
        self._run(self)

    def finish(self) -> None:
        self._finish(self)

    def note(self, table: Table, belief: Belief) -> None:
        self.changes[table, belief] = None


class Watcher:
    """All the watched conditions over one belief base."""

    def __init__(self, solver: Solver, report: Callable[[Watch, Failure], None]) -> None:
        self._solver = solver
        self._trees = ProofTrees(solver, report, self._unread, self._grow_requested)
        self.rewrites = self._trees.rewrites
        self._signals: list[Hashable] = []
        solver.base.on_new_table = partial(self.signal, solver.base)
        self._background = solver.background
        self.pending = (solver.base.changed, self._signals, self._trees.touched)
        """What ``settle`` has yet to see. Each is emptied in place, never replaced."""
        self._updates: dict[Watch, Update] = {}
        self.tallies = Tallies(
            solver, self._trees, lambda: len(solver.base.changed) + len(self._signals)
        )
        self._unread_listeners: list[Callable[[Hashable], None]] = [self.tallies.note_unread]

    def when_unread(self, listener: Callable[[Hashable], None]) -> None:
        """Call this whenever the last condition that read a signal stops reading it."""
        self._unread_listeners.append(listener)

    def _unread(self, signal: Hashable) -> None:
        for listener in self._unread_listeners:
            listener(signal)

    @property
    def unsettled(self) -> bool:
        """Whether ``settle`` has anything to do."""
        return any(self.pending)

    @property
    def is_behind(self) -> bool:
        """Whether some watch has yet to finish a slow update."""
        return bool(self._updates)

    def watch(
        self,
        formula: Term,
        notify: Callable[[list[Term], list[Term]], None],
        template: Term = TRUE,
        quietly: bool = False,
        may_lag: bool = False,
        is_standing: bool = False,
    ) -> Watch:
        """Start to watch. ``settle`` calls ``notify`` with the answers gained and lost.

        The answers of the moment are in ``proofs`` at once, and count as gained unless ``quietly``.
        With ``may_lag``, those of a slow condition come only with its notice. Until then, one that
        is watched ``quietly`` is taken to hold. A formula that ``is_standing``, as a
        declaration's is, will be watched for long enough that it pays to compile it.
        """
        fresh: dict[Var, Term] = {}
        if not (is_constant(formula) and template is TRUE):
            formula, template = rename(formula, fresh), rename(template, fresh)
        watch = Watch(formula, template, notify)
        if is_standing:
            watch.compile()
        if may_lag:
            self._run(watch, partial(self._trees.build, watch))
        else:
            self._background.forbid()
            self._trees.run_tasks(watch, [partial(self._trees.build, watch)])
        if quietly and watch.job:
            # Taken to hold for now, so that the first notice comes only if it does not.
            watch.before, watch.proofs = {watch.template: True}, {watch.template: 1}
        elif quietly:
            watch.before.clear()
        return watch

    def cancel(self, watch: Watch) -> None:
        """Stop watching, with no further notice."""
        if watch.job:
            self._background.cancel(watch.job)
            del self._updates[watch]
            watch.job, watch.proofs = None, watch.counts
        self._trees.clear(watch)
        watch.before.clear()
        self._trees.touched.pop(watch, None)

    def is_read(self, signal: Hashable) -> bool:
        """Whether any condition depends on this signal."""
        return signal in self._trees.readers or bool(self._updates)

    def signal(self, signal: Hashable) -> None:
        """Something other than a belief has changed, which conditions may have read."""
        if signal in self._trees.readers:
            self._signals.append(signal)
        if self._updates:
            for update in self._updates.values():
                update.signals[signal] = None

    def settle(self) -> None:
        """Bring every watch up to date, and only then tell each what it gained and lost."""
        changed, signals, touched = self.pending
        rounds = MAX_ROUNDS
        while rounds and (changed or signals or touched):
            rounds -= 1
            if changed or signals:
                changes, given = dict.fromkeys(changed), signals[:]
                del changed[:], signals[:]
                self._apply(changes, given)
            if touched:
                watches = list(touched)
                touched.clear()
                for watch in watches:
                    if watch.job is None:
                        _notify(watch)

    def _apply(
        self,
        changes: Iterable[tuple[Table, Belief]],
        signals: Iterable[Hashable],
        only: Watch | None = None,
    ) -> None:
        """Update the trees, or that of ``only`` one watch. No watch is notified."""
        trees = self._trees
        lookups: list[tuple[Node, Belief, bool]] = []
        stale: dict[Node, None] = {}
        for table, belief in changes:
            for node in trees.readers.of(table, belief):
                if node.table is None:
                    stale[node] = None
                else:
                    lookups.append((node, belief, belief in table.rows))
        for signal in signals:
            stale.update(trees.readers.get(signal, {}))
        if only:
            lookups = [change for change in lookups if change[0].watch is only]
            stale = {node: None for node in stale if node.watch is only}
        for depth in range(MAX_DEPTH, -1, -1) if self.tallies.kept else (0,):
            for node, belief, is_believed in lookups:
                if node.watch.depth != depth:
                    continue
                if is_believed or node.watch.job:
                    self._run(node.watch, partial(trees.update_branch, node, belief))
                elif node.branches and belief in node.branches:  # Cutting needs no budget.
                    trees.cut(node.branches.pop(belief))
            for node in stale:
                if node.watch.depth == depth:
                    self._run(node.watch, partial(trees.evaluate, node))
            if trees.negations:
                self._decide_negations()
            if depth and trees.touched:
                self._refresh_tallies(depth, stale)
        if self.tallies.kept:
            self._grow_requested(may_lag=True)  # Those that a job has asked for.
            for tally in self.tallies.take_expired():
                self.cancel(tally)
        if self._updates:
            for update in self._updates.values():
                update.is_open = False

    def _decide_negations(self) -> None:
        while self._trees.negations:
            node, _ = self._trees.negations.popitem()
            self._run(node.watch, partial(self._trees.update_negation, node))

    def _refresh_tallies(self, depth: int, stale: dict[Node, None]) -> None:
        """Add the readers of the tallies that have changed to the stale nodes."""
        touched = self._trees.touched
        for tally in [w for w in touched if w.depth == depth and isinstance(w, Tally)]:
            del touched[tally]
            if tally.refresh():
                stale.update(self._trees.readers.get(tally, {}))
                for update in self._updates.values():
                    update.signals[tally] = None

    def _grow_requested(self, may_lag: bool) -> None:
        """Grow the new tallies, perhaps between two tasks of another tree, which is set aside."""
        trees, background = self._trees, self._background
        requested, trees.requested = trees.requested, []
        for tally in requested:
            assert isinstance(tally, Tally)
            aside = trees.work, trees.negations, background.left, background.undo
            trees.work, trees.negations, background.undo = [], {}, None
            tally.may_lag = may_lag
            self._run(tally, partial(trees.build, tally))
            self._decide_negations()
            tally.may_lag = True
            trees.work, trees.negations, background.left, background.undo = aside
            trees.touched.pop(tally, None)
            self.tallies.note_grown(tally)
            if tally.job:
                self._updates[tally].is_open = False

    def _run(self, watch: Watch, task: Callable[[], None]) -> None:
        """Do a task on one watch, and all that follows from it, here or in the background."""
        if watch.job:
            if (update := self._updates[watch]).is_open:
                update.tasks.append(task)
            return
        background = self._background
        background.try_briefly() if watch.may_lag else background.forbid()
        try:
            self._trees.run_tasks(watch, [task])
        except Overdue:
            background.roll_back()
            self._defer(watch)
        background.end()

    def _defer(self, watch: Watch) -> None:
        update = watch.job = Update(watch, self._run_update, self._finish_update)
        update.tasks = self._trees.work[::-1]
        self._trees.work.clear()
        self._updates[watch] = update
        # The counts are half updated, so show the answers as they were at the last notice.
        held = watch.before
        watch.proofs = {a: 1 for a in (*watch.counts, *held) if held.get(a, True)}
        self._background.start(update)
        if watch.depth:
            self._trees.touched[watch] = None  # Its readers must stop relying on it.

    def _run_update(self, update: Update) -> None:
        self._trees.work, self._trees.negations = [], {}
        self._background.allow()
        self._trees.run_tasks(update.watch, update.tasks[::-1])
        while self._trees.negations:
            node, _ = self._trees.negations.popitem()
            self._trees.run_tasks(update.watch, [partial(self._trees.update_negation, node)])

    def _finish_update(self, update: Update) -> None:
        watch = update.watch
        del self._updates[watch]
        watch.job, watch.proofs = None, watch.counts
        if watch.depth:
            self._trees.touched[watch] = None  # It is refreshed once it has caught up.
        else:
            _notify(watch)
        background = self._background
        patience = background.patience
        # If changes come faster than a job ends, each job would start another and plans would
        # never go on. So after a short job, try five times as long to catch up at once.
        background.patience *= 1 if update.turns > BRIEF_TURNS else 5
        try:
            self._apply(update.changes, update.signals, watch)
        finally:
            background.patience = patience
        self.settle()


def _notify(watch: Watch) -> None:
    before, watch.before = watch.before, {}
    gained: list[Term] = []
    lost: list[Term] = []
    for answer, held in before.items():
        if held != (answer in watch.counts):
            (lost if held else gained).append(answer)
    if gained or lost:
        watch.notify(gained, lost)

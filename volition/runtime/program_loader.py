"""Bringing an agent into line with its plan files, at the start and on each reload."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable
from math import inf
from typing import Final

from volition.beliefs.background import PATIENCE
from volition.beliefs.base import Belief
from volition.beliefs.solver import Solver
from volition.plans.compiler import with_source
from volition.plans.library import Library, Plan
from volition.plans.modules import without
from volition.plans.namespaces import moved
from volition.plans.program import INCLUDED, Program
from volition.runtime import removed_functions
from volition.runtime.beliefs.devices import Devices
from volition.runtime.beliefs.history import History
from volition.runtime.beliefs.materialised import MaterialisedFormulas
from volition.runtime.beliefs.revision import Revision, new_belief
from volition.runtime.context import Context
from volition.runtime.events import Args, Cause, Events
from volition.runtime.goals.desires import Desires
from volition.runtime.goals.pursuit import GoalPursuit
from volition.runtime.inputs import Reload
from volition.runtime.intentions.retired_plans import RetiredPlans
from volition.runtime.intentions.scheduler import Scheduler
from volition.runtime.state import decoded
from volition.runtime.stored_plans import StoredPlans
from volition.terms.codec import Encoder, dumps
from volition.terms.errors import Failure
from volition.terms.model import BDI, Functor, Struct
from volition.terms.printer import brief, show
from volition.terms.syntax import RULE
from volition.terms.unification import rename

FROM_FILES: Final = Cause("the plan files were loaded")


class ProgramLoader:
    """Compares the files with those last loaded, so that each change takes effect once."""

    def __init__(
        self,
        context: Context,
        solver: Solver,
        library: Library,
        events: Events,
        revision: Revision,
        devices: Devices,
        history: History,
        materialised: MaterialisedFormulas,
        stored_plans: StoredPlans,
        scheduler: Scheduler,
        retired: RetiredPlans,
        desires: Desires,
        goals: GoalPursuit,
    ) -> None:
        self._context = context
        self._solver = solver
        self._library = library
        self._events = events
        self._revision = revision
        self._devices = devices
        self._history = history
        self._materialised = materialised
        self._stored_plans = stored_plans
        self._scheduler = scheduler
        self._retired = retired
        self._desires = desires
        self._goals = goals
        self.beliefs: list[Struct] = []
        """The facts and rules of the files last loaded."""
        self.goals: list[Struct] = []
        self.added: dict[Plan, bool] = {}
        """Plans that the agent has added, each with whether it went before the others."""
        self.removed: set[str] = set()
        """The hashes of the files' plans that the agent has removed."""
        self.program = Program()
        """The files last loaded, with their disabled modules too."""
        self._listeners: list[Callable[[], None]] = []
        self._saved_version = 0
        self._sweep_at = -1
        context.state.before_commit(self._write_library)
        context.on_input(Reload, self.reload)

    def when_plans_change(self, listener: Callable[[], None]) -> None:
        """Call this after each change to the library."""
        self._listeners.append(listener)

    def reload(self, reload: Reload) -> None:
        """Apply what has changed in the files, or in which modules are disabled."""
        self.load_plans(reload.program)
        if reload.world is not None:
            self._context.change_world(reload.world)
        self.load_beliefs(reload.program)
        if reload.is_copy:
            self._events.withdraw([event for event in self._events if event.cause is FROM_FILES])
        self._desires.follow_files()

    def restore(self, program: Program, runtime_plans: Iterable[Plan]) -> list[Plan]:
        """Fill the library, and recall what the files held. Returns the plans now gone."""
        meta, stored = self._context.state.meta, self._stored_plans
        row = json.loads(meta.get("library", '{"plans":[],"added":[],"removed":[]}'))
        self.removed = set(row["removed"])
        self.added = {stored.restore(hash): first for hash, first in row["added"]}
        self.load_plans(program)
        stored.restore_records((*self._library.ranks, *runtime_plans))
        if "files" in meta:
            files, terms = decoded(meta["files"])
            self.beliefs = [terms.literal(data) for data in files["beliefs"]]
            self.goals = [terms.literal(data) for data in files["goals"]]
        last_run = (stored.restore(hash) for hash, *_ in row["plans"])
        return [plan for plan in last_run if plan not in self._library.ranks]

    def _write_library(self) -> None:
        state, library, stored = self._context.state, self._library, self._stored_plans
        if not state.durable:
            return
        if library.version != self._saved_version:
            self._saved_version = library.version
            row = {
                "plans": [[stored.store(plan), *plan.where] for plan in library.plans],
                "added": [[plan.hash, first] for plan, first in self.added.items()],
                "removed": sorted(self.removed),
                "functions": removed_functions.signatures(self._solver.builtins),
            }
            state.put_meta("library", dumps(row))
        if len(stored) > self._sweep_at:
            intentions = self._scheduler.intentions.values()
            frames = [frame for intention in intentions for frame in intention.frames()]
            retired = (plan for f in frames if f.attachments for plan in f.attachments.retired)
            stored.keep_only((*library.ranks, *(frame.plan for frame in frames), *retired))
            self._sweep_at = 2 * len(stored) + len(intentions) + 100

    def load_plans(self, program: Program) -> None:
        """Replace the library. A plan that has not changed keeps its record."""
        self.program = self._context.program = program
        self._library.modules.clear()
        self._library.modules.update(program.modules)
        old = {plan.hash: plan for plan in self._library.ranks if plan.origin == "library"}
        plans = [
            Plan(c.term, self._solver, (c.place.source.name, c.place.line), place_of=program.place)
            for c in without(program, self._events.disabled).clauses
            if c.kind == "plan"
        ]
        for index, plan in enumerate(plans) if old else ():
            if same := old.pop(plan.hash, None):
                same.relocate(plan)
                plans[index] = same
        self._retired.retire(old.values())
        if self.removed:
            self.removed &= {plan.hash for plan in plans}
            plans = [plan for plan in plans if plan.hash not in self.removed]
        last = [plan for plan, first in self.added.items() if not first]
        self._library.change(plans + last, remove=list(self._library.ranks))
        self._library.change([plan for plan, first in self.added.items() if first], first=True)
        self._plans_changed()

    def add_plan(self, term: Struct, first: bool = False, origin: str = "added") -> Plan:
        """Add a plan to the library. Adding one that the agent added before changes nothing."""
        copy = rename(term)
        assert type(copy) is Struct
        plan = self._stored_plans.make(copy, (origin, 1), origin)
        head = plan.head
        if type(head) is Struct and head.functor.is_predicate:
            relevant = self._library[plan.op][head.functor].plans
            if twin := next((p for p in relevant if p in self.added and p.hash == plan.hash), None):
                return twin
        self.added[plan] = first
        self._library.change([plan], first=first)
        self._plans_changed()
        return plan

    def include(self, name: str, namespace: str) -> None:
        """Add the beliefs, plans and goals of a file that a step includes."""
        if name not in self.program.includes:
            raise Failure("ia_failed", f'no plan file says .include("{name[:100]}")')
        for clause in self.program.includes[name].clauses:
            term = moved(clause.term, INCLUDED, namespace)
            assert type(term) is Struct
            if clause.kind == "plan":
                self.add_plan(term)
            elif clause.kind == "goal":
                self._post(term)
            else:
                self._revision.believe(term, FROM_FILES, first=False)

    def remove_plans(self, plans: list[Plan]) -> None:
        """Take plans out of the library. Those of the files stay out until they are edited."""
        for plan in plans:
            if self.added.pop(plan, None) is None:
                self.removed.add(plan.hash)
        self._library.change(remove=plans)
        self._plans_changed()

    def _plans_changed(self) -> None:
        self._events.follow_plans()
        # A first try is wasted on a long query, which is worth it only if someone may be waiting.
        is_awaited = self._library.has_reflexes or self._context.world.has_broker
        self._solver.background.patience = PATIENCE if is_awaited else inf
        for listener in self._listeners:
            listener()

    def load_beliefs(self, program: Program) -> None:
        """Apply what has changed among the facts, rules and initial goals."""
        program = without(program, self._events.disabled)
        beliefs = [c.term for c in program.clauses if c.kind in ("belief", "rule")]
        goals = [c.term for c in program.clauses if c.kind == "goal"]
        state, out = self._context.state, Encoder()
        files = state.durable and out.text({"beliefs": out.all(beliefs), "goals": out.all(goals)})
        if files != state.meta.get("files"):  # Usually a restart finds them as they were.
            self._revise(self.beliefs, beliefs)
            self._post_new(self.goals, goals)
        if files:
            state.put_meta("files", files)
        self.beliefs, self.goals, self._sweep_at = beliefs, goals, -1
        terms = beliefs + [plan.term for plan in self._library.ranks]
        self._history.follow_files(terms)
        self._materialised.follow_files(terms)
        self._goals.follow_files()

    def _post_new(self, old: list[Struct], new: list[Struct]) -> None:
        done = Counter(map(show, old))
        for goal in new:
            done[text := show(goal)] -= 1
            if done[text] < 0:
                self._post(goal)

    def _revise(self, old: list[Struct], new: list[Struct]) -> None:
        before, after = _by_functor(old), _by_functor(new) if old else {}
        keep: set[str] = set()
        for functor, was in before.items():
            now = after.get(functor, {})
            # Rules are tried in order, so a change among them puts them all in again.
            ordered = list(was) != list(now) and any(map(_follows_files, now.values()))
            for text, term in was.items():
                if text not in now or (ordered and _follows_files(term)):
                    self._remove(term)
                else:
                    keep.add(text)
        added = [self._add(term) for term in new if not keep or show(term) not in keep]
        for belief, annots in filter(None, reversed(added)):  # Last first, as in Jason.
            self._revision.post("+", belief, annots, FROM_FILES)

    def _belief(self, term: Struct) -> Belief:
        belief = new_belief(term)
        if not belief.is_ground_fact and term.functor is not RULE and belief.functor.ns != BDI:
            try:
                return new_belief(self._solver.literal(term))
            except Failure:
                return belief
        return belief

    def _add(self, term: Struct) -> tuple[Belief, Args] | None:
        """Add a fact or rule. Returns the fact and its new annotations, if it needs an event."""
        try:
            belief = self._belief(term)
            table = self._solver.base.table(belief.functor)
            if belief.functor.ns == BDI:
                self._revision.add(table, belief, first=False)
            elif not self._devices.supersedes(belief):
                new = self._revision.add(table, belief, first=False)
                return None if new is None or belief.body is not None else (belief, new)
        except Failure as failure:
            self._context.log(
                "error", "a belief was left out", belief=brief(term), cause=failure.message
            )
        return None

    def _remove(self, term: Struct) -> None:
        revision = self._revision
        belief = self._belief(term)
        table = self._solver.base.table(belief.functor)
        if twin := revision.twin(table, belief):
            if _follows_files(term):
                revision.delete(table, twin)
            elif any(annot in twin.annots for annot in belief.annots):
                revision.retract(table, twin, belief.annots)
                revision.post("-", twin, belief.annots, FROM_FILES)

    def _post(self, term: Struct) -> None:
        try:
            goal = rename(self._solver.literal(term))
            assert type(goal) is Struct
            self._events.post("+!", goal.functor, goal.args, with_source(goal.annots), FROM_FILES)
        except Failure as failure:
            self._context.log(
                "error", "a goal was left out", goal=brief(term), cause=failure.message
            )


def _head(term: Struct) -> Struct:
    head = term.args[0] if term.functor is RULE else term
    assert type(head) is Struct
    return head


def _follows_files(term: Struct) -> bool:
    """Whether a clause is a rule or a declaration, as against a fact that the agent may change."""
    return term.functor is RULE or term.functor.ns == BDI or not Belief.of(term).is_ground_fact


def _by_functor(terms: list[Struct]) -> dict[Functor, dict[str, Struct]]:
    grouped: dict[Functor, dict[str, Struct]] = {}
    for term in terms:
        grouped.setdefault(_head(term).functor, {})[show(term)] = term
    return grouped

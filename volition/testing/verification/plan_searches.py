"""Remembering what the agent's own planner found, for when the same problem comes again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Final, TypeAlias

from volition.agent.definition import Definition
from volition.beliefs.base import Table
from volition.mind import Mind
from volition.planning.preparation import Candidate, Prepared
from volition.plans import bdi
from volition.plans.program import Program
from volition.plans.vocabulary import action_name
from volition.runtime.effects import RequestPlan
from volition.runtime.inputs import CallResult
from volition.terms.model import Functor, Struct, Term
from volition.terms.traversal import structures
from volition.terms.unification import rename
from volition.testing.scripts import Scripts

MAX_SEARCHES: Final = 2000
_TIMED: Final = (".age", ".time", ".date", "system.time", ".intend", ".desire")
_DECLARED: Final = (*bdi.ACTION_MODEL, *bdi.GUARDS, bdi.ACHIEVED, bdi.IMPOSSIBLE)
Names: TypeAlias = tuple[str, ...]
Clauses: TypeAlias = tuple[Struct, ...]


class PlanSearches:
    """One agent's, in all its lives. A search costs as much as twenty transitions, and preparing
    the plan that it finds as much as three."""

    def __init__(self, definition: Definition, program: Program) -> None:
        self._vocabulary = definition.world.vocabulary
        self._clauses = [
            (clause.term.args[0] if clause.kind == "rule" else clause.term, clause.term)
            for clause in program.clauses
            if clause.kind in ("rule", "belief")
        ]
        self._unread: dict[object, set[Functor] | None] = {}
        self.results: dict[object, CallResult] = {}
        self._prepared: dict[object, Prepared] = {}

    def key(self, think: RequestPlan, core: Mind) -> object:
        """All that a search depends on. None if that includes time, chance or intentions."""
        learned = tuple(chain.from_iterable(think.learned))
        if (unread := self._unread_in(core, think.goal, think.allowed, learned)) is None:
            return None
        tables = [table for table in _own_tables(core) if table.functor not in unread]
        facts = frozenset((table.functor, args) for table in tables for args in table.facts)
        return (think.goal, think.allowed, think.avoid, think.failed, think.learned, facts)

    def prepare(
        self, core: Mind, really: Callable[[Candidate], Prepared], candidate: Candidate
    ) -> Prepared:
        """What ``really`` gives. Unlike a search, that depends on the order of the facts, and its
        fingerprint on all of them but the measurements that no rule reads."""
        unread = self._unread_in(core, candidate.goal, candidate.allowed, candidate.learned)
        if unread is None or self._has_subgoals(candidate.allowed):
            return really(candidate)
        facts = [
            (row.functor, _unmeasured(row.args) if row.functor in unread else row.args, row.annots)
            if row.is_ground_fact
            else row.order
            for table in _own_tables(core)
            for row in table.rows
        ]
        if (prepared := self._prepared.get(key := (candidate, *facts))) is None:
            if len(self._prepared) >= MAX_SEARCHES:
                self._prepared.clear()
            prepared = self._prepared[key] = really(candidate)
        return prepared

    def _has_subgoals(self, allowed: Names) -> bool:
        return not self._vocabulary.signatures.keys() >= set(allowed)

    def _unread_in(
        self, core: Mind, goal: Struct, allowed: Names, learned: Clauses
    ) -> set[Functor] | None:
        """None also if the agent has a rule that is not from its files, which may read anything."""
        rows = (row for table in _own_tables(core) if table.rule_count for row in table.rows)
        if not all(row.is_ground_fact or 0 < row.order <= len(self._clauses) for row in rows):
            return None
        if (kind := (goal.functor, allowed, learned)) not in self._unread:
            self._unread[kind] = self._unread_by(goal, allowed, learned)
        return self._unread[kind]

    def _unread_by(self, goal: Struct, allowed: Names, learned: Clauses) -> set[Functor] | None:
        """The percepts that no rule about this goal or its steps reads."""
        # A step that is a goal brings in its plans, and so any rule.
        has_subgoals = self._has_subgoals(allowed)
        subjects = {*allowed, action_name(goal.functor)}

        def is_relevant(head: Term) -> bool:
            if type(head) is not Struct or head.functor not in _DECLARED:
                return False
            about = head.args[0]
            return has_subgoals or type(about) is not Struct or _name(about) in subjects

        read: set[Functor] = set()
        terms = [term for head, term in self._clauses if is_relevant(head)]
        terms += [goal, *learned]
        while more := {p.functor for t in terms for p in structures(t, constants=True)} - read:
            read |= more
            more.difference_update(_DECLARED)
            terms = [t for head, t in self._clauses if getattr(head, "functor", None) in more]
        is_pure = self._vocabulary.builtins.is_pure
        if any(f in bdi.COMPUTED or f.name in _TIMED or not is_pure(f.name) for f in read):
            return None
        sensed = {percept.pattern.functor for percept in self._vocabulary.percepts}
        return set() if has_subgoals else sensed - read


def _own_tables(core: Mind) -> list[Table]:
    return [t for functor, t in core.base.tables.items() if t.rows and functor.ns[0] != "#"]


def _unmeasured(args: tuple[Term, ...]) -> tuple[Term, ...]:
    return tuple(0 if isinstance(arg, (int, float)) else arg for arg in args)


def _name(term: Struct) -> str:
    return action_name(term.functor)


class RememberingScripts(Scripts):
    """Searches for, and prepares, only what ``searches`` lacks."""

    def __init__(self, definition: Definition, searches: PlanSearches) -> None:
        super().__init__(definition)
        self._searches = searches

    def attach(self, core: Mind) -> None:
        core.acquisition.prepare = partial(self._searches.prepare, core, core.acquisition.prepare)

    def think(self, think: RequestPlan, core: Mind) -> tuple[float, CallResult]:
        key, results = self._searches.key(think, core), self._searches.results
        if key is None:
            return super().think(think, core)
        if key not in results:
            if len(results) >= MAX_SEARCHES:
                results.clear()
            results[key] = super().think(think, core)[1]
        result = results[key]
        return 0, replace(result, call=think.id, value=result.value and rename(result.value))

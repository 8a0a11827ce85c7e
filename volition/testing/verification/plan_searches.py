"""Remembering what the agent's own planner found, for when the same problem comes again."""

from dataclasses import replace
from itertools import chain
from typing import Final

from volition.agent.definition import Definition
from volition.mind import Mind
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


class PlanSearches:
    """One agent's, in all its lives. A search costs as much as twenty transitions."""

    def __init__(self, definition: Definition, program: Program) -> None:
        self._vocabulary = definition.world.vocabulary
        self._clauses = [
            (clause.term.args[0] if clause.kind == "rule" else clause.term, clause.term)
            for clause in program.clauses
            if clause.kind in ("rule", "belief")
        ]
        self._unread: dict[object, set[Functor] | None] = {}
        self.results: dict[object, CallResult] = {}

    def key(self, think: RequestPlan, core: Mind) -> object:
        """All that a search depends on. None if that includes the time, the past or intentions."""
        kind = (think.goal.functor, think.allowed, think.learned)
        if kind not in self._unread:
            self._unread[kind] = self._unread_by(think)
        if (unread := self._unread[kind]) is None:
            return None
        tables = [t for f, t in core.base.tables.items() if f.ns[0] != "#" and f not in unread]
        facts = frozenset((table.functor, args) for table in tables for args in table.facts)
        return (think.goal, think.allowed, think.avoid, think.failed, think.learned, facts)

    def _unread_by(self, think: RequestPlan) -> set[Functor] | None:
        """The percepts that no rule about this goal or its steps reads."""
        # A step that is a goal brings in its plans, and so any rule.
        has_subgoals = not self._vocabulary.signatures.keys() >= set(think.allowed)
        subjects = {*think.allowed, action_name(think.goal.functor)}

        def is_relevant(head: Term) -> bool:
            if type(head) is not Struct or head.functor not in _DECLARED:
                return False
            about = head.args[0]
            return has_subgoals or type(about) is not Struct or _name(about) in subjects

        read: set[Functor] = set()
        terms = [term for head, term in self._clauses if is_relevant(head)]
        terms += [think.goal, *chain.from_iterable(think.learned)]
        while more := {p.functor for t in terms for p in structures(t, constants=True)} - read:
            read |= more
            more.difference_update(_DECLARED)
            terms = [t for head, t in self._clauses if getattr(head, "functor", None) in more]
        if any(f in bdi.COMPUTED or f.name in _TIMED for f in read):
            return None
        sensed = {percept.pattern.functor for percept in self._vocabulary.percepts}
        return set() if has_subgoals else sensed - read


def _name(term: Struct) -> str:
    return action_name(term.functor)


class RememberingScripts(Scripts):
    """Searches only for what ``searches`` lacks."""

    def __init__(self, definition: Definition, searches: PlanSearches) -> None:
        super().__init__(definition)
        self._searches = searches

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

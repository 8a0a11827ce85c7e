"""From the steps that a planner gives to a plan that can run, and knows what it will teach.

Preparing changes nothing, and depends only on a ``Candidate`` and the agent's beliefs and plans.
``volition verify`` relies on that to do it once for all the stories that share those.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from typing import Final

from volition.beliefs.solver import Solver
from volition.planning import execution_monitor, lessons
from volition.planning.learned_plans import SEARCH
from volition.planning.repertoire import Repertoire
from volition.planning.simulation import NOW, Simulation
from volition.planning.verifier import CheckedPlan, Rejected, Verifier
from volition.plans.library import Library, plan_hash
from volition.runtime.context import Context
from volition.terms.model import Struct, Term, struct

VERIFY_PACES: Final = 10_000
"""The work that the cycle may spend on a new plan, in units of 16 steps of a query."""


@dataclass(frozen=True)
class Candidate:
    """Steps that have yet to be checked."""

    goal: Struct
    allowed: tuple[str, ...]
    steps: tuple[Term, ...]
    by: str
    learned: tuple[Struct, ...]
    """The learned action model, whose effects a plan that search found waits for."""
    settle: float
    may_teach: bool


@dataclass(frozen=True)
class Prepared:
    """Steps that have passed."""

    checked: CheckedPlan
    fingerprint: str
    term: Struct
    """The plan that runs."""
    hash: str

    @classmethod
    def of(
        cls, goal: Struct, checked: CheckedPlan, fingerprint: str, settle: float, *notes: Struct
    ) -> Prepared:
        """The notes go on the plan's label, for when it ends."""
        label = struct("improvised", annots=(*notes, struct("fingerprint", fingerprint)))
        term = execution_monitor.monitored(goal, checked, settle, label)
        return cls(checked, fingerprint, term, plan_hash(term))


class Preparation:
    """Judges steps against the beliefs of the moment."""

    def __init__(self, context: Context, solver: Solver, library: Library) -> None:
        self._context = context
        self._solver = solver
        self._library = library

    def repertoire(self, names: Iterable[str]) -> Repertoire:
        """The actions, tools and goals with these names."""
        return Repertoire.of(names, self._context.world, self._solver.base, self._library)

    def verifier(
        self, goal: Struct, allowed: Iterable[str], paces: int, may_wait: bool = False
    ) -> Verifier:
        """One that rejects whatever it is checking once it has done so much work."""
        spent = count()

        def pace() -> None:
            if next(spent) > paces:
                raise Rejected("the plan takes too long to check")

        simulation = Simulation(self._solver, self._context.world.vocabulary, pace)
        simulation.waiting.allowed = may_wait
        return Verifier(simulation, self.repertoire(allowed), goal)

    def prepare(self, candidate: Candidate) -> Prepared:
        """Raises ``Failure`` unless the steps are well formed, allowed, and reach the goal."""
        goal, allowed, by = candidate.goal, candidate.allowed, candidate.by
        verifier = self.verifier(goal, allowed, VERIFY_PACES, may_wait=True)
        seen = verifier.simulation.seen = []
        checked = verifier.verify(candidate.steps)
        verifier.simulation.seen = None
        own = [each.step for each in checked.steps]
        fingerprint = verifier.fingerprint(own)
        if by == SEARCH:
            checked = _with_learned_effects(verifier.simulation, checked, candidate.learned)
        lesson: tuple[Struct, ...] = ()
        if candidate.may_teach and by == SEARCH:
            lesson = lessons.of_search(verifier, checked, seen)
        elif candidate.may_teach:
            verifier = self.verifier(goal, allowed, VERIFY_PACES, may_wait=True)
            lesson = lessons.of_proposal(verifier, own, by)
        return Prepared.of(goal, checked, fingerprint, candidate.settle, *lesson)


def _with_learned_effects(
    declared: Simulation, plan: CheckedPlan, learned: Iterable[Struct]
) -> CheckedPlan:
    """Learned effects are waited for. They have had no say in whether the plan may run."""
    if all(declared.has_effects(checked.step) for checked in plan.steps):
        return plan
    simulation, state, steps = declared.with_learned(learned), NOW, []
    for checked in plan.steps:
        effects = simulation.effects(state, checked.step)
        steps.append(replace(checked, effects=effects))
        state = simulation.after(state, effects)
    return replace(plan, steps=steps)

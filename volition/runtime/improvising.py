"""Plans made on the spot, for a goal declared with ``improvise`` that has no option left."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from volition.plans.library import Plan
from volition.plans.vocabulary import action_name
from volition.runtime.desires import Goal
from volition.runtime.effects import Think
from volition.runtime.inputs import Returned
from volition.runtime.intention import Ending, Frame, Intention, Wait
from volition.terms.errors import Failure
from volition.terms.model import NIL, TRUE, Struct, Term, is_plain, split_list
from volition.terms.printing import brief, show
from volition.terms.syntax import form

if TYPE_CHECKING:
    from volition.runtime.core import Core

MAX_REQUESTS: Final = 3
ASKED: Final = "asked"
"""Stands in a goal's ``tried`` for each request to the planner."""


class Improvising:
    """Asks for a plan, checks what comes back, and runs it as the goal's next option."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def request(self, it: Intention, goal: Goal) -> bool:
        """Ask for a plan, if the goal allows it. Returns whether there is one more thing to try."""
        core, declared = self._core, goal.declared
        if (
            not (declared.improvise and declared.has_test)
            or goal.tried.count(ASKED) >= MAX_REQUESTS
        ):
            return False
        goal.tried.append(ASKED)
        core.desires.unsaved[goal.name] = goal
        wait = Wait("think", ids={core.next_id(): None})
        core.waits.begin(it, wait)
        self.resume(it, wait)
        return True

    def resume(self, it: Intention, wait: Wait) -> None:
        """Send a request, for the first time or again after a restart."""
        goal = self._core.goals.pursued[it]
        think = Think(wait.id, goal.term, goal.declared.improvise, tuple(goal.setbacks))
        self._core.effects.append(think)

    def returned(self, returned: Returned) -> None:
        """Take the planner's answer. One for a goal that has ended is discarded."""
        core = self._core
        it = core.waits.outside.get(returned.call)
        if it is None:
            return
        goal, root = core.goals.pursued[it], it.frame
        assert root is not None
        core.waits.end(it)
        try:
            if returned.failure:
                goal.tried += [ASKED] * MAX_REQUESTS
                raise returned.failure
            plan = self._plan(goal, split_list(returned.value or NIL)[0])
        except Failure as failure:
            core.goals.set_back(goal, f"{failure.error}: {failure.message}")
            return
        core.log("info", "plan improvised", goal=goal.name, plan=show(plan.term))
        frame = core.runtime_frame(plan, root.relevant, root.args, root.annots, (), root)
        core.goals.try_option(goal, frame)

    def _plan(self, goal: Goal, steps: list[Term]) -> Plan:
        signatures = self._core.world.vocabulary.signatures
        for step in steps:
            name = action_name(step.functor) if type(step) is Struct and is_plain(step) else ""
            if name not in goal.declared.improvise or name not in signatures:
                raise Failure("bad_plan", f"{brief(step)} is not one of the listed actions")
        term = form("<-", NIL, form("+!", goal.term), TRUE, form(";", *steps))
        return Plan(term, self._core.solver, ("improvised", 1), "improvised")

    def ended(self, goal: Goal, frame: Frame, ending: Ending) -> None:
        """An option for a goal has ended."""

"""Plans made on the spot, for a goal declared with ``improvise`` that has no option left.

A learned plan is tried first. Failing that the planner is asked, outside the cycle. Either way the
steps are verified against the beliefs of this moment, and run as one more option of the goal.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Final

from volition.beliefs.solver import Solver
from volition.planning import attempts, execution_monitor, lessons
from volition.planning.attempts import (
    ASKED,
    AVOID,
    FAILED,
    MISSED,
    RECALLED,
    RESULT,
    SURPRISED,
    noted,
)
from volition.planning.learned_plans import SEARCH, LearnedPlan, LearnedPlans, parts, steps_of
from volition.planning.learning.clauses import Trust
from volition.planning.learning.learner import Learner
from volition.planning.preparation import Candidate, Preparation, Prepared
from volition.planning.simulation import NOW, Simulation
from volition.planning.verifier import CheckedPlan, Rejected, Verifier
from volition.plans.library import Library, Plan
from volition.runtime.actions.approvals import Approvals
from volition.runtime.context import Context
from volition.runtime.effects import Cancel, RequestPlan
from volition.runtime.goals.desires import Desires, Goal
from volition.runtime.goals.pursuit import GoalPursuit
from volition.runtime.goals.rules import Signal
from volition.runtime.inputs import CallResult, Forget
from volition.runtime.intentions.intention import Ending, Frame, Intention, Wait
from volition.runtime.intentions.waits import AnswerWait, Waits
from volition.terms.errors import Failure
from volition.terms.model import NIL, Struct, Term, annotation, split_list, struct
from volition.terms.printer import brief, plain_text, show
from volition.terms.unification import rename

RECALL_PACES: Final = 1_000
"""The work that the cycle may spend on learned plans, in units of 16 steps of a query."""
NAMED_ERRORS: Final = ("budget_exceeded", "out_of_credit", "limit_exceeded")
"""The goal is given up with these errors as they are. Any other means ``no_option``."""


@dataclass(slots=True, eq=False, kw_only=True)
class PlannerWait(AnswerWait):
    """For the planner's answer to the request ``id``."""

    kind: ClassVar = "think"
    context: Context
    send_request: Callable[[Intention, Wait], None]

    def abandon(self, intention: Intention) -> None:
        self.context.effects.append(Cancel(self.id))

    def resume(self, intention: Intention) -> None:
        self.send_request(intention, self)


class PlanAcquisition:
    """Recalls or asks for a plan, verifies it, runs it, and learns from how it went."""

    def __init__(
        self,
        context: Context,
        solver: Solver,
        library: Library,
        waits: Waits,
        approvals: Approvals,
        desires: Desires,
        goals: GoalPursuit,
        learner: Learner,
        episodes_about: Callable[[Struct], tuple[str, ...]],
    ) -> None:
        self._context = context
        self._solver = solver
        preparation = Preparation(context, solver, library)
        self.repertoire, self._verifier = preparation.repertoire, preparation.verifier
        self.prepare: Callable[[Candidate], Prepared] = preparation.prepare
        """``volition verify`` replaces it with one that remembers."""
        self._waits = waits
        self._approvals = approvals
        self._desires = desires
        self._goals = goals
        self._learner = learner
        self.learned_plans = LearnedPlans(context.state)
        self._episodes_about = episodes_about
        self._latest: Plan | None = None
        self._askers: dict[int, Intention] = {}
        self._for_planner = waits.kind(
            PlannerWait, askers=self._askers, context=context, send_request=self._send_request
        )
        approvals.on_answer("plan", self._answered)
        context.on_input(CallResult, self._returned)
        context.on_input(Forget, self._forget)

    def next_option(self, intention: Intention, goal: Goal) -> bool:
        """Find one more option for a goal, if it allows that. Returns whether there may be one."""
        declared = goal.declared
        if not (declared.improvise and declared.has_test):
            return False
        if self._recall(goal):
            return True
        if not attempts.may_ask(goal):
            return False
        wait = self._for_planner(ids={self._context.next_id(): None})
        self._waits.begin(intention, wait)
        self._desires.note_attempt(goal, ASKED)
        self._send_request(intention, wait)
        return True

    def _send_request(self, intention: Intention, wait: Wait) -> None:
        """Send a request, for the first time or again after a restart."""
        goal = self._goals.pursued[intention]
        allowed = goal.declared.improvise
        learned = (self._learner.clauses(allowed, trust) for trust in Trust)
        request = RequestPlan(
            wait.id,
            goal.term,
            allowed,
            setbacks=tuple(goal.setbacks),
            avoid=noted(goal, AVOID),
            precedents=self.learned_plans.precedents(goal.term),
            episodes=self._episodes_about(goal.term),
            failed=noted(goal, FAILED),
            results=noted(goal, RESULT),
            learned=tuple(filter(None, learned)),
        )
        self._context.effects.append(request)

    def _returned(self, returned: CallResult) -> None:
        """Take the planner's answer. One for a goal that has ended is discarded."""
        intention = self._askers.get(returned.call)
        if intention is None:
            return
        goal = self._goals.pursued[intention]
        self._waits.end(intention)
        if returned.failure:
            self._give_up(goal, returned.failure)
        else:
            steps = split_list(rename(returned.value or NIL))[0]
            self._adopt(goal, steps, returned.by, approved=False)

    def _forget(self, forget: Forget) -> None:
        """A person has a learned plan or action model removed."""
        found = self.learned_plans.forget(forget.id) or self._learner.forget(forget.id)
        self._context.answer(
            forget.ticket, found, "" if found else f"no learned plan is {forget.id}"
        )

    def _recall(self, goal: Goal) -> bool:
        untried = [
            pair
            for pair in self.learned_plans.about(goal.term)
            if RECALLED + pair[0] not in goal.tried
        ]
        if not untried:
            return False
        verifier = self._verifier(goal.term, goal.declared.improvise, RECALL_PACES)
        for id, learned in untried:
            # What was cheapest for another goal, or at another time, need not be now.
            is_dated = verifier.simulation.has_costs and learned.by == SEARCH
            if not is_dated and (fitted := _fit(learned, verifier, goal)):
                checked, fingerprint = fitted
                self._desires.note_attempt(goal, RECALLED + id)
                self._log("plan recalled", goal, checked, id=id)
                settle, note = goal.declared.settle, struct("recalled", id)
                prepared = Prepared.of(goal.term, checked, fingerprint, settle, note)
                self._run(goal, prepared, f"learned plan {id}")
                return True
        return False

    def _adopt(self, goal: Goal, steps: Sequence[Term], by: str, approved: bool) -> None:
        intention = goal.intention
        assert intention is not None
        allowed, settle = goal.declared.improvise, goal.declared.settle
        may_teach = not noted(goal, RESULT)  # What a model chose from a result holds for it alone.
        try:
            learned = self._learner.clauses(allowed, Trust.ALL) if by == SEARCH else ()
            candidate = Candidate(goal.term, allowed, tuple(steps), by, learned, settle, may_teach)
            new = self.prepare(candidate)
            if new.fingerprint in noted(goal, FAILED):
                raise Rejected("this plan has just failed in this same state")
        except Failure as failure:
            self._desires.note_setback(goal, f"{failure.error}: {failure.message}")
            self._context.log("warning", "plan rejected", goal=goal.name, cause=failure.message)
            return
        asks = annotation(goal.declared.annots, "approval") is not None
        if asks and new.checked.steps and not approved:
            plan = execution_monitor.bare(goal.term, new.checked)
            id = self._approvals.ask("plan", plan, f"a new plan, made by {by}", intention.cause)
            self._waits.begin(intention, self._approvals.wait(plan, by, {id: None}))
            return
        self._log("plan improvised", goal, new.checked, by=by)
        self._run(goal, new, f"plan by {by}")

    def _answered(self, id: int, plan: Term, yes: bool) -> None:
        intention = self._approvals.askers[id]
        assert intention.wait is not None
        goal, by = self._goals.pursued[intention], plain_text(intention.wait.result or "")
        self._waits.end(intention)
        if yes:
            self._adopt(goal, steps_of(parts(plan)[3]), by, approved=True)
        else:
            self._give_up(goal, Failure("not_approved", "the new plan was not approved"))

    def _run(self, goal: Goal, new: Prepared, origin: str) -> None:
        root = goal.intention.frame if goal.intention else None
        assert root is not None
        plan = self._latest  # A goal that is retried usually gets the same plan again.
        if plan is None or (plan.hash, plan.where[0]) != (new.hash, origin):
            plan = Plan(new.term, self._solver, (origin, 1), "improvised", hash=new.hash)
            self._latest = plan
        frame = Frame.fitted(plan, root.relevant, root.args, root.annots, (), root)
        self._goals.try_option(goal, frame)

    def _give_up(self, goal: Goal, failure: Failure) -> None:
        if failure.error not in NAMED_ERRORS:
            last = f"; the last try ended with {goal.setbacks[-1]}" if goal.setbacks else ""
            failure = Failure("no_option", failure.message + last)
        self._goals.signal(goal, Signal.NO_OPTION, Ending.of(failure))

    def option_ended(self, goal: Goal, frame: Frame, ending: Ending) -> None:
        """An option for a goal has ended: keep what worked, and count what did not."""
        plan = frame.plan
        if plan.origin != "improvised" or plan.label is None:
            return
        recalled = annotation(plan.label.annots, "recalled")
        if ending.kind == "failed":
            self._note_failure(goal, frame, ending, annotation(plan.label.annots, "fingerprint"))
            learned = self.learned_plans.revise(str(recalled), succeeded=False)
            if learned and learned.retired:
                self._context.log("warning", "plan retired", goal=goal.name, id=recalled)
        elif ending.kind == "done" and (begun := len(execution_monitor.steps_reached(frame))):
            if learned := lessons.taught(plan.label, begun):
                id, text = self.learned_plans.retain(learned), brief(learned.plan, 1000)
                self._context.log("info", "plan learned", goal=goal.name, id=id, plan=text)
            self.learned_plans.revise(str(recalled), succeeded=True)

    def _note_failure(
        self, goal: Goal, frame: Frame, ending: Ending, fingerprint: Term | None
    ) -> None:
        """Tell a step that did not work from a surprise, and keep what tools have answered."""
        statements = execution_monitor.executed(frame.plan, ending)
        culprit = execution_monitor.culprit(statements)
        results = execution_monitor.results(frame, statements)
        notes = [RESULT + line for line in results.values() if RESULT + line not in goal.tried]
        is_surprise = culprit is None or ending.error == "forbidden"
        if culprit and ending.error == "not_achieved" and self._has_had_effect(culprit):
            is_surprise = True
        is_erratic = culprit is not None and self._learner.is_erratic(culprit)
        if culprit and is_erratic and MISSED + show(culprit) not in goal.tried:
            notes.append(MISSED + show(culprit))
            is_surprise = True
        # A model could go on for ever with steps that work and lead nowhere.
        is_aimed = not frame.plan.where[0].startswith("plan by model")
        if is_surprise or notes or (is_aimed and execution_monitor.made_progress(statements)):
            notes.append(SURPRISED)
        if culprit and not is_surprise:
            if culprit not in results:
                notes.append(AVOID + show(culprit))
            is_silent = ending.error == "not_achieved" or statements[-1].functor.internal
            if not (is_erratic or (is_aimed and is_silent and self._may_be_lost(goal, culprit))):
                notes.append(FAILED + str(fingerprint))
        for note in notes:
            self._desires.note_attempt(goal, note)
        if ending.error != "forbidden":
            self._learner.conclude()  # The next request must know how that step went.

    def _may_be_lost(self, goal: Goal, step: Struct) -> bool:
        """Whether a command that had no effect is worth sending again.

        Declared effects are believed for all the goal's tries. Learned ones may be wrong, so they
        get one more, which leaves the last try to another plan.
        """
        simulation = Simulation(self._solver, self._context.world.vocabulary)
        return simulation.has_effects(step) or AVOID + show(step) not in goal.tried

    def _has_had_effect(self, step: Struct) -> bool:
        simulation = Simulation(self._solver, self._context.world.vocabulary)
        with suppress(Failure):
            if simulation.has_effects(step):
                return simulation.after(NOW, simulation.effects(NOW, step)) == NOW
        return False

    def _log(self, event: str, goal: Goal, steps: CheckedPlan, **more: str) -> None:
        body = parts(execution_monitor.bare(goal.term, steps))[3]
        self._context.log("info", event, goal=goal.name, steps=brief(body, 1000), **more)


def _fit(learned: LearnedPlan, verifier: Verifier, goal: Goal) -> tuple[CheckedPlan, str] | None:
    """The first way to use a learned plan that passes verification, and its fingerprint."""
    avoid = noted(goal, AVOID)
    with suppress(Failure):
        verifier.simulation.enter(NOW)
        for steps in learned.fits(verifier.goal, verifier.simulation.solver):
            if not any(show(step) in avoid for step in steps):
                with suppress(Rejected):
                    checked = verifier.verify(steps := verifier.still_needed(steps))
                    if (fingerprint := verifier.fingerprint(steps)) not in noted(goal, FAILED):
                        return checked, fingerprint
    return None

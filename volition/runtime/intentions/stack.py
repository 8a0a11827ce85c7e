"""An intention's stack: how frames join it, and how they are told to leave.

However a plan ends, its frame gets an ``Ending`` and its position moves to the plan's exit. That is
all that ``abort`` does: it pops nothing and runs no step. The intention then runs on like any
other, through the ``finally`` if there is one, to a last step that pops the frame (``endings.py``).
This indirection is the reason that cleaning up can wait, can be stored half-way, and happens only
once.

When a frame is aborted, so are all the frames above it, which end as ``cut``. Three rules decide
what happens when endings meet:

1. A ``finally`` that has begun is left to finish, along with the subgoals that it has posted.
2. A frame that is cut or dropped stays so. Any other ending gives way to a drop or a success.
3. A frame that is to start over gives way to any ending.

A frame with ``attachments`` holds things while it is on the stack: a priority, the lock of an
atomic plan, a watch, claims. ``push`` takes them and ``pop`` lets them go. The features that hang
on a stack bring their own undoing, so this module names none of them: see ``Wait.abandon``,
``Attachments.release_claims`` and ``GoalHooks``.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Final, Literal

from volition.plans.library import HOLDS, Plan
from volition.plans.vocabulary import action_name
from volition.runtime.context import Context
from volition.runtime.events import Events
from volition.runtime.intentions.during import DuringConditions
from volition.runtime.intentions.intention import (
    BRANCH,
    CUT,
    DROPPED,
    TURNS,
    Attachments,
    Ending,
    Frame,
    Intention,
)
from volition.runtime.intentions.loop_frames import LoopFrames
from volition.runtime.intentions.runtime_plans import PlaceholderPlan
from volition.runtime.intentions.scheduler import Scheduler
from volition.runtime.intentions.scopes import OpenScopes
from volition.runtime.intentions.selection import PlanSelector
from volition.runtime.stored_plans import StoredPlans
from volition.terms.errors import Failure
from volition.terms.model import Functor, Struct, Term, Var, annotation, deref, struct
from volition.terms.printer import brief
from volition.terms.syntax import UNTIL, unprefixed
from volition.terms.unification import rename, variables

_FOR_GOALS: Final = ("+!", "+?", "-!", "-?")
_CODE: Final = Functor.of("code", 1)


class IntentionStack:
    """Works on every intention's stack. The interpreter pushes and pops plain frames itself."""

    def __init__(
        self,
        context: Context,
        events: Events,
        stored_plans: StoredPlans,
        scheduler: Scheduler,
        selector: PlanSelector,
        scopes: OpenScopes,
        during: DuringConditions,
        loops: LoopFrames,
    ) -> None:
        self._context = context
        self._events = events
        self._stored_plans = stored_plans
        self._scheduler = scheduler
        self._selector = selector
        self._scopes = scopes
        self._during = during
        self._loops = loops
        self._deadlines = context.timers.kind("hard_deadline", self._deadline_reached)

    def push(self, intention: Intention, frame: Frame) -> None:
        """Put a frame on top. It gets ``attachments`` if anything must be done when it leaves."""
        plan = frame.plan
        if frame.depth >= intention.shorten_at:
            for spent in self._loops.shorten(intention, frame):
                self._release(intention, spent)
                self._stored_plans.record(spent.plan, True)
        if frame.depth > (limit := self._context.limits.goal_depth) and plan.origin != "runtime":
            message = f"goals are nested more than {limit:,} deep at {brief(frame.literal)}"
            raise Failure("limit_exceeded", f"{message}; does a recursion never end?")
        deadline = frame.hard_deadline
        if deadline is not None:
            due = self._context.now + deadline
            self._deadlines.set(
                _timer_id(intention, frame), due, struct("f", intention.id, frame.depth)
            )
        if plan.flags or self._events.has_meta_plans or deadline is not None or frame.is_option:
            frame.attachments = Attachments()
            priority = self._priority(frame)
            if priority is not None:
                frame.attachments.priority, intention.priority = intention.priority, priority
        if "atomic" in plan.flags and not intention.atomic:
            intention.atomic_since = self._context.last_id if frame.parent else 0
        intention.frame = frame
        if frame.attachments is not None:
            self.count(intention, frame, 1)
        if self._events.has_meta_plans and type(plan) is not PlaceholderPlan:
            why = struct("has_failure_plan") if frame.relevant.op[0] == "-" else ""
            self.post_goal_state(intention, frame, "executing", why)
        if UNTIL in plan.flags:
            self._during.watch(intention, frame)
            if (intention, frame) in self._during.broken[-1:]:
                self._during.broken.pop()
                self.abort(intention, frame, self._during.ending(intention, frame))

    def _deadline_reached(self, timer: Struct) -> None:
        id, depth = timer.args
        assert type(id) is int
        intention = self._scheduler.intentions[id]
        frame = next(frame for frame in intention.frames() if frame.depth == depth)
        failure = Failure("deadline_reached", f"{brief(frame.literal)} took too long")
        self.abort(intention, frame, Ending.of(failure))

    def _priority(self, frame: Frame) -> float | None:
        try:
            return self._selector.number(frame.plan, "priority", frame.vars)
        except Failure as failure:
            self._context.log("warning", "a priority is ignored", cause=failure.message)
            return None

    def count(self, intention: Intention, frame: Frame, change: int) -> None:
        """Count a frame in (1) or out (-1) of the open scopes, atomic plans and reflexes."""
        scheduler = self._scheduler
        if frame.plan.within or frame.plan.scope:
            self._scopes.count(intention, frame, change)
        if "atomic" in frame.plan.flags:
            intention.atomic += change
            if intention.atomic:
                scheduler.locks[intention] = None
            else:
                del scheduler.locks[intention]
        if "reactive" in frame.plan.flags:
            intention.reactive += change
            if intention.reactive:
                scheduler.reflexes[intention] = None
            else:
                scheduler.reflexes.pop(intention, None)

    def is_replaceable(self, frame: Frame, successor: Plan) -> bool:
        """Whether a finished frame can go before the plan that it posted has run."""
        flags = frame.plan.flags
        harmless = flags.isdisjoint(HOLDS) and flags - {"utility"} <= successor.flags
        return (
            harmless
            and (frame.plan.scope is None or successor is frame.plan or not successor.within)
            and frame.hard_deadline is None
            and not frame.is_option
        )

    def fail(self, intention: Intention, failure: Failure) -> None:
        """The step that an intention is at has failed."""
        if intention.frame is not None:
            self.fail_with(intention, located(intention.frame, failure))

    def fail_with(self, intention: Intention, ending: Ending) -> None:
        """Fail the top frame. One that is in its ``finally`` skips the rest of it."""
        frame = intention.frame
        assert frame is not None
        if frame.ending is None:
            self.abort(intention, frame, ending)
        elif frame.is_cleaning_up:
            self.report("error", "a finally failed", frame, ending)
            self.abandon_step(intention)
            frame.pc = len(frame.plan.steps) - 1
            self._scheduler.ready(intention)

    def overrun(self, intention: Intention, reflex: Frame, failure: Failure) -> None:
        """Fail a reflex that is over its budget, even in a ``finally`` that would never end."""
        ending = located(intention.frame, failure)
        above = None
        for frame in intention.frames():
            if frame.depth >= reflex.depth and frame.is_cleaning_up:
                frame.pc = len(frame.plan.steps) - 1
                if above is not None:
                    self.abort(intention, above, CUT)
            above = frame
        self.abort(intention, reflex, ending)

    def abort(self, intention: Intention, target: Frame, ending: Ending) -> None:
        """End a frame and all above it. A ``finally`` that has begun is left to finish."""
        frames = []
        for frame in intention.frames():
            frames.append(frame)
            if frame is target:
                break
        else:
            return
        begun = [frame for frame in frames if frame.is_cleaning_up]
        if begun:
            frames = frames[frames.index(begun[-1]) :]
        for frame in frames:
            if frame.ending is None:
                intention.ending_frames += 1
                frame.pc = frame.plan.code.exit if frame.owes_finally else len(frame.plan.steps) - 1
                self._during.unwatch(frame)
                if frame.plan.scope:
                    for reaction in self._scopes.reactions(intention, frame):
                        self.drop(reaction)
            if frame is not target:
                frame.ending = frame.ending if frame.ending and frame.ending.kind == "done" else CUT
            elif frame.ending is None or _overrides(ending, frame.ending):
                frame.ending = ending
        if not begun:
            self.abandon_step(intention)
        if intention.goal_hooks:
            intention.goal_hooks.on_abort(intention, target)
        intention.turn = 0
        if intention is self._scheduler.running:
            self._scheduler.touch(intention)
        else:
            self._scheduler.ready(intention)

    def drop(self, intention: Intention) -> None:
        """End an intention, with no failure plan but with every ``finally``."""
        if intention.frame is not None:
            self.abort(intention, list(intention.frames())[-1], DROPPED)

    def abandon_step(self, intention: Intention) -> None:
        """The step that an intention is at is void, and so is whatever it waits for."""
        self.forget_expected(intention)
        intention.approved = None
        if intention.wait is not None and not intention.wait.outlasts_its_step:
            intention.stop_waiting().abandon(intention)

    def forget_expected(self, intention: Intention) -> None:
        """Undo ``Waits.expect``."""
        if intention.expected is not None:
            self._events.stop_listening(intention.id)
            intention.expected, intention.heard = None, ()

    def pop(self, intention: Intention, frame: Frame, ending: Ending) -> None:
        """Take the top frame off, and let go of what it held."""
        intention.frame = frame.parent
        if frame.ending is not None:
            intention.ending_frames -= 1
        if (attachments := frame.attachments) is not None:
            self._release(intention, frame)
            self._deadlines.cancel(_timer_id(intention, frame))
            if attachments.priority is not None:
                intention.priority = attachments.priority
        if ending.kind in ("done", "failed") and frame.relevant.op not in (BRANCH, TURNS):
            self._stored_plans.record(frame.plan, ending.kind == "done")

    def _release(self, intention: Intention, frame: Frame) -> None:
        """Let go of a frame's locks, watch and claims."""
        if frame.attachments is not None:
            self.count(intention, frame, -1)
            self._during.unwatch(frame)
            if frame.attachments.release_claims:
                frame.attachments.release_claims(intention, frame)

    def report(
        self, level: Literal["warning", "error"], event: str, frame: Frame, ending: Ending
    ) -> None:
        """Log a failure that nothing handles."""
        file, line = (annotation(ending.annots, name) for name in ("code_src", "code_line"))
        args = f"({','.join(map(brief, frame.args))})" if frame.args else ""
        trigger = frame.relevant.op + action_name(frame.relevant.functor) + args
        place = {"at": f"{file}:{line}"} if line else {}
        place |= frame.plan.log_fields
        self._context.log(level, event, plan=trigger, cause=ending.reason, **place)

    def fail_broken(self) -> None:
        """End the plans whose ``during`` has stopped holding, or whose goal condition is met."""
        broken, self._during.broken = self._during.broken, []
        for intention, frame in sorted(broken, key=lambda pair: (pair[0].id, pair[1].depth)):
            if frame.ending is None:
                self.abort(intention, frame, self._during.ending(intention, frame))

    def post_goal_state(
        self, intention: Intention, frame: Frame, state: str, reason: Term = ""
    ) -> None:
        """Tell the ``^!`` plans of a frame's goal, if it has one of its own."""
        op = frame.relevant.op
        if op in _FOR_GOALS and not frame.is_option:
            self._events.post_goal_state(frame.literal, state, intention.cause, f"^{op[1]}", reason)

    def post_top_state(self, intention: Intention, state: str, reason: Term = "") -> None:
        """As ``post_goal_state``, for the innermost goal of an intention."""
        for frame in intention.frames() if self._events.has_meta_plans else ():
            if frame.relevant.op in _FOR_GOALS and not frame.is_option:
                self.post_goal_state(intention, frame, state, reason)
                return

    def post_suspension(self, intention: Intention) -> None:
        """Tell the ``^!`` plans that an intention has been suspended or resumed."""
        if intention.suspended:
            self.post_top_state(intention, "suspended", struct("suspend_ia"))
            return
        self.post_top_state(intention, "resumed", struct("resume_ia"))
        if intention.wait:
            self.post_top_state(intention, "waiting", intention.wait.reason(intention))
        else:
            self.post_top_state(intention, "executing")


def located(frame: Frame | None, failure: Failure) -> Ending:
    """The ending for a failure, with the place and the text of the step that failed."""
    ending = Ending.of(failure)
    if frame is None or frame.plan.origin == "runtime":
        return ending
    plan, step = frame.plan, max(frame.pc - 1, 0)
    place = _place(plan.where[0], plan.line(step))
    if type(statement := plan.code.statements[step]) is Struct and statement.size < 100:
        place += (Struct(_CODE, (_as_run(statement, frame),)),)
    return Ending("failed", ending.annots + place)


@lru_cache(maxsize=256)
def _place(file: str, line: int) -> tuple[Term, ...]:
    return struct("code_src", file), struct("code_line", line)


def _as_run(statement: Struct, frame: Frame) -> Term:
    """A step with the values of its variables, where they are small."""
    values = dict(zip(frame.plan.code.names, frame.vars, strict=True))
    known: dict[Var, Term] = {}
    for var in variables(statement):
        if var.name != "_" and (value := values.get(var.name)) is not None:
            value = deref(value)
            if isinstance(value, (int, float, str)) or (value.is_constant and value.size < 50):
                known[var] = value
    return rename(unprefixed(statement), known)


def _timer_id(intention: Intention, frame: Frame) -> str:
    return f"{intention.id} {frame.depth}"


def _overrides(new: Ending, old: Ending) -> bool:
    """Whether a frame that is already ending should end in this way instead."""
    if old.kind in ("cut", "dropped"):
        return False
    return new.kind == "dropped" or old.kind == "restart" or new.kind == "done"

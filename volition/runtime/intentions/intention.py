"""An intention is data: a stack of frames, and what it waits for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar, Final, Literal, NamedTuple, Protocol

from volition.beliefs.watcher import Watch
from volition.plans.compiler import SELF
from volition.plans.library import Plan, RelevantPlans
from volition.runtime.events import Args, Cause
from volition.runtime.intentions.runtime_plans import GoalPlan
from volition.runtime.state import Row
from volition.runtime.timers import TimerKind
from volition.terms.codec import Encoder
from volition.terms.durations import duration
from volition.terms.errors import Failure
from volition.terms.model import Functor, Struct, Term, Var, annotation, atom_name, struct
from volition.terms.printer import brief

BRANCH: Final = "|"
"""The operator of the frame that runs one branch of a fork."""
BODY: Final = "{}"
"""The operator of the frame that runs steps held in a variable."""
TURNS: Final = "*"
"""The operator of the frames that stand for earlier turns of a loop. See ``loop_frames.py``."""
SHORT_STACK: Final = 32
"""A stack of fewer frames is never shortened."""
_MESSAGE: Final = Functor.of("error_msg", 1)


@lru_cache(maxsize=256)
def _error(name: str) -> Struct:
    return struct("error", struct(name))


class Ending(NamedTuple):
    """Why a frame is leaving the stack.

    ``cut`` means that a frame below it is ending, and ``restart`` that it lost a claim.
    ``unhandled`` is a failure whose failure plan is still being chosen.
    """

    kind: Literal["done", "failed", "cut", "dropped", "restart", "unhandled"]
    annots: tuple[Term, ...] = ()

    @classmethod
    def of(cls, failure: Failure) -> Ending:
        """The ending for a failure. Its own annotations win over the usual ones."""
        usual = (_error(failure.error), Struct(_MESSAGE, (failure.message,)))
        if not failure.annots:
            return cls("failed", usual)
        kept = [a for a in usual if annotation(failure.annots, a.functor.name) is None]
        return cls("failed", (*kept, *failure.annots))

    @property
    def error(self) -> str:
        """The name in ``error(...)``."""
        return atom_name(annotation(self.annots, "error") or 0) or self.kind

    @property
    def goal_outcome(self) -> str:
        """For people: what became of a declared goal that ended so."""
        return {"done": "achieved", "failed": "given up"}.get(self.kind, "dropped")

    @property
    def reason(self) -> str:
        """For people."""
        message = annotation(self.annots, "error_msg")
        return f"{self.error}: {message}" if isinstance(message, str) else self.error


DONE: Final = Ending("done")
CUT: Final = Ending("cut")
DROPPED: Final = Ending("dropped")
RESTART: Final = Ending("restart")


@dataclass(slots=True, eq=False)
class Attachments:
    """What a plan's annotations have tied to its frame."""

    priority: float | None = None
    """The intention's priority before this plan set its own."""
    claims: list[Term] = field(default_factory=list)
    lost: list[Term] = field(default_factory=list)
    """Claims that were pre-empted, and must come back before the plan goes on."""
    during: Watch | None = None
    retired: tuple[Plan, ...] = ()
    """Plans that edits have removed since it began, and that its ``finally`` may still use."""
    release_claims: Callable[[Intention, Frame], None] | None = None
    """Set along with the first claim. The stack calls it when the frame leaves."""


class Frame:
    """A plan at work on an event: a position and its variables."""

    __slots__ = (
        *("annots", "args", "depth", "ending", "free", "attachments"),
        *("parent", "pc", "plan", "relevant", "vars"),
    )

    def __init__(
        self,
        plan: Plan,
        vars: list[Any],
        relevant: RelevantPlans,
        args: tuple[Term, ...],
        annots: tuple[Term, ...],
        free: Sequence[Var],
        parent: Frame | None,
    ) -> None:
        self.plan = plan
        self.vars = vars
        self.relevant = relevant
        self.args = args
        self.annots = annots
        self.free = free
        """The variables that were free in the event. A failure frees them again."""
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.pc = 0
        """The next step. The one that is waiting, or has failed, is the one before."""
        self.ending: Ending | None = None
        self.attachments: Attachments | None = None

    @classmethod
    def fitted(
        cls,
        plan: Plan,
        relevant: RelevantPlans,
        args: Args,
        annots: Args,
        free: Sequence[Var],
        parent: Frame | None,
    ) -> Frame:
        """A frame for a plan that was made to fit its event, and so needs no choosing."""
        vars = plan.match(relevant.functor, args, annots)
        assert vars is not None
        return cls(plan, vars, relevant, args, annots, free, parent)

    @property
    def is_option(self) -> bool:
        """Whether it runs a plan that was chosen for a declared goal."""
        parent = self.parent
        return (
            parent is not None
            and type(parent.plan) is GoalPlan
            and parent.relevant is self.relevant
        )

    @property
    def hard_deadline(self) -> float | None:
        """The milliseconds in ``!g[hard_deadline(Ms)]``."""
        if self.annots is SELF or self.relevant.op != "+!":
            return None
        length = annotation(self.annots, "hard_deadline")
        if length is not None and not self.is_option:
            with suppress(Failure):
                return duration(length)
        return None

    @property
    def literal(self) -> Struct:
        """The goal or belief of its event."""
        return Struct(self.relevant.functor, self.args, self.annots)

    @property
    def owes_finally(self) -> bool:
        """Whether its plan has started, and has a ``finally``."""
        return "finally" in self.plan.flags and self.pc > 0 and self.relevant.op != BRANCH

    @property
    def is_cleaning_up(self) -> bool:
        """Whether its ``finally`` has begun."""
        return self.ending is not None and self.pc > self.plan.code.exit


@dataclass(slots=True, eq=False)
class Wait:
    """What an intention waits for. Every kind has these fields, which are what is stored.

    ``waits.py`` explains the life of a wait. A subclass says what the fields mean for its kind.
    """

    kind: ClassVar[str]
    """Its stored name."""
    reports_time: ClassVar[bool] = False
    """Whether ``result`` takes the milliseconds that it lasted."""
    outlasts_its_step: ClassVar[bool] = False
    """Whether it goes on when its plan is cut short."""
    lifts_lock: ClassVar[bool] = False
    """Whether other intentions may run meanwhile, even if this one is atomic."""
    id_is_known_outside: ClassVar[bool] = False
    """Whether ``id`` is part of a key that has left the agent. See ``runs.py``."""

    term: Term | None = None
    result: Term | None = None
    ids: dict[int, None] = field(default_factory=dict)
    since: float = 0.0
    until: float | None = None
    """When its time runs out."""
    timers: TimerKind | None = None

    @property
    def id(self) -> int:
        """The only one of ``ids``."""
        return next(iter(self.ids))

    @property
    def children(self) -> Iterable[int]:
        """The ids of the intentions that it waits for."""
        return ()

    @property
    def needs_others(self) -> bool:
        """Whether it can end only if some intention other than a child runs."""
        return False

    def arm(self, intention: Intention) -> None:
        """Set up whatever will end it."""

    def disarm(self, intention: Intention) -> None:
        """Undo ``arm``, however it has ended."""

    def reason(self, intention: Intention) -> Struct:
        """Why the intention waits, as programs see it."""
        return struct("wait", intention.id, annots=self.awaited())

    def awaited(self) -> tuple[Term, ...]:
        """The annotations of that reason."""
        return ()

    def abandon(self, intention: Intention) -> None:
        """Its step is void. Take back whatever was asked for."""

    def resume(self, intention: Intention) -> None:
        """The agent has restarted, and work that was under way outside it is lost."""

    def child_ended(
        self, intention: Intention, child: Intention, last: Frame, outcome: Ending
    ) -> None:
        """One of ``children`` has ended, with ``last`` as its last frame."""

    def timeout(self) -> Failure | None:
        """How its step fails when its time runs out, if it does."""
        if self.term is None or self.result is not None:
            return None
        return Failure("wait_timeout", f"timed out waiting for {brief(self.term)}")

    def to_row(self, out: Encoder) -> Row:
        """Its stored form. ``Waits.from_row`` reads it."""
        return {
            "kind": self.kind,
            "term": None if self.term is None else out.term(self.term),
            "result": None if self.result is None else out.term(self.result),
            "ids": list(self.ids),
            "since": self.since,
            "until": self.until,
        }


class GoalHooks(Protocol):
    """What the stack tells and asks whoever runs an intention for a declared goal."""

    def on_abort(self, intention: Intention, frame: Frame) -> None:
        """A frame has been told to end."""

    def on_pop(self, intention: Intention, frame: Frame) -> None:
        """A frame has left the stack."""

    def option_ended(self, intention: Intention, frame: Frame, ending: Ending) -> None:
        """The frame that left was an option. The goal decides what follows."""

    def is_unmet(self, intention: Intention) -> bool:
        """Whether the goal has a test of success that does not hold."""

    def earlier_runs(self, intention: Intention) -> Iterable[Intention]:
        """The intentions for the same goal that must finish cleaning up before this one starts."""


class Intention:
    """A course of action that the agent is committed to."""

    __slots__ = (
        *("abandoned_calls", "approved", "atomic", "cause", "ending_frames", "expected", "frame"),
        *("goal_hooks", "heard", "id", "independent", "lost", "outcome", "priority"),
        *("queue_position", "reactive", "reflex_steps", "shorten_at", "suspended", "tickets"),
        *("turn", "wait", "waiters", "atomic_since"),
    )

    def __init__(self, id: int, cause: Cause, priority: float = 0) -> None:
        self.id = id
        self.cause = cause
        self.priority = priority
        self.frame: Frame | None = None
        """The top of the stack, or None once the intention has ended."""
        self.wait: Wait | None = None
        self.suspended = False
        self.turn = 0
        """Its place in the queue of those ready to run, or 0."""
        self.independent = True
        """False if it lives only for its waiters: a branch, or a goal that only plans posted."""
        self.waiters: dict[Intention, None] = {}
        self.tickets: tuple[int, ...] = ()
        self.goal_hooks: GoalHooks | None = None
        self.outcome: Ending | None = None
        """How its declared goal ended, which a failure plan cannot change."""
        self.abandoned_calls: tuple[int, ...] = ()
        """Tool calls that are under way for it, and that it no longer waits for."""
        self.queue_position = 0
        """Its place in the queue for a claim, kept while it starts over or asks again."""
        self.approved: Struct | None = None
        """The action that a person has just approved."""
        self.expected: Struct | None = None
        """The trigger that its next step waits for; ``heard`` are those that came early."""
        self.heard: tuple[Struct, ...] = ()
        self.reflex_steps = 0
        self.atomic_since = 0
        """The last id given out before it posted the atomic subgoal that it is in, if any."""
        self.shorten_at = SHORT_STACK
        """The depth at which to look again for frames that a loop has left behind."""
        # How many of its frames are atomic, reactive or leaving, and how many claims they lost.
        self.atomic = self.reactive = self.ending_frames = self.lost = 0

    def frames(self) -> Iterator[Frame]:
        """The stack, from the top."""
        frame = self.frame
        while frame is not None:
            yield frame
            frame = frame.parent

    @property
    def paused(self) -> bool:
        """Whether it is suspended or pre-empted, or lives only for intentions that are."""
        if self.ending_frames:
            return False
        if self.suspended or self.lost:
            return True
        if self.independent or not self.waiters:
            return False
        seen, pending = set(self.waiters), list(self.waiters)
        while pending:
            intention = pending.pop()
            if intention.ending_frames or not (intention.suspended or intention.lost):
                if intention.ending_frames or intention.independent or not intention.waiters:
                    return False
                pending += [waiter for waiter in intention.waiters if waiter not in seen]
                seen.update(intention.waiters)
        return True

    @property
    def runnable(self) -> bool:
        """Whether it could take a step."""
        if self.frame is None or self.wait is not None:
            return False
        return (self.independent and not (self.suspended or self.lost)) or not self.paused

    def check_may_wait(self) -> None:
        """Fail the running step if it belongs to a reflex."""
        if self.reactive:
            raise Failure("would_wait", "a reactive plan cannot wait")

    def stop_waiting(self) -> Wait:
        """Disarm its wait, and return that."""
        wait, self.wait = self.wait, None
        assert wait is not None
        if wait.timers is not None:
            wait.timers.cancel(self.id)
        wait.disarm(self)
        return wait

    def success(self, frame: Frame) -> Ending:
        """How a plan ends that says it is done. For a declared goal, its test has the last word."""
        if frame.is_option and self.goal_hooks and self.goal_hooks.is_unmet(self):
            return Ending.of(
                Failure("not_achieved", "the plan ended, and its goal was not achieved")
            )
        return DONE

    def ancestors(self) -> list[Intention]:
        """Itself, and all that wait for it, directly or not."""
        found = {self: None}
        pending = [self]
        while pending:
            new = [waiter for waiter in pending.pop().waiters if waiter not in found]
            found.update(dict.fromkeys(new))
            pending += new
        return list(found)


NO_INTENTION: Final = Intention(0, Cause("the agent itself"))
"""Stands for the running intention while none runs."""

"""The record of what the agent did, and why. ``explanations.py`` reads it back.

It only looks: it takes no id, no step of a query's budget and no random number from the agent.
"""

from __future__ import annotations

import json
import re
from collections import Counter, deque
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, Final, TypeAlias

from volition.beliefs.base import Belief
from volition.beliefs.solver import Solver
from volition.explain.conditions import ConditionExplainer
from volition.plans.bdi import ACHIEVED, WANTED
from volition.plans.expiry import EXPIRES
from volition.plans.library import Library, Plan, RelevantPlans
from volition.runtime.beliefs.devices import Devices
from volition.runtime.beliefs.materialised import MaterialisedFormulas
from volition.runtime.context import Context
from volition.runtime.inputs import Perceived, Received
from volition.runtime.intentions.intention import BRANCH, NO_INTENTION, Ending, Frame, Intention
from volition.runtime.intentions.observers import Observer, Trigger
from volition.runtime.intentions.scheduler import Scheduler
from volition.terms.codec import dumps
from volition.terms.model import INTERNAL, SOURCE_PERCEPT, Struct, Term, Var, atom_name, struct
from volition.terms.printer import brief, brief_literal, plain_text

MAX_FRAMES: Final = 8
MAX_OPTIONS: Final = 8
RECENT: Final = 200
LOOK_STEPS: Final = 2000
LOOKS_PER_SECOND: Final = 200
"""Finding reasons costs more than choosing, so a flood of choices is recorded without them."""
LOOKS_PER_KIND: Final = 50
"""Of those, for one kind of event, so that a chatty sensor does not use up the others' share."""
PROMPT: Final = 100
"""An event younger than this many milliseconds is not checked against ``expires``."""
FIELDS: Final = ("n", "time", "kind", "id", "intention", "what", "cause", "plans")
TIME: Final = FIELDS.index("time")

Entry: TypeAlias = dict[str, Any]
Packed: TypeAlias = Sequence[Any]
"""An entry as it is kept: the values of ``FIELDS``, and then a dict of any others."""
Passed: TypeAlias = list[tuple[str, int, list[str]]]
"""The file, the line and the reason, for each plan that was not chosen."""


def unpack(packed: Packed) -> Entry:
    """An entry with its fields' names."""
    return dict(zip(FIELDS, packed, strict=False), **packed[-1])


def row_order(key: str) -> tuple[int, int]:
    """A row holds one commit's entries. Its key is the number and the time of the last."""
    number, _, time = key.partition(" ")
    return int(number), int(time)


def _row_key(number: int, time: int) -> str:
    # Padded, so that a new row goes at the end of its table, where it disturbs the fewest pages.
    return f"{number:012} {time}"


class Trace(Observer):
    """Keeps the last ``limits.trace`` entries, for at most ``limits.trace_age``."""

    def __init__(
        self,
        context: Context,
        solver: Solver,
        library: Library,
        devices: Devices,
        materialised: MaterialisedFormulas,
        scheduler: Scheduler,
    ) -> None:
        self._context = context
        self._solver = solver
        self._library = library
        self._devices = devices
        self._scheduler = scheduler
        self.on = self.follows_choices = context.state.durable and self._context.limits.trace > 0
        self.count = 0
        self.totals: Counter[str] = Counter()
        """Messages, and entries of each kind, since the process started."""
        self._recent: deque[Packed] = deque(maxlen=min(RECENT, self._context.limits.trace))
        self._unsaved: deque[Packed] = deque(maxlen=self._context.limits.trace)
        self._rows: deque[tuple[int, int]] = deque()
        self._explainer = ConditionExplainer(
            solver, materialised, lambda: context.world.vocabulary.percepts, LOOK_STEPS
        )
        self._looks: dict[Hashable, int] = {}
        self._second = self._looks_left = 0.0
        # By the identity of a frame's variables, which are held so that it stays theirs.
        self._choices: dict[int, tuple[list[Any], Passed]] = {}
        self._sweep_at = 1000
        self._restore(context.state.stored("trace"))
        context.state.before_commit(self._write)
        context.on_input(Perceived, self._count_message)
        context.on_input(Received, lambda received: self._count_message(received.perceived))

    def _count_message(self, message: Perceived | None) -> None:
        if message:
            self.totals["message"] += 1

    @property
    def recent(self) -> list[Entry]:
        """The latest entries, oldest first."""
        return [unpack(packed) for packed in self._recent]

    def _restore(self, rows: Mapping[str, str]) -> None:
        """Carry on from the stored rows."""
        keys = sorted(rows, key=row_order)
        self._rows.extend(map(row_order, keys))
        self.count = self._rows[-1][0] if keys else 0
        for key in keys[-RECENT:]:
            if row_order(key)[0] > self.count - RECENT:
                self._recent.extend(json.loads(rows[key]))

    def _write(self) -> None:
        rows, limits = self._rows, self._context.limits
        state = self._context.state
        if self._unsaved:
            rows.append((self.count, self._unsaved[-1][TIME]))
            state.put("trace", _row_key(*rows[-1]), dumps(list(self._unsaved)))
            self._unsaved.clear()
        oldest = self._context.wall - limits.trace_age
        while rows and (rows[0][0] <= self.count - limits.trace or rows[0][1] < oldest):
            state.put("trace", _row_key(*rows.popleft()), None)
        while self._recent and self._recent[0][TIME] < oldest:
            self._recent.popleft()

    def note(
        self,
        id: int,
        intention: Intention,
        what: Term,
        length: int = 200,
        kind: str = "action",
        cause: str = "",
        **more: Any,
    ) -> None:
        """Record something that an intention did, or that befell it."""
        self.totals[kind] += 1
        if not self.on:
            return
        self.count += 1
        time, text = int(self._context.wall), brief(what, length)
        plans = self._plans(intention, more)
        if text[-1] == "." and type(what) is Struct:  # It is cut short, and must still be found.
            more["args"] = [brief(arg) for arg in what.args]
        cause = cause or intention.cause.text
        packed = (self.count, time, kind, id, intention.id, text, cause, plans, more)
        self._unsaved.append(packed)
        self._recent.append(packed)

    def _plans(self, intention: Intention, more: Entry) -> list[Any]:
        """Innermost first. A branch of a fork goes on in the intention that forked."""
        plans: list[Any] = []
        frame = intention.frame
        while frame is not None and len(plans) < MAX_FRAMES:
            plan, relevant = frame.plan, frame.relevant
            if intention.waiters and relevant.op == BRANCH:
                intention = next(iter(intention.waiters))
                more["intention"], frame = intention.id, intention.frame
                continue
            if frame.ending is not None and frame.ending.kind != "cut" and frame.is_cleaning_up:
                more["finally"] = frame.ending.reason
            if plan.origin != "runtime":
                passed: Passed | None = []
                if len(relevant.plans) > 1 and plan in self._library.ranks:
                    passed = self._choices.get(id(frame.vars), (None, None))[1]
                trigger = relevant.op + brief_literal(relevant.functor, frame.args)
                told = (trigger, *plan.where, plan.line(frame.pc - 1), passed)
                plans.append((*told, plan.module) if plan.module else told)
            frame = frame.parent
        return plans

    def action_taken(self, id: int, intention: Intention, action: Struct) -> None:
        self.note(id, intention, action)

    def message_passed(
        self, id: int, sent_by: Intention | None, message: Struct, conversation: str | None
    ) -> None:
        if not self.on:
            return
        peer, performative, content = message.args
        described = {
            "sent": sent_by is not None,
            "peer": atom_name(peer),
            "performative": atom_name(performative),
            "content": brief(content),
            "conversation": conversation,
        }
        if sent_by:
            self.note(id, sent_by, struct(".send", *message.args, ns=INTERNAL), message=described)
        else:
            self.note(id, NO_INTENTION, message, kind="received", message=described)

    def action_guarded(self, kind: str, id: int, intention: Intention, guard: Struct) -> None:
        """Record an action that a guard has stopped, with the beliefs behind the guard."""
        self.note(id, intention, guard.args[0], kind=kind, because=self._grounds(guard))

    def request_settled(self, id: int, asker: Intention | None, what: Term, verdict: str) -> None:
        """Record a person's answer to a request for approval, or that none came."""
        self.note(id, asker or NO_INTENTION, what, kind=verdict)

    def action_unsent(self, id: int, action: Struct, reason: str) -> None:
        """Record that an action's message has left the outbox without being sent."""
        self.note(id, NO_INTENTION, action, kind="unsent", reason=reason)

    def plan_failed(self, intention: Intention, frame: Frame, ending: Ending) -> None:
        """Record the failure of a plan that has left the stack."""
        event = Struct(frame.relevant.functor, frame.args)
        self.note(
            intention.id,
            intention,
            event,
            kind="failed",
            reason=ending.reason,
            plan=(*frame.plan.where, *frame.plan.log_fields.values()),
        )

    def goal_adopted(
        self, intention: Intention, goal: Struct, wanted: bool, poster: Intention | None
    ) -> None:
        """Record a declared goal's start, with the beliefs that made it wanted."""
        because = self._grounds(Struct(WANTED, (goal,))) if wanted else []
        # Told from the side of the plan that posted it, if one did.
        self.note(intention.id, poster or intention, goal, kind="adopted", because=because)

    def goal_ended(
        self, intention: Intention, goal: Struct, ending: Ending, setbacks: Sequence[str]
    ) -> None:
        """Record a declared goal's end, with the beliefs that made it achieved."""
        kind = ending.goal_outcome
        because = self._grounds(Struct(ACHIEVED, (goal,))) if kind == "achieved" else []
        reason = ending.annots and ending.reason
        self.note(intention.id, intention, goal, kind=kind, reason=reason, because=because)

    def _grounds(self, formula: Struct) -> list[tuple[str, str | None, int | None]]:
        """Each fact or test, with the topic and the time of the message behind it."""
        subject = formula.args[0]
        kind = (formula.functor, subject.functor if type(subject) is Struct else None)
        if not self.on or not self._may_look(kind):
            return []
        return [
            (ground, None, None)
            if isinstance(ground, str)
            else (
                brief(Struct(ground.functor, ground.args)),
                self._topic(ground),
                int(ground.since),
            )
            for ground in self._explainer.why_true(formula)
            if isinstance(ground, str) or ground.functor is not formula.functor
        ]

    def _topic(self, belief: Belief) -> str | None:
        for percept, devices in self._devices.items():
            if percept.pattern.functor is not belief.functor or SOURCE_PERCEPT not in belief.annots:
                continue
            if belief.is_ground_fact and tuple(belief.args[at] for at in percept.key) in devices:
                pairs = zip(percept.pattern.args, belief.args, strict=True)
                return _filled(percept.topic, {v.name: arg for v, arg in pairs if type(v) is Var})
        return None

    def plan_chosen(
        self, plan: Plan, vars: list[Any], event: Trigger, tried: Collection[str], mark: int | None
    ) -> None:
        """Find why a plan's rivals lost, now, while the beliefs are those that decided it."""
        relevant, args, annots = event
        if not self._may_look(relevant):
            return
        # The rivals must see the event as it was before the chosen plan bound its variables.
        trail = () if mark is None else self._solver.trail[mark:]
        bound = [(var, var.value) for var in trail]
        for var, _ in bound:
            var.value = None
        try:
            passed = self._rivals(plan, relevant, Struct(relevant.functor, args, annots), tried)
        finally:
            for var, value in bound:
                var.value = value
        if len(self._choices) >= self._sweep_at:
            self._sweep()
        self._choices[id(vars)] = (vars, passed)

    def no_plan_applies(self, event: Trigger) -> None:
        """Record each plan that would have run but for its ``expires``."""
        relevant = event[0]
        if EXPIRES not in relevant.flags or (choosing := self._explainer.choosing) is None:
            return
        late, age = choosing
        if age < PROMPT or not self._may_look((EXPIRES, relevant)):
            return
        for plan in relevant.lookup(late.args)[:MAX_OPTIONS]:
            reason, *_ = self._explainer.why_not_applicable(plan, late.literal) or [""]
            if reason.startswith(f"{EXPIRES}("):
                self.note(
                    late.id,
                    NO_INTENTION,
                    Struct(relevant.functor, late.args),
                    kind="skipped",
                    cause=late.cause.text,
                    reason=reason,
                    plan=(*plan.where, *plan.log_fields.values()),
                )

    def _rivals(
        self, chosen: Plan, relevant: RelevantPlans, event: Struct, tried: Collection[str]
    ) -> Passed:
        passed: Passed = []
        if event.size > LOOK_STEPS:
            return passed
        rank = "comes later" if "utility" not in relevant.flags else "has no higher utility"
        for plan in relevant.lookup(event.args)[: MAX_OPTIONS + 1]:
            if plan is chosen:
                continue
            if tried and plan.hash in tried:
                passed.append((*plan.where, ["it was tried, and failed"]))
            elif (reason := self._explainer.why_not_applicable(plan, event)) is not None:
                passed.append((*plan.where, reason or [f"it applies too, but {rank}"]))
        return passed

    def _sweep(self) -> None:
        intentions = self._scheduler.intentions.values()
        live = {id(frame.vars) for intention in intentions for frame in intention.frames()}
        self._choices = {key: choice for key, choice in self._choices.items() if key in live}
        self._sweep_at = len(self._choices) + len(live) + 1000

    def _may_look(self, kind: Hashable) -> bool:
        if self._context.now >= self._second:
            self._second, self._looks_left = self._context.now + 1000, LOOKS_PER_SECOND
            self._looks.clear()
        used = self._looks.get(kind, 0)
        if used >= LOOKS_PER_KIND or not self._looks_left:
            return False
        self._looks[kind] = used + 1
        self._looks_left -= 1
        return True


def _filled(topic: str, values: dict[str, Term]) -> str:
    return re.sub(r"\{(\w+)\.*\}", lambda m: plain_text(values.get(m[1], m[0]))[:200], topic)

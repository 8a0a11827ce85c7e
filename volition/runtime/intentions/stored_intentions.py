"""The rows of the table ``intentions``: each is a stack of frames, and what it waits for."""

from typing import Any

from volition.plans.library import Library
from volition.runtime.events import Cause
from volition.runtime.intentions.claims import Claims
from volition.runtime.intentions.during import DuringConditions
from volition.runtime.intentions.intention import Attachments, Ending, Frame, Intention, Wait
from volition.runtime.intentions.retired_plans import RetiredPlans
from volition.runtime.intentions.scheduler import Scheduler
from volition.runtime.intentions.stack import IntentionStack
from volition.runtime.intentions.waits import Waits
from volition.runtime.state import Row, State, numbered
from volition.runtime.stored_plans import StoredPlans
from volition.terms.codec import Decoder, Encoder


class StoredIntentions:
    """Writes the intentions that the scheduler has marked, and brings them back after a restart."""

    def __init__(
        self,
        state: State,
        library: Library,
        stored_plans: StoredPlans,
        scheduler: Scheduler,
        stack: IntentionStack,
        waits: Waits,
        claims: Claims,
        during: DuringConditions,
        retired: RetiredPlans,
    ) -> None:
        self._state = state
        self._library = library
        self._stored_plans = stored_plans
        self._scheduler = scheduler
        self._stack = stack
        self._waits = waits
        self._claims = claims
        self._during = during
        self._retired = retired
        self._restored_waits: list[tuple[Intention, Wait]] = []
        self._restored_watches: list[tuple[Intention, Frame]] = []
        state.journal("intentions", scheduler.unsaved, self._to_row)

    def _to_row(self, intention: Intention, out: Encoder) -> str:
        row: Row = {
            "cause": [*intention.cause],  # A named tuple takes seven times as long to encode.
            "frames": [self._frame_row(f, out) for f in intention.frames()][::-1],
        }
        if intention.priority:
            row["priority"] = intention.priority
        if intention.turn:
            row["turn"] = intention.turn
        if intention.suspended:
            row["suspended"] = intention.suspended
        if not intention.independent:
            row["dependent"] = True
        if intention.queue_position:
            row["place"] = intention.queue_position
        if intention.reflex_steps:
            row["reflex_steps"] = intention.reflex_steps
        if intention.atomic and intention.atomic_since:
            row["atomic_since"] = intention.atomic_since
        if intention.wait:
            row["wait"] = intention.wait.to_row(out)
        if intention.outcome:
            row["outcome"] = _ending_row(intention.outcome, out)
        if intention.approved:
            row["approved"] = out.term(intention.approved)
        if intention.expected:
            row["expected"] = out.term(intention.expected)
        if intention.heard:
            row["heard"] = out.all(intention.heard)
        return out.text(row)

    def _frame_row(self, frame: Frame, out: Encoder) -> Row:
        plan, attachments = frame.plan, frame.attachments
        values = zip(plan.code.names, frame.vars, strict=True)
        row = {
            "plan": self._stored_plans.store(plan),
            "pc": frame.pc,
            "at": [plan.where[0], plan.line(frame.pc - 1)],
            "op": frame.relevant.op,
            "event": out.parts(frame.relevant.functor, frame.args, frame.annots),
            "vars": {name: out.term(value) for name, value in values if value is not None},
        }
        if plan.module:
            row["module"] = plan.module
        if frame.relevant.listener:
            row["listener"] = frame.relevant.listener
        if frame.free:
            row["free"] = out.all(frame.free)
        if frame.ending:
            row["ending"] = _ending_row(frame.ending, out)
        if attachments:
            row["marks"] = [
                attachments.priority,
                out.all(attachments.claims),
                out.all(attachments.lost),
                bool(attachments.during),
            ]
            if attachments.retired:
                row["retired"] = [self._stored_plans.store(plan) for plan in attachments.retired]
        return row

    def restore(self) -> list[int]:
        """Rebuild the stacks. Returns the ids of the calls and questions that they wait for."""
        for id, row, terms in numbered(self._state.stored("intentions")):
            self._restore_intention(id, row, terms)
        self._scheduler.restore()
        return [wait.id for _, wait in self._restored_waits if wait.id_is_known_outside]

    def _restore_intention(self, id: int, row: Row, terms: Decoder) -> None:
        intention = self._scheduler.intentions[id] = Intention(
            id, Cause(*row["cause"]), row.get("priority", 0)
        )
        intention.suspended, intention.independent = "suspended" in row, "dependent" not in row
        intention.queue_position, intention.reflex_steps, intention.turn = (
            row.get(k, 0) for k in ("place", "reflex_steps", "turn")
        )
        intention.atomic_since = row.get("atomic_since", 0)
        intention.outcome = _stored_ending(row.get("outcome"), terms)
        intention.approved = terms.literal(row["approved"]) if "approved" in row else None
        for stored in row["frames"]:
            self._restore_frame(intention, stored, terms)
        if "expected" in row:
            self._waits.expect(intention, terms.literal(row["expected"]))
            intention.heard = tuple(terms.literal(data) for data in row.get("heard", ()))
        if wait := row.get("wait"):
            self._restored_waits.append((intention, self._waits.from_row(wait, terms)))

    def _restore_frame(self, intention: Intention, row: Row, terms: Decoder) -> None:
        plan, event = self._stored_plans.restore(row["plan"]), terms.literal(row["event"])
        values = row["vars"]
        vars = [terms.term(values[name]) if name in values else None for name in plan.code.names]
        relevant = self._library[row["op"]].of(event.functor, row.get("listener", ""))
        free: Any = terms.all(row.get("free", ()))
        frame = intention.frame = Frame(
            plan, vars, relevant, event.args, event.annots, free, intention.frame
        )
        frame.pc, frame.ending = row["pc"], _stored_ending(row.get("ending"), terms)
        intention.ending_frames += frame.ending is not None
        if "marks" in row:
            priority, claims, lost, during = row["marks"]
            frame.attachments = Attachments(priority)
            self._retired.keep(
                frame.attachments, map(self._stored_plans.restore, row.get("retired", ()))
            )
            self._stack.count(intention, frame, 1)
            for name in terms.all(claims):
                self._claims.hold(intention, frame, name)
            for name in terms.all(lost):
                self._claims.await_return(intention, frame, name)
            if during:
                self._restored_watches.append((intention, frame))

    def rearm(self) -> None:
        """Once beliefs and goals are back: set up the waits and watches, and queue the rest."""
        for intention, wait in self._restored_waits:
            self._waits.arm(intention, wait)
        for intention, frame in self._restored_watches:
            self._during.watch(intention, frame)
        for intention in self._scheduler.intentions.values():
            turn, intention.turn = intention.turn, 0
            self._scheduler.ready(intention, turn)
        self._scheduler.unsaved.clear()

    def resume(self) -> None:
        """Ask again for what the restart interrupted, or fail the steps that waited for it."""
        waits, self._restored_waits, self._restored_watches = self._restored_waits, [], []
        for intention, wait in waits:
            wait.resume(intention)


def _ending_row(ending: Ending, out: Encoder) -> list[Any]:
    return [ending.kind, out.all(ending.annots)]


def _stored_ending(data: list[Any] | None, terms: Decoder) -> Ending | None:
    return Ending(data[0], terms.all(data[1])) if data else None

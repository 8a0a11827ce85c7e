"""Actions and tools, from the guards to the outbox and the call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from volition.beliefs.background import Background
from volition.plans.bdi import APPROVAL
from volition.plans.vocabulary import Signature, action_name
from volition.runtime.actions.approvals import Approvals
from volition.runtime.actions.guards import Guards
from volition.runtime.actions.outbox import Outbox
from volition.runtime.context import Context
from volition.runtime.effects import Call
from volition.runtime.inputs import CallResult
from volition.runtime.intentions.calls import Calls
from volition.runtime.intentions.intention import Intention, Wait
from volition.runtime.intentions.observers import Observers
from volition.runtime.intentions.waits import TurnWait, Waits, bind_copy
from volition.terms.convert import NULL
from volition.terms.errors import Failure
from volition.terms.model import Functor, Struct, Term, Var, check_headroom, deref, struct
from volition.terms.printer import brief
from volition.terms.unification import rename, variables


@dataclass(slots=True, eq=False, kw_only=True)
class CallWait(Wait):
    """For the call ``id`` of the tool in ``term``, whose value ``result`` takes."""

    kind: ClassVar = "call"
    id_is_known_outside: ClassVar = True
    calls: Calls
    call_again: Callable[[Intention, Wait], None]

    def abandon(self, intention: Intention) -> None:
        self.calls.abandon(intention, (self.id,))

    def resume(self, intention: Intention) -> None:
        self.call_again(intention, self)

    def reason(self, intention: Intention) -> Struct:
        return struct("act")


class ActionDispatcher:
    """Dispatches the steps that reach outside the agent."""

    def __init__(
        self,
        context: Context,
        background: Background,
        observers: Observers,
        waits: Waits,
        calls: Calls,
        guards: Guards,
        approvals: Approvals,
        outbox: Outbox,
    ) -> None:
        self._context = context
        self._background = background
        self._observers = observers
        self._waits = waits
        self._calls = calls
        self._guards = guards
        self._approvals = approvals
        self._outbox = outbox
        self._signatures: dict[Functor, Signature] = {}
        self._for_call = waits.kind(CallWait, calls=calls, call_again=self._call_again)
        approvals.on_answer("step", self._answered)
        context.on_input(CallResult, self._returned)
        context.when_world_changes(self._signatures.clear)

    def act(self, intention: Intention, step: Term) -> None:
        """Check a step against the guards, then publish its message or call its tool."""
        signature, action, result = self._split(step)
        if (
            signature.kind == "tool"
            and intention.ending_frames
            and (abandoned := self._calls.running(intention.abandoned_calls))
        ):
            self._waits.retry_later(intention, self._waits.for_turn(ids={abandoned[0]: None}))
            return
        action = intention.approved or action
        self._guards.check_allowed(intention, action)
        asks = intention.approved is None and (
            signature.needs_approval or self._guards.covers(APPROVAL, action)
        )
        view = self._background.view
        self._background.forbid()
        if view and (view.is_fixed or view.reads_more):  # Guards must judge the present.
            self.act(intention, step)
            return
        intention.approved = None
        if asks:
            intention.check_may_wait()
            asker = "this tool" if signature.needs_approval else "bdi::approval"
            id = self._approvals.ask("step", action, f"{asker} asks for it", intention.cause)
            for observer in self._observers:
                observer.action_guarded("approval", id, intention, Struct(APPROVAL, (action,)))
            self._waits.retry_later(intention, self._approvals.wait(action, ids={id: None}))
            return
        if signature.kind == "action":
            id = self._outbox.add(intention, signature.name, action)
        else:
            id = self._context.next_id()
            self._waits.begin(intention, self._for_call(action, result, {id: None}))
            self._call(intention, id, signature.name, action)
        for observer in self._observers.of_actions:
            observer.action_taken(id, intention, action)

    def _split(self, step: Term) -> tuple[Signature, Struct, Term | None]:
        """What a step names, the action without the argument for its result, and that argument."""
        if type(step) is not Struct or not step.functor.is_predicate:
            found = f"{step.name} has no value" if type(step) is Var else f"got {brief(step)}"
            raise Failure("action_failed", f"this step needs an action, but {found}")
        functor = step.functor
        signature = self._signatures.get(functor)
        if signature is None:
            signature = self._context.world.vocabulary.signatures.get(action_name(functor))
            if signature is None or functor.arity not in signature.arities:
                raise Failure("action_failed", f"there is no action or tool {functor!r}")
            self._signatures[functor] = signature
        result, action = None, step
        if functor.arity > len(signature.parameters) or (
            signature.result is not None
            and functor.arity > signature.arities.start
            and type(deref(step.args[-1])) is Var
        ):
            shorter = Functor.of(functor.name, functor.arity - 1, functor.ns)
            result, action = step.args[-1], Struct(shorter, step.args[:-1])
        if not action.is_constant:
            if free := variables(*action.args):
                raise Failure("action_failed", f"{free[0].name} has no value in {brief(step)}")
            action = Struct(action.functor, tuple(map(rename, action.args)))
        check_headroom(action)
        return signature, action, result

    def _call(self, intention: Intention, id: int, name: str, action: Struct) -> None:
        self._calls[id] = intention
        self._context.effects.append(
            Call(
                id,
                name,
                action.args,
                f"{self._context.incarnation}-{id}{self._context.runs.tag_of(id)}",
            )
        )

    def _returned(self, returned: CallResult) -> None:
        """Give a tool's result to the intention that called it, if it still waits."""
        intention = self._calls.pop(returned.call, None)
        if intention is None or (wait := intention.wait) is None or returned.call not in wait.ids:
            return
        failure = returned.failure
        if type(wait) is TurnWait:
            failure = None
        elif failure is None and wait.result is not None:
            value = NULL if returned.value is None else returned.value
            if not bind_copy(wait.result, value):
                mismatch = f"returned {brief(value)}, which does not match {brief(wait.result)}"
                failure = Failure("action_failed", f"{brief(wait.term or '')} {mismatch}")
        self._waits.end(intention, failure)

    def _answered(self, id: int, what: Term, yes: bool) -> None:
        intention = self._approvals.askers[id]
        assert type(what) is Struct and intention.frame is not None
        if yes:
            intention.approved = what
            self._waits.end(intention)
        else:
            intention.frame.pc += 1
            self._waits.end(intention, Failure("not_approved", f"{brief(what)} was not approved"))

    def _call_again(self, intention: Intention, wait: Wait) -> None:
        """After a restart: make an interrupted call again, if its tool says that is safe."""
        assert type(wait.term) is Struct
        name = action_name(wait.term.functor)
        try:
            if name not in self._context.world.repeatable:
                raise Failure("outcome_unknown", f"the agent stopped during {brief(wait.term)}")
            self._guards.check_allowed(intention, wait.term)
            self._call(intention, wait.id, name, wait.term)
        except Failure as failure:
            self._waits.end(intention, failure)

"""Conversations that plans hold, whose messages wait in the belief base until they are heard."""

from __future__ import annotations

from typing import Final

from volition.beliefs.base import Belief, known
from volition.beliefs.solver import Solver
from volition.plans.compiler import SELF
from volition.runtime.backlog import Backlog
from volition.runtime.context import Context
from volition.runtime.intentions.intention import Intention
from volition.runtime.intentions.waits import Waits
from volition.social.messages import Fields, Message, fields_from, fields_term
from volition.social.messenger import Messenger
from volition.social.trust import refusal
from volition.terms.errors import Failure
from volition.terms.model import Functor, Struct, Term, Var, split_list, struct
from volition.terms.printer import brief

_HANDLE: Final = Functor.of("conversation", 2)
"""A number, and the fields of each message."""
_OPEN: Final = Functor.of("open", 3, "#acl")
"""A conversation's number, its id, and one of the other agents in it."""
_HEARD: Final = Functor.of("heard", 5, "#acl")
"""A conversation's number, the message's, its sender, its performative and its content."""
_KIND: Final = "c"
_KEPT: Final = ("protocol", "ontology", "conversation-id")
_APART: Final = ("tellHow", "untellHow", "askHow", "manage")
"""These are always judged by ``bdi::accepts``."""
MAX_UNHEARD: Final = 10_000


class Conversations:
    """Whoever is in a conversation may speak in it: what they say is data for one plan."""

    def __init__(
        self, context: Context, solver: Solver, backlog: Backlog, waits: Waits, messenger: Messenger
    ) -> None:
        self._context = context
        self._solver = solver
        self._backlog = backlog
        self._waits = waits
        self._messenger = messenger

    def open(self, others: list[str], fields: Fields) -> Term:
        """Begin a conversation or, given the fields of a message, join the one that it began."""
        if self._context.world.name in others:
            raise Failure("ia_failed", "an agent cannot hold a conversation with itself")
        kept: Fields = {key: fields[key] for key in _KEPT if key in fields}
        id = kept.setdefault("conversation-id", self._messenger.new_id(_KIND))
        if "reply-with" in fields:
            kept["in-reply-to"] = fields["reply-with"]
        number = self._context.next_id()
        for other in others:
            self._add(_OPEN, number, id, struct(other))
        return Struct(_HANDLE, (number, fields_term(kept)))

    def say(self, handle: Term, to: str, performative: str, content: Term, more: Fields) -> None:
        """Send a message in a conversation."""
        fields = fields_from(split_list(_parts(handle)[1])[0])
        fields["reply-with"] = fields["conversation-id"]
        self._messenger.send(to, performative, content, fields | more)

    def awaits(self, message: Message) -> bool:
        """Whether the message names an open conversation with its sender."""
        id = message.fields.get("conversation-id") or message.fields.get("in-reply-to")
        return id is not None and bool(self._rows(_OPEN, Var(), id, struct(message.sender)))

    def continued_by(self, message: Message) -> bool:
        """Take a message if it belongs to a conversation. One that has ended takes no more."""
        fields = message.fields
        id = fields.get("conversation-id") or fields.get("in-reply-to")
        if id is None or message.performative in _APART:
            return False
        rows = self._rows(_OPEN, Var(), id, sender := struct(message.sender))
        if not rows and self._messenger.is_ours(id, _KIND):
            self._context.log("debug", "an answer came too late", sender=message.sender)
            return True
        if not rows:
            return False
        number, heard = rows[0].args[0], (sender, struct(message.fipa), message.content)
        if len(self._rows(_HEARD, number)) >= MAX_UNHEARD:
            raise refusal("too many messages are waiting in this conversation")
        self._add(_HEARD, number, self._context.next_id(), *heard)
        return True

    def waiting(self, handle: Term) -> Struct:
        """The condition that holds while a conversation has a message to hear."""
        return Struct(_HEARD, (_parts(handle)[0], Var(), Var(), Var(), Var()))

    def hear(self, intention: Intention, handle: Term, deadline: float) -> tuple[Term, ...] | None:
        """The next sender, performative and content; or None, if the step must wait for them."""
        if rows := self._rows(_HEARD, _parts(handle)[0]):
            self._solver.base.delete(self._solver.base.table(_HEARD), rows[0])
            return rows[0].args[2:]
        left = deadline - self._context.wall
        if left < 1 and not self._backlog.catching_up:
            return struct("nobody"), struct("timeout"), struct("nothing")
        wait = self._waits.for_condition(
            self.waiting(handle), Var(), until=self._context.now + max(left, 0)
        )
        self._waits.retry_later(intention, wait)
        return None

    def close(self, handle: Term) -> None:
        """Forget a conversation, and what has not been heard in it."""
        base = self._solver.base
        for functor in (_OPEN, _HEARD):
            for row in self._rows(functor, _parts(handle)[0]):
                base.delete(base.table(functor), row)

    def _add(self, functor: Functor, *args: Term) -> None:
        base = self._solver.base
        base.insert(base.table(functor), Belief(functor, args, SELF), first=False)

    def _rows(self, functor: Functor, *first: Term) -> list[Belief]:
        table = self._solver.base.tables.get(functor)
        return list(table.lookup(*known(first))) if table else []


def _parts(handle: Term) -> tuple[Term, ...]:
    if type(handle) is not Struct or handle.functor is not _HANDLE or not handle.is_constant:
        raise Failure("ia_failed", f"{brief(handle, 60)} is not a conversation from .acl.open")
    return handle.args

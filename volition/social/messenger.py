"""The way out for messages to other agents, and the ids that they carry."""

from functools import lru_cache

from volition.runtime.actions.outbox import Outbox
from volition.runtime.context import Context
from volition.runtime.intentions.intention import Intention
from volition.runtime.intentions.observers import Observers
from volition.runtime.intentions.scheduler import Scheduler
from volition.runtime.shutdown import SHUTTING_DOWN, Shutdown
from volition.social import messages
from volition.social.content import atom
from volition.social.directory import Directory
from volition.social.handover import Handover
from volition.social.messages import Fields, Message
from volition.terms.failures import renamed
from volition.terms.model import INTERNAL, Struct, Term, is_constant, struct
from volition.terms.unification import rename


class Messenger:
    """Puts messages in the outbox, so each goes only after its commit, and at least once."""

    def __init__(
        self,
        context: Context,
        shutdown: Shutdown,
        scheduler: Scheduler,
        observers: Observers,
        outbox: Outbox,
        directory: Directory,
    ) -> None:
        self._context = context
        self._scheduler = scheduler
        self._observers = observers
        self._outbox = outbox
        self._directory = directory
        shutdown.when_planned(self._warn_of_stop)

    def _warn_of_stop(self, delay: float) -> None:
        """Tell the others of the same command that all will stop in this many milliseconds."""
        for name in filter(self._directory.is_neighbour, self._directory.names()):
            if name != self._context.world.name:
                self.send(name, "signal", Struct(SHUTTING_DOWN, (delay,)), {})

    def new_id(self, kind: str = "") -> str:
        """A name that no message or conversation has had, in any state or backup of one."""
        context = self._context
        return f"{context.incarnation}-{kind}{context.next_id()}{context.runs.tag}"

    def id_of(self, number: int, kind: str) -> str:
        """The name that ``new_id`` made from a number that is still in use."""
        return f"{self._context.incarnation}-{kind}{number}{self._context.runs.tag_of(number)}"

    def is_ours(self, id: str, kind: str) -> bool:
        """Whether ``new_id`` made a name, for this kind of thing."""
        return id.startswith(f"{self._context.incarnation}-{kind}")

    def send(self, receiver: str, performative: str, content: Term, fields: Fields) -> None:
        """Put a message in the outbox."""
        context, world = self._context, self._context.world
        if not world.has_broker and not self._directory.is_near(receiver):
            advice = "give both a [broker], or start both with one volition run"
            if world.in_project:
                advice = "the project has none of that name"
            cause = f"there is no agent {receiver}; {advice}"
            raise renamed("no_such_agent", "receiver_not_found", cause)
        message = Message(world.name, performative, content, fields, self.new_id())
        if world.in_project:
            message.from_neighbour = True
            if not is_constant(content):
                message.content = rename(content)
            context.effects.append(Handover(id := context.next_id(), receiver, "", message=message))
        else:
            topic = f"volition/{receiver}/inbox/{world.name}"
            payload = messages.encode(message, receiver)
            id = self._outbox.publish(topic, payload, _action(receiver, performative))
        self.note(id, message, receiver, self._scheduler.running)

    def reply(self, message: Message, performative: str, content: Term) -> None:
        """Answer a message that was accepted."""
        receiver = message.fields.get("reply-to", message.sender)
        self.send(receiver, performative, content, message.reply_fields)

    def note(self, id: int, message: Message, peer: str, sent_by: Intention | None) -> None:
        """Tell the observers of a message that was sent or, with no intention, received."""
        if not self._context.state.durable:
            return  # It has no trace.
        term = struct("message", atom(peer), atom(message.performative), message.content)
        for observer in self._observers:
            observer.message_passed(id, sent_by, term, message.fields.get("conversation-id"))


@lru_cache(maxsize=10_000)
def _action(receiver: str, performative: str) -> Struct:
    return struct(".send", atom(receiver), atom(performative), ns=INTERNAL)

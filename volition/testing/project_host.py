"""The host of one agent of a project, in a test and under ``volition run`` alike."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, Final, Protocol

from volition.agent.definition import Definition
from volition.agent.host import write_file
from volition.agent.local_transport import LocalNetwork
from volition.mind import Mind
from volition.plans.program import Program
from volition.runtime import effects
from volition.runtime.inputs import Adopt, Delivered, Input
from volition.social.handover import Handed, Handover
from volition.social.messages import Message
from volition.terms.model import Struct, struct
from volition.terms.printer import brief
from volition.testing.journal import Journal
from volition.testing.virtual_clock import VirtualClock
from volition.testing.virtual_host import VirtualHost
from volition.worlds.senses import Senses
from volition.worlds.stage import Request

TURNS_PER_COMMIT: Final = 100
MAX_WAITING: Final = 500_000
"""Messages for one agent. Each agent of the largest project can send it several at once."""


class Surroundings(Protocol):
    """The rest of the project, as one agent's effects reach it."""

    clock: VirtualClock
    ready: dict[Any, None]
    living: dict[str, bool]
    exit_code: int | None
    is_traced: bool
    is_tested: bool

    def act(self, request: Request) -> None: ...
    def hand_over(self, receiver: str, message: Message) -> None: ...
    def show_card(self, name: str, card: effects.Publish) -> None: ...
    def create(self, creator: str, effect: effects.Create) -> None: ...
    def remove(self, agent: str) -> None: ...
    def stop(self, code: int = 0) -> None: ...


class ProjectHost(VirtualHost):
    """A turn is one cycle, as in Jason: the agent senses, reads a message, and takes a step."""

    def __init__(
        self,
        definition: Definition,
        program: Program,
        journal: Journal,
        around: Surroundings,
        seed: int,
    ) -> None:
        # A network introduces each member to every other, which costs the square of their number.
        # So it is alone in one, and the project routes its messages.
        super().__init__(
            definition,
            program,
            clock=around.clock,
            journal=journal,
            network=LocalNetwork(),
            broker=None,
            stop_all=around.stop,
            seed=seed,
        )
        self._around, self._ready = around, around.ready
        self._messages: deque[tuple[int, Message]] = deque()
        """Each with the agent's latest id when it came, which is its place among the events."""
        self._replies = 0
        """How many of those have fields, without which none is an answer."""
        self._alarm = inf
        self._turns = 0
        self._askers: dict[int, Callable[[effects.RequestOutcome], None]] = {}

    def start(self) -> None:
        """Start afresh. A project stores nothing."""
        now, around = self._clock.now, self._around
        core = self.core = Mind(
            self.program, self.world, now=now, wall=now, seed=self.seed, durable=around.is_traced
        )
        core.directory.meet_all(around.living)
        Senses(core.context, core.revision, core.events)
        if around.is_tested:
            self.missed.attach(core)
        self._ready[self] = None

    def post(self, item: Input) -> None:
        """Queue an input, which the agent takes at the start of its next turn."""
        self.inbox.append(item)
        self._ready[self] = None

    def request(self, goal: Struct, answer: Callable[[effects.RequestOutcome], None]) -> None:
        """Hand over a goal, and have its end reported."""
        self._askers[ticket := next(self._numbers)] = answer
        self.post(Adopt(goal, ticket))

    def hear(self, message: Message) -> None:
        """Queue a message. An order to stop, suspend or resume goes ahead of the others."""
        if message.performative == "manage":
            self.inbox.append(Handed(message))
        elif len(self._messages) >= MAX_WAITING:
            self._overflow(message)
        else:
            self._messages.append((self._core.context.last_id, message))
            self._replies += bool(message.fields)
        self._ready[self] = None

    def _overflow(self, message: Message) -> None:
        """End the run, whose results would be wrong if it went on without the message."""
        if self._around.exit_code is None:
            fields = {"limit": MAX_WAITING, "sender": message.sender}
            self.log(effects.Log("error", "too many messages are waiting, so the run ends", fields))
            self._around.stop(1)

    def work(self) -> None:
        """Take one turn, and ask for another if there is more to do."""
        core, inbox = self.core, self.inbox
        if core is None or self.halted:
            return
        context, now = core.context, self._clock.now
        if context.now != now:
            core.advance(now, now)
        while len(inbox) > 1:
            core.cycle.take_in(inbox.popleft())
        if inbox:
            core.apply_input(inbox.popleft())
        if self._messages and (message := self._next_message(core)):
            core.apply_input(Handed(message))
        core.step()
        self._turns += 1
        is_busy = core.cycle.busy
        if not self._turns % TURNS_PER_COMMIT or (
            self._around.is_traced and (context.effects or not is_busy)
        ):
            self.commit()
        elif context.effects:
            pending, context.effects = context.effects, []
            for effect in pending:
                self.dispatch(effect)
        if is_busy or (self._messages and self._readable(core) is not None):
            self._ready[self] = None
        elif context.timers.due and (due := core.next_due) is not None and due < self._alarm:
            self._alarm = due
            self._clock.later(due - now, partial(self._ring, due))

    def _ring(self, due: float) -> None:
        if due != self._alarm:  # An earlier one was set since, and has rung.
            return
        # The clock adds a delay to the time since the start, which can round to just before.
        self._clock.elapsed = max(self._clock.elapsed, due - self._clock.start)
        self._alarm = inf
        self._ready[self] = None

    def _readable(self, core: Mind) -> int | None:
        """Which message is next. In Jason a message is an event, so it waits for an atomic plan.
        Only an answer does not, since that plan may be the one that has asked."""
        if core.directory.suspended:
            return None
        if not (core.scheduler.locks and core.scheduler.lock):
            return 0
        waiting = enumerate(self._messages) if self._replies else ()
        return next((n for n, (_, m) in waiting if m.fields and core.inbox.is_answer(m)), None)

    def _next_message(self, core: Mind) -> Message | None:
        if (index := self._readable(core)) is None:
            return None
        (last_id, message), events = self._messages[index], core.events.ordinary
        if events and events[0].id <= last_id and core.cycle.may_deliberate:
            return None
        del self._messages[index]
        self._replies -= bool(message.fields)
        return message

    # Its effects

    def publish(self, effect: effects.Publish) -> None:
        """A message for another agent or, with no broker, the agent's card."""
        if type(effect) is not Handover:
            self._around.show_card(self.name, effect)
            self.post(Delivered((effect.id,)))
            return
        message = effect.message
        if self._around.is_tested:
            sent = struct(".send", struct(effect.topic), struct(message.performative))
            text = f"sends {effect.topic} {message.performative} {brief(message.content)}"
            self.journal.add("action", text, sent, id=effect.id)
        self._around.hand_over(effect.topic, message)

    def call(self, effect: effects.Call) -> None:
        """An action goes to the environment, and a tool follows its script."""
        if effect.name in self.definition.tools:
            super().call(effect)
            return
        if self._around.is_tested:
            action = struct(effect.name, *effect.args)
            self.journal.add("action", brief(action), action, id=effect.id)
        self._around.act(Request(self.name, effect, self.post))

    def report_outcome(self, effect: effects.RequestOutcome) -> None:
        """To whoever called ``request``, or else into the journal."""
        self._askers.pop(effect.ticket, super().report_outcome)(effect)

    def create(self, effect: effects.Create) -> None:
        """In the same project."""
        self._around.create(self.name, effect)

    def save(self, effect: effects.Save) -> None:
        """A real run writes the file, and a test does not."""
        if self._around.is_tested:
            super().save(effect)
        else:
            write_file(self, effect)

    def leave(self, effect: effects.Leave) -> None:
        """The others go on."""
        self._around.remove(self.name)

    def stop(self, effect: effects.Stop) -> None:
        """The others stop too."""
        self._around.stop(effect.code)

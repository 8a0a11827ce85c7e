"""The host of an agent under test: the real core and routing, with scripts for tools and models."""

from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from volition.agent.definition import Definition, errors
from volition.agent.local_transport import LocalEndpoint, LocalNetwork
from volition.mind import Mind
from volition.plans.bdi import VIOLATION
from volition.plans.program import LoadError, Program
from volition.runtime import effects
from volition.runtime.inputs import (
    CallResult,
    ConnectionChanged,
    Delivered,
    Input,
    Received,
    Reload,
)
from volition.terms.model import DEFAULT, Struct, struct
from volition.terms.printer import brief
from volition.testing.journal import Journal
from volition.testing.memory_host import MemoryHost
from volition.testing.missed_plans import MissedPlans
from volition.testing.scripts import Scripts
from volition.testing.virtual_broker import VirtualBroker, VirtualLink
from volition.testing.virtual_clock import VirtualClock

if TYPE_CHECKING:
    from volition.testing.virtual_devices import VirtualDevices


class VirtualHost(MemoryHost):
    """Notes each effect in ``journal``. ``stop_all`` is what ``.stopMAS`` does."""

    def __init__(
        self,
        definition: Definition,
        program: Program,
        *,
        clock: VirtualClock,
        journal: Journal,
        network: LocalNetwork,
        broker: VirtualBroker | None,
        stop_all: Callable[[], None],
        seed: int,
    ) -> None:
        super().__init__(program, definition.world)
        self.definition = definition
        self.name, config = definition.world.name, definition.config
        self.journal = journal
        self.scripts = Scripts(definition)
        self.missed = MissedPlans(clock)
        self.inbox: deque[Input] = deque()
        self.reachable = True
        """Whether the agent can reach its broker."""
        self.halted = False
        """Whether it has stopped in good order. Its beliefs can still be queried."""
        self.ran: set[tuple[str, int]] = set()
        """The file and line of each plan that has run."""
        self.violations: list[effects.Log] = []
        """Those that the test has yet to fail for."""
        self.sent: dict[str, bytes] = {}
        """The test's latest message on each topic."""
        self.commits = 0
        self.commits_to_live: int | None = None
        """How many more commits that leave work in hand come before it is to be restarted."""
        self._clock = clock
        self._stop_all = stop_all
        self.seed = seed
        self._join = partial(LocalEndpoint, self.name, config, network)
        self._endpoint = self._join()
        self.link: VirtualLink | None = None
        if broker and config:
            self.link = VirtualLink(broker, self.name, config.reader, self.post, journal)
        self.devices: VirtualDevices | None = None
        if self.world.devices:
            from volition.testing import virtual_devices

            self.devices = virtual_devices.VirtualDevices(
                definition, program, clock, journal, self._hear_device
            )
        self._unheard: list[Input] = []
        """What devices have said while the agent was down or cut off."""
        self._tickets: dict[int, tuple[Struct, int]] = {}
        self._numbers = count()
        self._is_new = False
        """Whether the core has yet to commit. It may have effects, and nothing else to do."""

    # Driving it

    def start(self) -> None:
        """Start from the last commit."""
        if self._endpoint.dismissed:
            self._endpoint = self._join()
        self.halted, self._is_new = False, True
        core = self.boot(self._clock.now, self._clock.now, self.seed)
        self.missed.attach(core)
        self.scripts.attach(core)
        if self.devices:
            self.devices.introduce(core)
        self._endpoint.connect(self, core, self.program, self.link)
        self.set_reachable(self.reachable)

    def kill(self) -> None:
        """End the agent between two commits."""
        self.core = None
        # Answers die with the process that asked. Anything else is delivered again.
        self.inbox = deque(i for i in self.inbox if not isinstance(i, (CallResult, Delivered)))
        self._endpoint.disconnect()
        if self.link:
            self.link.disconnect()

    def dismiss(self) -> None:
        """Stop the agent, and take it out of its network."""
        self.halted = True
        if not self._endpoint.dismissed:
            self._endpoint.leave()
        if self.link:
            self.link.disconnect()

    def reload(self, file: Path | None) -> None:
        """Take up the files as they are now, or raise ``LoadError``."""
        definition = self.definition.edited(file)
        program = definition.read_plans()
        if mistakes := errors(program):
            raise LoadError(mistakes)
        if keys := ", ".join(definition.needs_restart):
            raise ValueError(f"a running agent cannot take up a change to {keys}")
        is_new = definition.world is not self.world
        self.definition, self.program, self.world = definition, program, definition.world
        reload = Reload(program, self.world if is_new else None)
        self._endpoint.reload(reload, definition.config if is_new else None)

    def set_reachable(self, reachable: bool) -> None:
        """Break or mend the link to the broker."""
        self.reachable = reachable
        if self.core and reachable:
            self.inbox += self._unheard
            self._unheard = []
        if self.core is None or self.link is None:
            return
        if reachable:
            self.link.connect()
            self._endpoint.come_online()
        else:
            self.link.disconnect()
            self.post(ConnectionChanged(False))

    def receive(self, topic: str, payload: bytes, retain: bool, qos: int) -> None:
        """A device's message, through the broker or, if there is none, as a webhook."""
        if self.link:
            self.link.broker.publish(topic, payload, retain, qos)
        elif self.definition.config and self.running_core:
            with self.journal.capturing():
                heard = self.definition.config.reader.read(topic, payload)
            if heard and not isinstance(heard, Received):
                self.post(heard)
        else:
            self.journal.note("that is lost, since nothing keeps a webhook for an absent agent")

    def _hear_device(self, news: Input) -> None:
        (self.inbox if self.running_core and self.reachable else self._unheard).append(news)

    def post(self, item: Input) -> None:
        """Queue an input."""
        self.inbox.append(item)

    def after_commit(self, callback: Callable[[], None]) -> None:
        """At once, since no kill comes between an input and its commit."""
        callback()

    def ticket(self, goal: Struct) -> int:
        """A number under which the end of a goal is noted."""
        self._tickets[ticket := next(self._numbers)] = (goal, len(self.journal))
        return ticket

    @property
    def running_core(self) -> Mind | None:
        """The core, unless the agent is down or has stopped."""
        return None if self.halted else self.core

    @property
    def waiting(self) -> list[object]:
        """What it will hear once it is back."""
        return [*self.inbox, *self._unheard, *(self.link.backlog if self.link else ())]

    @property
    def has_work(self) -> bool:
        """Whether the agent can do more without time passing."""
        core = self.running_core
        return core is not None and (self._is_new or self._can_step(core))

    def _can_step(self, core: Mind) -> bool:
        return not core.stopped and (bool(self.inbox) or core.busy)

    def work(self) -> None:
        """Take one input or run one cycle, and commit if that was the last."""
        if (core := self.running_core) is None:
            return
        if self.inbox and not core.stopped:
            core.feed(self.inbox.popleft())
        elif core.busy:
            core.step()
        if not self._can_step(core):
            self.commit()

    def commit(self) -> None:
        """First note which plans have run."""
        self._is_new = False
        self.commits += 1
        self.note_plans()
        super().commit()

    def note_plans(self) -> None:
        """Add to ``ran`` the plans that have run since the last commit."""
        core = self._core
        running = [
            f.plan
            for intention in core.scheduler.unsaved.values()
            if intention
            for f in intention.frames()
        ]
        self.ran.update(plan.where for plan in (*core.stored_plans.used, *running))

    # Its effects

    def publish(self, effect: effects.Publish) -> None:
        """Route it as the daemon does."""
        action = self._core.outbox.messages[effect.id].action
        if not self.journal.is_terse:
            text = f"{brief(action)} publishes {effect.topic}: {effect.payload}"
            self.journal.add("action", text, action, effect, effect.id)
        with self.journal.capturing():
            self._endpoint.publish(effect)
        if self.devices and self.reachable:
            self.devices.obey(self._core, action)

    def call(self, effect: effects.Call) -> None:
        """Follow the tool's script."""
        namespace, _, bare = effect.name.rpartition("::")
        call = struct(bare, *effect.args, ns=namespace or DEFAULT)
        text = "" if self.journal.is_terse else f"calls {brief(call)}"
        self.journal.add("call", text, call, id=effect.id)
        self._reply(*self.scripts.call(effect))

    def print(self, effect: effects.Print) -> None:
        """Into the journal."""
        self.journal.add("print", effect.text.removesuffix("\n"))

    def log(self, effect: effects.Log) -> None:
        """Into the journal."""
        self.journal.log(effect)
        if effect.event == VIOLATION:
            self.violations.append(effect)

    def request_plan(self, effect: effects.RequestPlan) -> None:
        """Really search, and then follow the model's script."""
        self._reply(*self.scripts.think(effect, self._core))

    def request_goals(self, effect: effects.RequestGoals) -> None:
        """Follow the model's script."""
        self._reply(*self.scripts.consider(effect))

    def cancel(self, effect: effects.Cancel) -> None:
        """The scripted answer still comes, and the core ignores it."""

    def report_outcome(self, effect: effects.RequestOutcome) -> None:
        """Note the end of a goal that the test handed over."""
        goal, since = self._tickets.pop(effect.ticket)
        kind = "achieved" if effect.succeeded else "given_up"
        text = f"{brief(goal)} {'succeeded' if effect.succeeded else f'failed: {effect.reason}'}"
        # A declared goal's end has been noted already, from the log.
        if not any(entry.kind == kind and entry.term == goal for entry in self.journal[since:]):
            self.journal.add(kind, text, goal)

    def create(self, effect: effects.Create) -> None:
        """In the same network, on the same clock."""
        self._endpoint.create(effect)

    def leave(self, effect: effects.Leave) -> None:
        """The others go on."""
        self.log(effects.Log("info", "the agent has stopped, as it was told to"))
        self.dismiss()

    def stop(self, effect: effects.Stop) -> None:
        """The others stop too."""
        self.log(effects.Log("info", "the agent has stopped, by .stopMAS"))
        self._stop_all()

    @property
    def _core(self) -> Mind:
        assert self.core is not None
        return self.core

    def _reply(self, takes: float, returned: CallResult) -> None:
        if takes:
            self._clock.later(takes, partial(self._reply_late, self.core, returned))
        else:
            self.post(returned)

    def _reply_late(self, asker: Mind | None, returned: CallResult) -> None:
        if asker is self.core:  # What a dead process was waiting for is lost with it.
            self.post(returned)

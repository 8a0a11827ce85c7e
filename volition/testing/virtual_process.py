"""The agents of one test, which share a clock, a network and brokers as those of one run do."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from math import inf
from pathlib import Path
from typing import Any, Final

from volition.agent.definition import Definition, errors
from volition.agent.local_transport import LocalEndpoint, LocalNetwork
from volition.agent.location import AgentLocation, require_plan_file
from volition.beliefs.builtins import Builtin
from volition.plans.program import LoadError, Program
from volition.runtime.effects import Create
from volition.runtime.inputs import Started
from volition.testing.journal import Journal
from volition.testing.scenario import START
from volition.testing.turn_order import TurnOrder
from volition.testing.virtual_broker import VirtualBroker
from volition.testing.virtual_clock import VirtualClock
from volition.testing.virtual_host import VirtualHost

MAX_CYCLES: Final = 20_000
"""An agent that is busy for this many cycles at one instant would never let the clock move."""
RESTLESS: Final = "is still busy"
BROKEN_WORLD: Final = "the environment has a mistake"
_AGENTS_PER_SEED: Final = 1_000_000


def load(
    path: Path | AgentLocation,
    tools: Iterable[Callable[..., Any] | Builtin] = (),
    name: str | None = None,
) -> tuple[Definition, Program]:
    """An agent's files, or ``LoadError``."""
    definition = Definition(path, tools, allow_unset=True, name=name)
    program = definition.read_plans()
    if problems := errors(program) + program.module_errors:
        raise LoadError(problems)
    return definition, program


def load_created(name: str, file: str) -> tuple[Definition, Program]:
    """The files of an agent that a plan creates."""
    return load(require_plan_file(file), name=name)


class VirtualProcess:
    """A ``start`` with no offset is in the first agent's time zone."""

    def __init__(self, agents: Sequence[tuple[Definition, Program]], start: datetime | None):
        start = start or START
        start = start.replace(tzinfo=start.tzinfo or agents[0][0].world.timezone)
        self.clock = VirtualClock(start.timestamp() * 1000)
        self.hosts: dict[str, VirtualHost] = {}
        self.steps = 0
        """How many steps the test has taken, so that checks with none between share a window."""
        self.between_commits: Callable[[VirtualHost], None] | None = None
        """Is told of each commit that leaves work in hand."""
        self.between_rounds: Callable[[], None] | None = None
        """Is called before each round of turns, and may raise to cut a long step short."""
        self.on_new_host: Callable[[VirtualHost], None] = lambda host: None
        """Is told of each agent that a plan creates, before it starts."""
        self.load_created = load_created
        self._order: TurnOrder | None = None
        self._network = LocalNetwork(self._create)
        self._brokers: dict[tuple[str, int], VirtualBroker] = defaultdict(VirtualBroker)
        self._created: dict[str, list[VirtualHost]] = defaultdict(list)
        self._seed = 0
        self._started = False
        for definition, program in agents:
            self._add(definition, program, Journal(self.clock))

    def vary(self, seed: int, shuffle: bool) -> None:
        """Before the start, choose the agents' random draws and, if ``shuffle``, their turns."""
        self._order = TurnOrder(seed) if shuffle else None
        self._seed = (seed - 1) * _AGENTS_PER_SEED
        for host in self.hosts.values():
            host.seed = self._seed = self._seed + 1

    def start(self) -> None:
        """Start the agents, unless that has been done."""
        if not self._started:
            self._started = True
            self.boot()
            self.settle()

    def boot(self) -> None:
        """The first half of ``start``: make the agents' cores, which take no step yet."""
        for host in list(self.hosts.values()):
            if host.core is None:
                host.start()

    def kill(self, host: VirtualHost) -> None:
        """Kill an agent and, as the end of their process would, those that it has created."""
        host.kill()
        for child in self._created.pop(host.name, ()):
            self.kill(child)
            child.dismiss()

    def advance(self, length: float) -> None:
        """Jump from each timer to the next."""
        clock = self.clock
        end = clock.elapsed + length
        while clock.elapsed < end:
            timers = [self._next_due(host) for host in self.hosts.values()]
            time = min(clock.start + end, clock.next_due, *timers)
            clock.elapsed = end if time >= clock.start + end else time - clock.start
            for host in self.hosts.values():
                if host.core:
                    host.core.advance(time, time)
            clock.run_jobs(until=time)
            self.settle()

    def _next_due(self, host: VirtualHost) -> float:
        core = host.running_core
        return inf if core is None or (due := core.next_due) is None else due

    def settle(self) -> None:
        """Let the agents take turns until nothing is left to do at this instant."""
        busy = list(self.hosts.values())
        for _ in range(MAX_CYCLES + 3 * sum(len(host.inbox) for host in busy)):
            if self.between_rounds:
                self.between_rounds()
            for host in self._order.pick(busy) if self._order else busy:
                commits = host.commits
                host.work()
                if host.commits > commits:
                    self._after_commit(host)
            if not (busy := [host for host in self.hosts.values() if host.has_work]):
                self._judge()
                return
        for host in busy:
            host.commit()
        who = "the agent" if len(self.hosts) == 1 else busy[0].name
        raise AssertionError(
            f"{who} {RESTLESS} after {MAX_CYCLES:,} cycles with no time passing. "
            "Does a loop lack a .wait, or does it answer its own messages?",
        )

    def _after_commit(self, host: VirtualHost) -> None:
        if host.commits_to_live is None and self.between_commits is None:
            return
        if host.halted or not any(each.has_work for each in self.hosts.values()):
            return
        if self.between_commits:
            self.between_commits(host)
        if host.commits_to_live == 1:
            host.journal.note("the agent is killed between two commits, and restarts")
            host.commits_to_live = None
            self.kill(host)
            host.start()
        elif host.commits_to_live:
            host.commits_to_live -= 1

    def _judge(self) -> None:
        for host in self.hosts.values():
            if host.violations:
                fields, host.violations = host.violations[0].fields, []
                whose = f" of {host.name}" if len(self.hosts) > 1 else ""
                message = f"the property {fields['property']}{whose} is violated ({fields['at']})"
                raise AssertionError(message)

    def _add(self, definition: Definition, program: Program, journal: Journal) -> VirtualHost:
        broker = definition.config and definition.config.broker
        self._seed += 1
        host = VirtualHost(
            definition,
            program,
            clock=self.clock,
            journal=journal,
            network=self._network,
            broker=self._brokers[broker.url.host, broker.url.port] if broker else None,
            stop_all=self._stop_all,
            # An agent that is created again must not reuse the ids of its earlier messages.
            seed=self._seed,
        )
        self.hosts[host.name] = host
        return host

    def _create(self, creator: LocalEndpoint, effect: Create) -> None:
        journal = Journal(self.clock, self.hosts[creator.name].journal, f"[{effect.name}] ")
        try:
            child = self._add(*self.load_created(effect.name, effect.file), journal)
        except (LoadError, ValueError, OSError) as error:
            creator.post(Started(effect.id, effect.name, str(error)))
            return
        self._created[creator.name].append(child)
        self.on_new_host(child)
        child.start()
        creator.post(Started(effect.id, effect.name))

    def _stop_all(self) -> None:
        for host in self.hosts.values():
            if host.running_core:
                host.halted = True

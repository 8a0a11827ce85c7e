"""The agents of a project and their environment, on one clock.

Agents with work take one turn each in a *round*. An idle agent costs nothing: it is woken by a
message, a percept or its alarm on the clock. A test and an experiment jump the clock from each job
to the next, and ``projects/live.py`` sets it by the system's.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from datetime import datetime
from math import inf
from pathlib import Path
from typing import Final

from volition.agent.definition import Definition
from volition.agent.project import Project
from volition.plans.program import LoadError, Problem, Program
from volition.runtime.effects import Create, Log, Publish
from volition.runtime.inputs import Input, PeerChanged, Received, Reload, Started
from volition.settings import Mistake
from volition.social.directory import is_read_by
from volition.social.messages import Message
from volition.testing.journal import Journal
from volition.testing.project_host import ProjectHost
from volition.testing.scripts import Script
from volition.testing.turn_order import TurnOrder
from volition.testing.virtual_clock import VirtualClock
from volition.testing.virtual_host import VirtualHost
from volition.testing.virtual_process import BROKEN_WORLD, VirtualProcess
from volition.worlds.mas2j import MAX_AGENTS
from volition.worlds.stage import Request, Stage

FREE_TURNS: Final = 100_000
"""The turns that take no virtual time. An agent that never rests must not stop the clock, so each
further round takes ``ROUND_TIME``, until all are idle."""
ROUND_TIME: Final = 0.1
LEAST_ROUNDS: Final = 200
"""What agents that never rest get to answer one step of a test."""

Outlet = Callable[[str, VirtualClock], Journal]
"""Makes the journal of an agent, by its name."""


class ProjectProcess(VirtualProcess):
    """One run. Without an ``outlet`` it is a test, whose journals are kept and whose tools follow
    scripts. Raises ``LoadError``."""

    def __init__(
        self,
        project: Project,
        start: datetime | None = None,
        seed: int = 1,
        *,
        outlet: Outlet | None = None,
        traced: bool = False,
        shuffle: bool = False,
    ) -> None:
        project.require_no_errors()
        self.project = project
        self.is_tested, self.is_traced = outlet is None, traced or outlet is None
        self.ready: dict[ProjectHost, None] = {}
        self.living: dict[str, bool] = {}
        """Every agent's directory shares this."""
        self.exit_code: int | None = None
        """None until the run has ended."""
        self.faults: list[Problem] = []
        """What the environment's code has done wrong, outside its actions."""
        self.ends_at_a_fault = False
        self.message_count = 0
        self.withheld: dict[str, list[Request]] = {}
        """For each agent whose place a person has taken, the actions that its plans ask for."""
        self.members: dict[str, ProjectHost] = {}
        """The living. In a test, ``hosts`` keeps those that were killed too."""
        self._cards: dict[str, Received] = {}
        self._readers: dict[str, None] = {}
        """The agents that may look at the directory. Only they are sent the others' cards."""
        self._reads_directory: dict[int, bool] = {}
        self._outlet, self._random, self._busy_turns = outlet, random.Random(seed), 0
        super().__init__(project.agents, start)
        self._order = TurnOrder(seed) if shuffle else None
        random.seed(seed)  # An environment may draw from the module itself.
        self.stage = Stage(project.world, self, seed) if project.world else None

    # Driving it

    def start(self) -> None:
        """Start the agents, and let them do what they can."""
        if not self._started:
            self.begin()
            self.settle()

    def begin(self) -> None:
        """Start the agents, which have yet to take a turn."""
        self._started = True
        for host in list(self.members.values()):
            self._start(host)
        if self.stage:
            self.stage.start()

    @property
    def is_busy(self) -> bool:
        """Whether there is anything to do at this instant."""
        if self.exit_code is not None:
            return False
        is_stale = self.stage is not None and self.stage.is_stale
        return bool(self.ready) or is_stale or self.clock.next_due <= self.clock.now

    def round(self) -> None:
        """Do the jobs that are due, read the percepts, and give each agent with work a turn."""
        if self.between_rounds:
            self.between_rounds()
        self.clock.run_jobs(self.clock.now)
        if self.stage and self.stage.is_stale:
            self.stage.sense()
        hosts = list(self.ready)
        if self._order:
            for host in (hosts := self._order.pick(hosts)):
                del self.ready[host]
        else:
            self.ready.clear()
        self._busy_turns += len(hosts) or 1
        for host in hosts:
            host.work()
        # At once, since the agents may never all be idle, and the account is of this moment.
        if self.is_tested and any(host.violations for host in hosts):
            self._judge()

    def settle(self) -> None:
        """Take rounds until all are idle, or have shown that they never will be."""
        if self.stage:  # The test may have changed the world.
            self.stage.is_stale = True
        self.advance(0)
        for _ in range(LEAST_ROUNDS if self.is_busy else 0):
            self.round()
        self._judge()

    def _judge(self) -> None:
        if faults := "\n".join(map(str, self.faults)):
            self.faults = []
            raise AssertionError(f"{BROKEN_WORLD}:\n{faults}")
        super()._judge()

    def advance(self, length: float) -> None:
        """Jump from each job to the next. With no end, stop when nothing more can happen."""
        clock = self.clock
        end = clock.elapsed + length
        while self.exit_code is None:
            if not self.is_busy:
                self._busy_turns, due = 0, clock.next_due - clock.start
                if due > end or due == inf:
                    break
                clock.elapsed = max(clock.elapsed, due)
            elif self._busy_turns > FREE_TURNS:
                if clock.elapsed >= end:
                    break
                clock.elapsed = min(clock.elapsed + ROUND_TIME, end)
            self.round()
        if end < inf and (self.exit_code is None or self.is_tested):
            clock.elapsed = end
        for host in self.members.values() if self.is_tested else ():
            if core := host.running_core:
                core.advance(clock.now, clock.now)

    def kill(self, host: VirtualHost) -> None:
        """Refused, since nothing would bring the agent back."""
        raise Mistake("a project stores nothing, so its agents cannot crash and restart")

    # What its hosts and its stage ask

    @property
    def elapsed(self) -> float:
        """Milliseconds since the start."""
        return self.clock.elapsed

    @property
    def names(self) -> list[str]:
        """Of the living agents."""
        return list(self.living)

    def later(self, delay: float, job: Callable[[], None]) -> None:
        """Do something when the clock gets there."""
        self.clock.later(delay, job)

    def post(self, agent: str, item: Input) -> None:
        """Give an agent an input."""
        self.members[agent].post(item)

    def act(self, request: Request) -> None:
        """Pass an agent's action to the environment, unless a person has taken its place."""
        assert self.stage is not None
        if request.agent in self.withheld:
            self.withheld[request.agent].append(request)
        elif request.agent in self.living:
            self.stage.act(request)

    def hand_over(self, receiver: str, message: Message) -> None:
        """Deliver a message."""
        self.message_count += 1
        if host := self.members.get(receiver):
            if message.performative == "tellHow":
                self._follow_directory(host)
            host.hear(message)

    def show_card(self, name: str, card: Publish) -> None:
        """An agent's services or state have changed."""
        self._cards[name] = received = Received(card.topic, card.payload.encode(), direct=True)
        for reader in self._readers:
            self.post(reader, received)

    def create(self, creator: str, effect: Create) -> None:
        """Start the agent that a plan asks for."""
        try:
            if effect.name in self.living:
                raise ValueError(f"the name {effect.name} is taken")
            if len(self.living) >= MAX_AGENTS:
                raise ValueError(f"there are {MAX_AGENTS:,} agents already")
            files = self.project.created(effect.name, Path(effect.file))
        except (LoadError, ValueError, OSError) as error:
            self.post(creator, Started(effect.id, effect.name, str(error)))
            return
        journal = Journal(self.clock, self.hosts[creator].journal, f"[{effect.name}] ")
        self.on_new_host(child := self._add(*files, journal))
        self._start(child)
        child.scripts.tools |= self.hosts[creator].scripts.tools
        if effect.copy:
            child.post(Reload(effect.copy, is_copy=True))
            self._follow_directory(child)
        for reader in self._readers:
            self.post(reader, PeerChanged(effect.name))
        self.post(creator, Started(effect.id, effect.name))

    def remove(self, agent: str) -> None:
        """End one agent. The run ends with the last."""
        if (host := self.members.pop(agent, None)) is None:
            return
        host.halted = True
        del self.living[agent]
        for table in (self._readers, self.withheld):
            table.pop(agent, None)
        if not self.is_tested:
            del self.hosts[agent]
        card = self._cards.pop(agent, None)
        for name, other in self.members.items():
            other.post(PeerChanged(agent, present=False))
            if card and name in self._readers:
                other.post(Received(card.topic, b"", direct=True))
        if self.stage:
            self.stage.leave(agent)
        if not self.members:
            self.stop()

    def stop(self, code: int = 0) -> None:
        """End the run."""
        if self.exit_code is None:
            self.exit_code = code
            self._stop_all()

    def report(self, problem: Problem) -> None:
        """Log a fault of the environment's."""
        self.faults.append(problem)
        where = f"{problem.place.source.name}:{problem.place.line}"
        line = Log("error", BROKEN_WORLD, {"at": where, "cause": problem.message})
        journals = [host.journal for host in self.hosts.values()]
        for journal in [self._outlet("", self.clock)] if self._outlet else journals:
            journal.log(line)
        if self.ends_at_a_fault:
            self.stop(1)

    def _add(self, definition: Definition, program: Program, journal: Journal) -> ProjectHost:
        name = definition.world.name
        journal = self._outlet(name, self.clock) if self._outlet else journal
        host = ProjectHost(definition, program, journal, self, self._random.getrandbits(48))
        if not self.is_tested:
            host.scripts.tools = dict.fromkeys(definition.tools, Script(real=True))
        self.hosts[name] = self.members[name] = host
        self.living[name] = True
        return host

    def _start(self, host: ProjectHost) -> None:
        host.start()
        if (key := id(host.program)) not in self._reads_directory:
            self._reads_directory[key] = is_read_by(host.program)
        if self._reads_directory[key]:
            self._follow_directory(host)
        if self.stage:
            self.stage.join(host.name)

    def _follow_directory(self, host: ProjectHost) -> None:
        if host.name not in self._readers:
            self._readers[host.name] = None
            for card in self._cards.values():
                host.post(card)

"""The life of agents that are no project's, which can be taken back to any earlier moment."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from math import inf

from volition.agent.definition import Definition
from volition.plans.program import Program
from volition.testing.verification.life import Fault, Life
from volition.testing.verification.model import AgentsModel
from volition.testing.verification.plan_searches import RememberingScripts
from volition.testing.verification.snapshots import Snapshot, reachable
from volition.testing.verification.states import FIRST_ID, States
from volition.testing.verification.steps import Move, Step
from volition.testing.virtual_host import VirtualHost
from volition.testing.virtual_process import VirtualProcess


class _Process(VirtualProcess):
    def __init__(self, model: AgentsModel) -> None:
        super().__init__(model.agents, model.start)
        self._clocks = model.clocks

    def _next_due(self, host: VirtualHost) -> float:
        due, clocks = super()._next_due(host), self._clocks.get(host.name)
        return clocks.next_due(host.core, due) if clocks and host.core and due < inf else due


class RewindableLife(Life):
    """A ``snapshot`` can undo any moves. A transition is one move."""

    model: AgentsModel

    def __init__(self, model: AgentsModel, notes_commits: bool = False) -> None:
        super().__init__(model)
        process = _Process(model)
        self._watch(process)
        process.load_created = self._load_created
        searches = model.plan_searches
        for host in process.hosts.values():
            host.scripts = RememberingScripts(host.definition, searches[host.name])
        self.midway: list[tuple[str, int | None]] = []
        """For each commit within the latest move, the agent and, if it is alone, its state."""
        self.variations = Counter[str]()
        """How many lives have had another ``seed``, a ``shuffle``, or another ``start``."""
        self.states = States(process, model.clocks)
        worlds = [host.world for host in process.hosts.values()]
        self._unchanging = reachable((model.agents, worlds))
        """By id, what no snapshot need look into."""
        self._unchanging |= {id(e): e for e in (self, self.ran, model.clocks, *searches.values())}
        if notes_commits and any(settings.kills for settings in model.settings.values()):
            process.between_commits = self._note_commit
        self.unborn = self._unbooted = self.snapshot()
        # Many stories share the making of the cores. Only a device's first step must precede it.
        if not any(host.devices for host in process.hosts.values()):
            process.boot()
            self.unborn = self.snapshot()

    def begin(self) -> None:
        self.unborn.restore()

    def _vary(self, seed: int, shuffle: bool = False, start: datetime | None = None) -> None:
        self._unbooted.restore()
        self.process.vary(seed, shuffle)
        self.variations.update(seed=seed != 1, shuffle=shuffle, start=start is not None)
        if start:
            zone = self.model.agents[0][0].world.timezone
            self.process.clock.start = start.replace(tzinfo=zone).timestamp() * 1000

    def _load_created(self, name: str, file: str) -> tuple[Definition, Program]:
        files = self.model.load_created(name, file)
        self._unchanging |= reachable(files, self._unchanging)
        return files

    def _note_commit(self, host: VirtualHost) -> None:
        if (settings := self.model.settings.get(host.name)) and settings.kills:
            is_alone = len(self.process.hosts) == 1  # Others may be in the middle of a cycle.
            self.midway.append((host.name, self.states.look().digest() if is_alone else None))

    @property
    def awaits_kill(self) -> bool:
        """Whether a kill at a commit has yet to happen."""
        return any(host.commits_to_live for host in self.process.hosts.values())

    @property
    def has_stopped(self) -> bool:
        """Whether all the agents have, so that no move can change anything."""
        return all(host.halted for host in self.process.hosts.values())

    def snapshot(self) -> Snapshot:
        """The present moment. Plans are compiled first, or each return here would undo that."""
        for host in self.process.hosts.values():
            for plan in host.core.library.ranks if host.core else ():
                _ = plan.code, plan.hash
        return Snapshot(self._members, self._unchanging)

    def take(self, move: Move) -> list[Fault]:
        self.midway = []
        faults = super().take(move)
        self.transitions += 1
        for host in self.process.hosts.values():
            if host.core and host.core.context.last_id < FIRST_ID:
                host.core.context.last_id = FIRST_ID
        return faults

    def disruptions(self) -> Iterator[Move]:
        """Kills and, where they are turned on, outages and their ends."""
        for name, settings in self.model.settings.items():
            host = self.process.hosts[name]
            if host.halted:
                continue
            if settings.kills or host.core is None:
                yield (Step(name, "restart", True),)
            if settings.outages and settings.kills and host.core:
                yield (Step(name, "crash", True),)
            if settings.outages and host.link:
                yield (Step(name, "broker", "down" if host.reachable else "up"),)

    def mortal(self) -> list[str]:
        """The agents that run, and may be killed."""
        hosts = self.process.hosts
        return [
            n for n, each in self.model.settings.items() if each.kills and hosts[n].running_core
        ]

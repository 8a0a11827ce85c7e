"""Several agents under test."""

from collections.abc import Callable, Iterable
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from volition.agent.layout import project_at
from volition.agent.location import AgentLocation, locations_at
from volition.beliefs.builtins import Builtin
from volition.settings import Mistake
from volition.terms.printer import brief
from volition.testing.agent import VirtualAgent
from volition.testing.scenario import advice_on
from volition.testing.virtual_host import VirtualHost
from volition.testing.virtual_process import VirtualProcess, load
from volition.worlds.environment import Environment


class VirtualSociety:
    """The agents that ``volition run`` would start from these paths, on one virtual clock.

    ``society[name]`` is one of them, or one that they have created, as a ``VirtualAgent``. They all
    start at the first step on any, and a step returns once all have done what they can.
    ``seed`` decides their random draws and, with ``shuffle``, the order of their turns.
    """

    def __init__(
        self,
        paths: Iterable[str | PathLike[str]],
        *,
        start: datetime | None = None,
        tools: Iterable[Callable[..., Any] | Builtin] = (),
        seed: int = 1,
        shuffle: bool = False,
    ) -> None:
        if isinstance(paths, str | PathLike):
            paths = [paths]
        named = list(map(Path, paths))
        self._members: dict[VirtualHost, VirtualAgent] = {}
        self._project = next(filter(None, map(project_at, named)), None)
        self._environment: Environment | None = None
        if self._project:
            if len(named) > 1:
                raise Mistake("a project runs without other agents")
            from volition.agent.project import Project
            from volition.testing.project_process import ProjectProcess

            run = ProjectProcess(Project(self._project, tools), start, seed, shuffle=shuffle)
            self._environment = run.stage.world if run.stage else None
            self._process: VirtualProcess = run
            return
        places: list[Path | AgentLocation] = []
        for path in named:
            places.extend(locations_at(path) or [path])
        if not places:
            raise Mistake("a society needs at least one agent")
        tools = list(tools)
        self._process = VirtualProcess([load(place, tools) for place in places], start)
        self._process.vary(seed, shuffle)

    @property
    def environment(self) -> Any:
        """A project's world, or None. The agents sense a change to it at the next step."""
        return self._environment

    @property
    def plans_never_run(self) -> list[str]:
        """``file:line trigger`` for each plan of the agents' own files that none has run."""
        hosts = self._process.hosts.values()
        ran = set().union(*(host.ran for host in hosts))
        plans = {}
        for host in {id(host.program): host for host in hosts}.values():
            own = host.definition.folder or host.definition.path
            root = self._project.parent if self._project else own
            for clause in host.program.clauses:
                where = (clause.place.source.name, clause.place.line)
                if clause.kind == "plan" and Path(where[0]).is_relative_to(root):
                    plans[where] = brief(clause.term.args[1]).strip("{ }")
        return [
            "{}:{} {}".format(*where, text) for where, text in plans.items() if where not in ran
        ]

    def __getitem__(self, name: str) -> VirtualAgent:
        hosts = self._process.hosts
        if name not in hosts:  # An initial goal may be about to create it.
            self._process.start()
        if (host := hosts.get(name)) is None:
            raise Mistake(f"there is no agent {name}. {advice_on(name, hosts, 'agents')}")
        if host not in self._members:
            self._members[host] = Member(self._process, host)
        return self._members[host]

    def advance(self, length: str) -> None:
        """Let time pass for all, such as ``"10m"``."""
        self[next(iter(self._process.hosts))].advance(length)


class Member(VirtualAgent):
    """An agent of a process that exists already."""

    def __init__(self, process: VirtualProcess, host: VirtualHost) -> None:
        self._drive(process, host)

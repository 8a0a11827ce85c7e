"""Running a scenario file: each of its steps is a call on a ``VirtualAgent``."""

from collections.abc import Iterator
from os import PathLike
from os.path import normpath
from pathlib import Path
from textwrap import indent

from volition.agent.layout import PROJECT, TESTS, is_agent, project_at
from volition.agent.project import Project
from volition.config.places import Places
from volition.plans.files import files_in
from volition.plans.program import LoadError, Problem
from volition.settings import Mistake
from volition.testing.agent import VirtualAgent
from volition.testing.scenario import Agent, Scenario, Table
from volition.testing.scenario_file import read_scenario
from volition.testing.society import VirtualSociety


def run_scenario(path: str | PathLike[str], agent: str | PathLike[str] | None = None) -> None:
    """Raises ``AssertionError`` if the scenario fails, and ``LoadError`` for a mistake in a file.

    The agent is by default the folder that holds the scenario's ``tests`` folder.
    """
    __tracebackhide__ = True
    scenario, places = read_scenario(Path(path))
    play(scenario, places, *cast(scenario, Path(agent or agent_of(Path(path)))))


def cast(scenario: Scenario, agent: Path) -> tuple[VirtualAgent, VirtualSociety | None]:
    """The agent that the first steps are for, and the scenario's ``agents`` if it names any."""
    if not (scenario.agents or project_at(agent)):
        alone = VirtualAgent(agent, start=scenario.start)
        alone._process.vary(scenario.seed, scenario.shuffle)
        return alone, None
    home = agent.parent if agent.is_file() else agent
    paths = [normpath(home / path) for path in scenario.agents] or [str(agent)]
    society = VirtualSociety(
        paths, start=scenario.start, seed=scenario.seed, shuffle=scenario.shuffle
    )
    return society[next(iter(society._process.hosts))], society


def agent_of(path: Path) -> Path:
    """The nearest agent folder above a scenario or, for ``tests/NAME.toml``, a ``NAME.asl`` or
    the first project beside ``tests``."""
    folders: Iterator[Path] = (f for p in (path, path.resolve()) for f in p.parents)
    if folder := next((folder for folder in folders if is_agent(folder)), None):
        return folder
    tests = path.absolute().parent
    lone = [*tests.parent.rglob(f"{path.stem}.[aA][sS][lL]")]
    if not lone and (named := read_scenario(path)[0].agents if path.is_file() else ()):
        lone = [tests.parent / named[0]]
    projects = files_in(tests.parent, PROJECT) if tests.name.lower() == TESTS else []
    if projects and (not lone or any(map(_has_python_world, projects))):
        return projects[0]
    return min(lone, default=path.parent) if tests.name.lower() == TESTS else path.parent


def _has_python_world(project: Path) -> bool:
    """Whether its plan files are of no use alone."""
    try:
        return Project(project).world is not None
    except LoadError:
        return False


def play(
    scenario: Scenario, places: Places, agent: VirtualAgent, society: VirtualSociety | None = None
) -> None:
    """Take the steps in order, and stop at the first that fails."""
    __tracebackhide__ = True
    for index, step in enumerate(scenario.steps):
        verb = type(step).__name__.lower()
        try:
            if not isinstance(step, Agent):
                _take(verb, step, agent)
            elif society is None:
                raise Mistake("there is only one agent", advice="List them all under agents.")
            else:
                agent = society[step.agent]
        except AssertionError as error:
            if not error.args:
                raise
            place = places["steps", index, verb]
            headline, _, rest = str(error).partition("\n")
            where = f"{place.source.name}:{place.line}"
            raise AssertionError(f"{where}: {headline}\n{indent(rest, '  ')}") from None
        except ValueError as error:
            key, advice = (error.key, error.advice) if isinstance(error, Mistake) else ((), "")
            place = places["steps", index, *(key or [verb])]
            raise LoadError([Problem(place, str(error), advice)]) from None


def _take(verb: str, step: Table, agent: VirtualAgent) -> None:
    options = step.given
    subject, method = options.pop(verb), getattr(agent, verb)
    if isinstance(subject, Table):
        method(**subject.given)
    elif subject is True:
        method()
    else:
        method(subject, **options)

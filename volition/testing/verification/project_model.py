"""A project, and the little that can happen to it from outside its own environment."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Final

from volition.agent.project import Project
from volition.beliefs.builtins import Builtin
from volition.plans.checks.survey import Survey
from volition.plans.checks.uses import Role
from volition.plans.program import LoadError, Problem, Program
from volition.settings import Mistake
from volition.testing.checks import literal_of
from volition.testing.scenario import Agent, advice_on
from volition.testing.verification.model import Model, calls_in, unknown_names, with_created
from volition.testing.verification.moves import Surroundings, step_of
from volition.testing.verification.settings import SETTINGS, read_settings
from volition.testing.verification.steps import Source, Step

_OF_AGENTS_ONLY: Final = {
    "never": "Its environment says what the world does.",
    "unknown": "Its environment says what is perceived.",
    "kills": "Its agents store nothing, and so cannot restart.",
    "outages": "It has no broker.",
}


class ProjectModel(Model):
    """One ``verify.toml`` is for all its agents. Raises ``LoadError``."""

    def __init__(self, path: Path, tools: Iterable[Callable[..., Any] | Builtin] = ()) -> None:
        super().__init__([path], tools)
        self.project = project = Project(path, self.tools)
        project.require_no_errors()
        if not project.agents:
            raise ValueError(f"{path} has no agent to verify")
        self.agents, self.warnings = project.agents, list(project.problems)
        self.settings, self.places = read_settings(path.parent, SETTINGS)
        for key in _OF_AGENTS_ONLY.keys() & self.settings.model_fields_set:
            message = f"{key} does not apply to a project"
            raise LoadError([Problem(self.places[key,], message, _OF_AGENTS_ONLY[key])])
        self.start, self.home = self.settings.start, path.parent
        listed = list({id(program): program for _, program in self.agents}.values())
        self.programs = with_created(listed, lambda file: project.created("created", file)[1])
        self.asks_approval = any("approval" in calls_in(each) for each in self.programs)
        self.opening: list[Step] = []
        """The usual script of each tool, for each agent."""
        self.scripts: list[list[Step]] = []
        """The outcomes of each tool, for each agent."""
        self.sources: list[Source] = []
        self.worlds: list[tuple[list[str], Surroundings]] = []
        """The names of the agents that have one program, and what can happen to each."""
        try:
            for program in listed:
                self._add(program)
            self._check_goals()
            self.sources += self._written_steps()
        except Mistake as mistake:
            problem = Problem(self.places[mistake.key], str(mistake), mistake.advice)
            raise LoadError([problem]) from None
        known = set().union(*(world.known for _, world in self.worlds))
        if problems := list(unknown_names(self.settings, self.places, known)):
            raise LoadError(problems)

    def _add(self, program: Program) -> None:
        definitions = [definition for definition, its in self.agents if its is program]
        names = [definition.world.name for definition in definitions]
        goals = self.settings.goals
        if goals is not None:
            goals = tuple(goal for goal in goals if self._has_plan(program, goal))
        own = self.settings.model_copy(update={"goals": goals, "steps": ()})
        world = Surroundings(definitions[0], program, own, self.programs, wide=True)
        self.worlds.append((names, world))
        for name in names:
            self.opening += [step._replace(agent=name) for step in world.opening]
            self.scripts += [[s._replace(agent=name) for s in e] for e in world.scripts.values()]
        for source in world.sources:
            moves = [(step._replace(agent=name),) for (step,) in source.moves for name in names]
            self.sources.append(source._replace(moves=moves))

    def _has_plan(self, program: Program, goal: str) -> bool:
        try:
            functor = literal_of(goal).functor
        except Mistake as mistake:
            raise Mistake(str(mistake), "goals") from None
        survey = Survey(program, self.agents[0][0].world.vocabulary, strict=False)
        return functor in survey.literals[Role.PLANNED]

    def _check_goals(self) -> None:
        for at, goal in enumerate(self.settings.goals or ()):
            if not any(self._has_plan(program, goal) for program in self.programs):
                raise Mistake(f"no agent has a plan for {goal}", "goals", at)

    def _written_steps(self) -> Iterator[Source]:
        """As in a scenario, they are for the first agent until one names another."""
        names, agent, moves = [d.world.name for d, _ in self.agents], self.first, []
        for at, written in enumerate(self.settings.steps):
            if not isinstance(written, Agent):
                moves.append((step_of(agent, written),))
            elif (agent := written.agent) not in names:
                advice = advice_on(agent, names, "agents")
                raise Mistake(f"there is no agent {agent}", "steps", at, advice=advice)
        if moves:
            yield Source("steps", moves, f"the {len(moves)} of {SETTINGS}")

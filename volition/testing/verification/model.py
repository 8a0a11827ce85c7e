"""Some agents, and the world that is imagined around them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from fnmatch import filter as matching
from functools import cache
from pathlib import Path
from typing import Any, Final

from volition.agent.definition import Definition
from volition.agent.location import AgentLocation, locations_at
from volition.beliefs.builtins import Builtin
from volition.config.places import Places
from volition.plans import bdi
from volition.plans.checks import check, check_together
from volition.plans.program import Clause, LoadError, Problem, Program
from volition.settings import Mistake
from volition.terms.model import Struct, struct
from volition.terms.syntax import RULE
from volition.terms.traversal import structures
from volition.testing.checks import term_of
from volition.testing.scenario import advice_on
from volition.testing.verification.clocks import Clocks
from volition.testing.verification.moves import Surroundings
from volition.testing.verification.plan_searches import PlanSearches
from volition.testing.verification.settings import SETTINGS, Settings, read_settings
from volition.testing.virtual_process import load, load_created

ASSUMED: Final = "the_world_never"
"""The name of the property that stands for each ``never`` of ``verify.toml``."""
_CHANCE: Final = (".random", ".shuffle", "math.random", "math.randomlyChoose")


class Model:
    """What is being verified: an ``AgentsModel`` or a ``ProjectModel``."""

    def __init__(self, paths: Sequence[Path], tools: Iterable[Callable[..., Any] | Builtin]):
        self.paths, self.tools = paths, list(tools)
        self.agents: list[tuple[Definition, Program]] = []
        self.programs: list[Program] = []
        """Each once, with those that a ``.create_agent`` names."""
        self.warnings: list[Problem] = []
        self.start: datetime | None = None
        self.home = Path()
        """The folder whose ``tests`` a story is for."""

    @property
    def first(self) -> str:
        """The name of the first agent."""
        return self.agents[0][0].world.name

    @property
    def properties(self) -> int:
        """How many clauses of ``bdi::never`` the files have."""
        return len(
            {(c.place, c.module) for program in self.programs for c in properties_of(program)}
        )


class AgentsModel(Model):
    """Agents that a daemon would run. Raises ``LoadError`` for a mistake in any of their files."""

    def __init__(
        self, paths: Sequence[Path], tools: Iterable[Callable[..., Any] | Builtin] = ()
    ) -> None:
        super().__init__(paths, tools)
        places: list[Path | AgentLocation] = []
        for path in paths:
            places.extend(locations_at(path) or [path])
        loaded = [load(place, self.tools) for place in places]
        self.load_created = cache(load_created)
        listed = [program for _, program in loaded]
        self.programs = with_created(listed, lambda file: load_created("created", str(file))[1])
        check_together(self.programs)
        self.warnings = list(dict.fromkeys(p for each in self.programs for p in each.problems))
        self.chance = [name for name in _CHANCE if any(name in calls_in(p) for p in self.programs)]
        """The internal actions and functions by which the plans draw random values."""
        self.creates = any(".create_agent" in calls_in(program) for program in listed)
        self.settings: dict[str, Settings] = {}
        self.places: dict[str, Places] = {}
        self.clocks: dict[str, Clocks] = {}
        self.narrow: dict[str, Surroundings] = {}
        self.wide: dict[str, Surroundings] = {}
        for definition, program in loaded:
            self._add(definition, program, [p for p in self.programs if p is not program])
        self.plan_searches = {d.world.name: PlanSearches(d, program) for d, program in self.agents}
        self.start = next((each.start for each in self.settings.values() if each.start), None)
        self.home = self.agents[0][0].folder or paths[0].parent
        zone = self.agents[0][0].world.timezone
        self.days = [] if self.start else [g for c in self.clocks.values() for g in c.days(zone)]
        """Those on which some walks start, in groups that are equally likely."""
        is_refused = any(each.shuffle is False for each in self.settings.values())
        self.shuffles = (len(loaded) > 1 or self.creates) and not is_refused
        """Whether some walks have another order of turns."""

    @property
    def walks_go_further(self) -> bool:
        """Whether they can reach any state that the breadth-first search cannot."""
        has_inputs = any(world.sources for world in self.wide.values())
        return bool(has_inputs or self.chance or self.shuffles or self.days)

    def _add(self, definition: Definition, program: Program, others: list[Program]) -> None:
        name, path = definition.world.name, definition.path
        file = SETTINGS if definition.folder else f"{path.stem}.{SETTINGS}"
        settings, places = read_settings(definition.folder or path.parent, file)
        self.settings[name], self.places[name] = settings, places
        program = _with_assumptions(definition, program, settings, places)
        self.agents.append((definition, program))
        try:
            self.narrow[name] = Surroundings(definition, program, settings, others, wide=False)
        except Mistake as mistake:
            raise LoadError([Problem(places[mistake.key], str(mistake))]) from None
        self.wide[name] = Surroundings(definition, program, settings, others, wide=True)
        values = self.narrow[name].values
        self.clocks[name] = Clocks(program, values, bool(definition.world.schedules))
        if problems := list(unknown_names(settings, places, self.wide[name].known)):
            raise LoadError(problems)


def properties_of(program: Program) -> list[Clause]:
    """Its clauses of ``bdi::never``."""
    heads = [(c, c.term.args[0] if c.kind == "rule" else c.term) for c in program.clauses]
    return [clause for clause, head in heads if getattr(head, "functor", None) is bdi.NEVER]


def calls_in(program: Program) -> set[str]:
    """The name of every term in it."""
    return {part.functor.name for c in program.clauses for part in structures(c.term, True)}


def with_created(listed: list[Program], read: Callable[[Path], Program]) -> list[Program]:
    """Add the plan files that these name in ``.create_agent``, and those that they name."""
    programs, files = list(listed), set[Path]()
    for clause in (clause for program in programs for clause in program.clauses):
        for part in structures(clause.term, True):
            named = part.args[1] if part.functor.name == ".create_agent" and part.args[1:] else 0
            if type(named) is not str:
                continue
            if (file := (Path(clause.place.source.name).parent / named).resolve()) not in files:
                files.add(file)
                with suppress(LoadError, ValueError, OSError):  # The step fails when it is taken.
                    programs.append(read(Path(clause.place.source.name).parent / named))
    return programs


def _with_assumptions(
    definition: Definition, program: Program, settings: Settings, places: Places
) -> Program:
    """As properties, they are judged at the same moments as the agent's own."""
    clauses = list(program.clauses)
    for at, text in enumerate(settings.never):
        place = places["never", at]
        try:
            rule = Struct(RULE, (Struct(bdi.NEVER, (struct(ASSUMED, at),)), term_of(text)))
        except Mistake as mistake:
            raise LoadError([Problem(place, str(mistake))]) from None
        clauses.append(Clause("rule", rule, place))
    if not settings.never:
        return program
    program = replace(program, clauses=clauses)
    source = places["never", 0].source
    found = check(program, definition.world.vocabulary, strict=False)
    if problems := [replace(p, severity="error") for p in found if p.place.source == source]:
        raise LoadError(problems)
    return program


def unknown_names(settings: Settings, places: Places, known: set[str]) -> Iterator[Problem]:
    """The names in ``values`` and ``ignore`` that are not among the ``known``."""
    names = sorted(known)
    for name in settings.values.keys() - known:
        message = f"there is no variable, entity or tool {name} that takes values"
        yield Problem(places["values", name], message, advice_on(name, names, "names"))
    for at, pattern in enumerate(settings.ignore):
        if not matching(names, pattern):
            message = f"no input is named {pattern}"
            yield Problem(places["ignore", at], message, advice_on(pattern, names, "names"))

"""What the world can do to one agent, worked out from its files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Any, Final

from volition.agent.definition import Definition
from volition.agent.layout import TESTS
from volition.percepts.settings import PerceptSettings
from volition.percepts.topics import overlap
from volition.plans import bdi
from volition.plans.checks.survey import Survey, annotations
from volition.plans.checks.uses import Role, uses_in
from volition.plans.files import entry, files_in
from volition.plans.loader import SHIPPED
from volition.plans.program import LoadError, Program
from volition.plans.values import Values
from volition.plans.vocabulary import action_name
from volition.terms.model import (
    BDI,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    atom_name,
    is_constant,
    struct,
)
from volition.terms.printer import show
from volition.terms.traversal import structures
from volition.terms.unification import rename, variables
from volition.testing.module_scenarios import module_scenarios
from volition.testing.scenario import Table
from volition.testing.scenario_file import read_scenario
from volition.testing.verification import samples
from volition.testing.verification.choices import Choices
from volition.testing.verification.computations import Computations
from volition.testing.verification.measures import Measures
from volition.testing.verification.messages import Messages, is_reversible
from volition.testing.verification.settings import Settings
from volition.testing.verification.steps import Source, Step, listing, wait
from volition.tools.schema import Tool

_REPORTED: Final = {"state", "attributes", "event"}
_SENDS: Final = (".send", ".broadcast", ".acl.send", ".acl.say")


class Surroundings:
    """One agent's inputs. The ``wide`` ones, for random walks, have more devices and values."""

    def __init__(
        self,
        definition: Definition,
        program: Program,
        settings: Settings,
        others: Sequence[Program],
        wide: bool,
    ) -> None:
        self.agent = definition.world.name
        self._definition, self._settings, self._wide = definition, settings, wide
        vocabulary = definition.world.vocabulary
        # The plans behind dev::ensure are about any entity, but only one that the agent names.
        clauses = [c for c in program.clauses if not c.place.source.name.endswith("/_devices.asl")]
        # A value that one agent sends may be compared by another.
        talks = any(_sends(each) for each in (program, *others))
        heard = [c for other in others if talks and other is not program for c in other.clauses]
        self.values = values = Values(clauses, vocabulary, heard)
        computations = Computations([*clauses, *heard], values, vocabulary)
        self._choices = Choices(values, Measures([*clauses, *heard], values), computations, wide)
        self._survey = Survey(program, vocabulary, strict=False)
        self._told = {
            use.term.functor
            for other in others
            for clause in other.clauses
            for use in uses_in(clause)
            if use.role is Role.DATA and type(use.term) is Struct
        }
        self.known: set[str] = set()
        """The names that ``values`` and ``ignore`` could have."""
        self.opening: list[Step] = []
        """The steps that come before the agent starts."""
        self.slowing: list[Step] = []
        """The steps that make its devices slow."""
        self.scripts = dict(self._scripts())
        """For each tool, its outcomes. The first is the usual one."""
        self.opening += [s[0] for s in self.scripts.values() if "returns" in s[0].options]
        found = [*self._messages(), *self._devices(), *self._goals(), *self._beliefs()]
        if written := [(step_of(self.agent, step),) for step in settings.steps]:
            found.append(Source("steps", written, f"the {len(written)} of verify.toml"))
        self.sources = [self._with_examples(source) for source in found if source.moves]

    def _chosen(self, *names: str) -> list[Any] | None:
        self.known.update(names)
        return next(filter(None, map(self._settings.values.get, names)), None)

    def _is_ignored(self, *names: str) -> bool:
        self.known.update(names)
        return any(fnmatchcase(name, each) for name in names for each in self._settings.ignore)

    def _messages(self) -> Iterator[Source]:
        definition, config = self._definition, self._definition.config
        if config is None:
            return
        groups: dict[str, list[PerceptSettings]] = {}
        for percept in config.percepts:
            if not self._is_ignored(action_name(percept.percept.pattern.functor)):
                groups.setdefault(percept.topic.text, []).append(percept)
        hears = (
            config.broker or config.http or (definition.features and definition.features.sources)
        )
        messages = Messages(self.agent, config, self._choices, self._chosen, self._settings.unknown)
        for filter, percepts in groups.items() if hears else ():
            made = list(messages.sources(percepts)) if all(map(is_reversible, percepts)) else []
            yield from (source for source in made if not self._is_ignored(source.name))
            if made:
                continue
            if moves := [(step,) for step in self._sent_in_scenarios(percepts[0])]:
                yield Source(filter, moves, f"the {len(moves)} messages of the agent's scenarios")
            else:
                self._choices.gaps.append(
                    f"{filter}: no message can be made up; send some in a scenario"
                )

    def _sent_in_scenarios(self, percept: PerceptSettings) -> list[Step]:
        sent = [step for step in self._told_in_scenarios if step.verb == "send"]
        return [s for s in sent if overlap(tuple(s.subject.split("/")), percept.subscription)]

    @cached_property
    def _told_in_scenarios(self) -> list[Step]:
        """What devices say in the scenarios of the agent and its modules."""
        folder = self._definition.folder
        files = files_in(entry(folder, TESTS), ".toml") if folder else []
        readers = [read for _, read in module_scenarios(self._definition)]
        readers += [partial(read_scenario, file) for file in files]
        found: dict[str, Step] = {}
        for read in readers:
            with suppress(LoadError):
                scenario = read()[0]
                for written in () if scenario.agents else scenario.steps:
                    step = step_of(self.agent, written)
                    step.options.pop("every", None)
                    is_report = step.verb == "device" and step.options.keys() <= _REPORTED
                    if step.verb == "send" or (is_report and step.options):
                        found[repr(step)] = step
        return list(found.values())

    def _with_examples(self, source: Source) -> Source:
        """Scenarios have values that no analysis would find, such as a table of prices."""
        if not self._wide or self._settings.values or not self._settings.unknown:
            return source
        told = [(step,) for step in self._told_in_scenarios if step.subject == source.name]
        new = [move for move in told if move not in source.moves]
        return source._replace(moves=[*source.moves, *new[:8]])

    def _devices(self) -> Iterator[Source]:
        if not self._definition.world.devices:
            return
        from volition.testing.verification.entities import Entities

        folder = self._definition.folder
        found = Entities(self.agent, folder, self._choices, self._chosen, self._settings)
        # A test's first device step makes the stand-ins.
        self.opening += [Step(self.agent, "device", e.id) for e in found.entities[:1]]
        self.slowing = found.slowing()
        yield from (found.source(e) for e in found.entities if not self._is_ignored(e.id))
        if found.has_unnamed:
            self._choices.gaps.append(
                "other entities: a plan is about any entity, and only these report"
            )

    def _goals(self) -> Iterator[Source]:
        """Those that have plans, and that nothing in the agents' files posts."""
        if (written := self._settings.goals) is not None:
            moves = [(Step(self.agent, "goal", goal),) for goal in written]
            yield Source("goals", moves, ", ".join(written))
            return
        survey, vocabulary = self._survey, self._definition.world.vocabulary
        posted = {*survey.literals[Role.POSTED], *self._told}
        posted |= {goal.functor for goal, _ in survey.declarations(bdi.WANTED)}
        posted.add(Functor.of("kqml_received", 4))
        posted |= {p.pattern.functor for p in vocabulary.percepts}
        posted |= {goal.functor for goal in vocabulary.outside_goals}
        heads = [
            goal for goal, use in survey.each(Role.PLANNED) if _is_own(use.clause.place.source.name)
        ]
        for goal, use in survey.declarations(bdi.GOAL):
            heads += [goal] if "improvise" in annotations(use.term) else []
        config = self._definition.config
        buttons = [each.goal for each in config.expose if each.goal] if config else []
        yield from self._literals(
            "goal", [*(g for g in heads if g.functor not in posted), *buttons]
        )

    def _beliefs(self) -> Iterator[Source]:
        """Those that a plan awaits and nothing supplies, and the switches that a person has."""
        if self._definition.world.in_project:
            return  # Those are its environment's percepts.
        survey, config = self._survey, self._definition.config
        supplied = {*survey.literals[Role.FACT], *survey.literals[Role.ADDED], *self._told}
        supplied |= {p.pattern.functor for p in self._definition.world.vocabulary.percepts}
        awaited = [
            belief
            for belief, use in survey.each(Role.AWAITED)
            if belief.functor not in supplied and belief.functor.ns != BDI and not belief.annots
            if _is_own(use.clause.place.source.name) and not belief.functor.name.startswith("jag_")
        ]
        for each in config.expose if config else ():
            if each.belief and each.kind == "switch" and not each.places:
                awaited.append(each.belief)
            elif each.belief and each.kind in ("switch", "number", "select"):
                self._choices.gaps.append(
                    f"{show(each.belief)}: a person's changes; list them in steps"
                )
        for source in self._literals("believe", awaited):
            gone = [(step._replace(verb="forget"),) for (step,) in source.moves]
            yield Source(source.name, [*source.moves, *gone], f"{source.summary}; forgotten")

    def _literals(self, verb: str, patterns: Sequence[Struct]) -> Iterator[Source]:
        texts: dict[Functor, dict[str, None]] = {}
        sign = "!" if verb == "goal" else "+"
        for pattern in patterns:
            if self._is_ignored(action_name(pattern.functor)):
                continue
            bare = Struct(pattern.functor, pattern.args)
            free = list(variables(bare))
            slots = {a: (p.functor, at) for p in structures(bare) for at, a in enumerate(p.args)}
            choices = [self._arguments(slots.get(var, var)) for var in free]
            where = f"{sign}{pattern.functor!r}"
            for var in free:
                self._choices.check(where, var.name, slots.get(var, var))
            for each in self._choices.combine(where, choices):
                filled = show(rename(bare, dict(zip(free, each, strict=True))))
                texts.setdefault(pattern.functor, {})[filled] = None
        for functor, each_text in texts.items():
            moves = [(Step(self.agent, verb, text),) for text in each_text]
            yield Source(f"{sign}{functor!r}", moves, ", ".join(each_text))

    def _arguments(self, slot: Any) -> list[Term]:
        met = [each for each in self.values.of(slot) if is_constant(each)]
        found: list[Term] = [each for each in met if not isinstance(each, (int, float))]
        if len(found) < len(met) or self.values.adjustments(slot):
            found += samples.numbers(met, self.values.adjustments(slot), self._wide)
        if [type(each) for each in found] == [str]:  # It may be the one that a plan refuses.
            return list(dict.fromkeys([*found, *samples.texts(found, False)]))
        return found or (["a", "b"] if self._wide else ["a"])

    def _scripts(self) -> Iterator[tuple[str, list[Step]]]:
        mentioned = {
            action_name(f) for role in (Role.STEP, Role.DATA) for f in self._survey.literals[role]
        }
        mentioned |= set(self._definition.tools) if self._survey.open[Role.STEP] else set()
        for name, tool in self._definition.tools.items():
            if name in mentioned or tool.signature.result is not None:
                yield name, [Step(self.agent, "tool", name, each) for each in self._outcomes(tool)]

    def _outcomes(self, tool: Tool) -> list[dict[str, Any]]:
        successes: list[dict[str, Any]] = [{}]
        if (schema := tool.signature.result) is not None:
            namespace, _, bare = tool.name.rpartition("::")
            arities = tool.signature.arities[::-1]
            steps = [struct(bare, *[0] * n, ns=namespace or "default").functor for n in arities]
            used = next((f for f in steps if f in self._survey.literals[Role.STEP]), steps[0])
            listed = self._chosen(tool.name)
            successes = [{"returns": r} for r in listed or self._results(tool.name, schema, used)]
            if {"type": "null"} in schema.get("anyOf", ()) and not listed:
                successes.append({})  # It returns None.
        timeout = tool.policy.timeout
        slow = wait("", min(timeout / 2, 60_000) if timeout else 60_000).subject
        outcomes = successes + [each | {"takes": slow} for each in successes[:4]]
        if self._settings.failures:
            outcomes.append({"fails": "a failure that verify made up"})
            outcomes.append(successes[0] | {"takes": wait("", 2 * (timeout or 1_800_000)).subject})
        return outcomes

    def _results(self, name: str, schema: Mapping[str, Any], step: Functor) -> list[Any]:
        slot = (step, step.arity - 1)
        found = self._choices.of(name, "its result", schema, [slot])
        is_unread = not schema and not self.values.of(slot) and found[:2] == [0, 1]
        return ["a", "b"] if is_unread or not found else found

    def gaps(self, called: set[str]) -> list[str]:
        """What the plans tell apart and these inputs may not, for people."""
        unused = tuple(f"{name}: " for name in self.scripts.keys() - called)
        return [gap for gap in dict.fromkeys(self._choices.gaps) if not gap.startswith(unused)]

    def summary(self, called: set[str]) -> Iterator[str]:
        """A line for each input."""
        yield from (f"{source.name}: {source.summary}" for source in self.sources)
        for name in sorted(called.intersection(self.scripts)):
            outcomes = [step.options for step in self.scripts[name]]
            returned = [each["returns"] for each in outcomes if each.keys() == {"returns"}]
            returned += [None] if returned and {} in outcomes else []
            good = f"returns {listing(returned)}" if returned else "succeeds"
            yield f"{name}: {good}; is slow" + "; fails; overruns" * self._settings.failures


def _sends(program: Program) -> bool:
    """Whether any of its messages can carry a value."""
    parts = (part for clause in program.clauses for part in structures(clause.term, True))
    return any(
        type(arg) is Var or (type(arg) in (Struct, Cons) and atom_name(arg) is None)
        for part in parts
        if part.functor.name in _SENDS
        for arg in part.args[1:]
    )


def _is_own(file: str) -> bool:
    return not file.startswith(str(SHIPPED))


def step_of(agent: str, written: Table) -> Step:
    """A step of a file, for one agent."""
    options = {k: v.given if isinstance(v, Table) else v for k, v in written.given.items()}
    verb = type(written).__name__.lower()
    return Step(agent, verb, options.pop(verb), options)

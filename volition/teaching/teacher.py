"""From a sentence to a proposal: the files of a module, and all that the person is to be shown."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Final

from volition.agent.ask.house import placed
from volition.agent.definition import Definition
from volition.agent.layout import MODULES
from volition.agent.location import AgentLocation
from volition.agent.stored_agent import stored_core
from volition.devices.language.finder import DeviceFinder
from volition.devices.saved import read_saved
from volition.plans.files import entry, names_in
from volition.teaching import shipped, source
from volition.teaching.calendar import duration
from volition.teaching.inventory import Inventory
from volition.teaching.meaning import understand
from volition.teaching.model import Models
from volition.teaching.rule import Declined, Rule, Run, Set, Toggle, Use
from volition.teaching.scenario import scenario
from volition.teaching.surroundings import Surroundings
from volition.teaching.trial import trial_in
from volition.teaching.usage import UsageRecorder
from volition.teaching.variables import unheard
from volition.teaching.wording import Wording

VERIFY_SECONDS: Final = 10
_NAME: Final = r"[a-z][a-z0-9_]{0,59}"


@dataclass
class Proposal:
    """Nothing is installed until its files are written."""

    name: str
    rule: list[str]
    """The rule in words."""
    files: dict[str, str]
    """By their names in ``modules/``."""
    findings: list[str] = field(default_factory=list)
    needs_review: bool = False
    """Whether a person must see it first, for a guess at the wording or a value that is new."""


class Teacher:
    """For one agent, running or not. Raises ``LoadError`` for a mistake in its files."""

    def __init__(self, location: AgentLocation, store: str | None = None) -> None:
        if location.parameters:
            raise Declined("A template's modules are those of all its agents, so it is not taught.")
        self._location, self._state = location, location.state(store)
        rows = self._state.read() or {}
        definition, core = Definition(location, allow_unset=True), stored_core(location, rows)
        config, self._world = definition.config, definition.world
        assert config is not None
        self._records = read_saved(location.folder) or {}
        self._records |= core.entities.records if core.entities else {}
        if config.devices and not (self._records or config.percepts):
            raise Declined(f"No device is known yet. Run: volition devices {location} --save")
        entities = placed([record.entity for record in self._records.values()], config.ask.floors)
        inventory = Inventory(config, core)
        self.around = Surroundings(
            DeviceFinder(entities if config.devices else ()),
            config.ask.tools,
            inventory.steps,
            list(config.tools.notify.to) if config.tools.notify else (),
            config.location is not None,
            inventory.percepts,
            inventory.unlisted,
        )
        self.models = (
            Models(config, core, UsageRecorder(location, store)) if config.models else None
        )
        self._taken = {module.namespace for module in config.modules}
        self._taken |= {library.namespace for library in config.libraries}
        self._taken |= {
            n.lower().partition(".")[0] for n in names_in(entry(location.folder, MODULES))
        }

    def propose(
        self,
        sentence: str,
        name: str | None = None,
        seconds: float = VERIFY_SECONDS,
        stage: Callable[[str], object] = lambda _: None,
    ) -> Proposal:
        """Read a sentence, and try the rule out. Raises ``Declined``."""
        if name is not None and (name in self._taken or not re.fullmatch(_NAME, name)):
            raise Declined(f'"{name[:60]}" is taken, or is not a name like porch_light.')
        stage("reading the sentence")
        choose, fill = (self.models.choose, self.models.fill) if self.models else (None, None)
        meaning, notes = understand(self.around, sentence, choose, fill)
        proposal = self._draft(sentence, meaning, name or self._name(meaning), with_effects=True)
        with trial_in(self._location, self._records.values()) as trial:
            stage("checking the rule")
            trial.put(proposal.files)
            checked = "Checked: it loads, and passes its scenario."
            if failure := trial.check(proposal.name):
                proposal = self._draft(sentence, meaning, proposal.name, with_effects=False)
                trial.put(proposal.files)
                if isinstance(meaning, Use) or trial.check(proposal.name):
                    raise Declined(f"The rule would not work in this agent:\n{failure}")
                cause = failure.partition("\n")[0].partition(": ")[2]
                checked = f"Warning: a guard or an approval may stop it. Its scenario {cause}."
            stage("verifying")
            verified = trial.verify(seconds)
            stage("replaying the history")
            notes += [] if isinstance(meaning, Use) else unheard(meaning)
            proposal.needs_review = bool(notes)
            proposal.findings = [*notes, checked, verified, *trial.replay(self._state)]
        return proposal

    def _draft(
        self, sentence: str, meaning: list[Rule] | Use, name: str, with_effects: bool
    ) -> Proposal:
        if isinstance(meaning, Use):
            words = list(shipped.in_words(meaning, self.around))
            plans, manifest = shipped.copied(meaning, name)
        else:
            wording = Wording(self.around)
            words = [line for rule in meaning for line in wording.rule(rule)]
            plans = source.plans(meaning, wording)
            manifest = "\n".join(self._manifest(meaning, with_effects))
        heading = source.comment(f"Taught as: {sentence}")
        return Proposal(
            name, words, {f"{name}.toml": manifest, f"{name}.asl": f"{heading}\n\n{plans}"}
        )

    def _manifest(self, rules: Sequence[Rule], with_effects: bool) -> Iterator[str]:
        for schedule in source.schedules(rules):
            yield "[[schedules]]"
            yield from (f"{key} = {source.toml(value)}" for key, value in schedule.items())
            yield ""
        for rule, goal in zip(rules, source.goal_names(rules), strict=True):
            story = scenario(rule, goal, self._world, with_effects)
            yield "[[scenarios]]"
            yield from (f"{key} = {source.toml(story[key])}" for key in ("name", "start"))
            yield from ["steps = [", *(f"  {source.toml(s)}," for s in story["steps"]), "]", ""]

    def _name(self, meaning: list[Rule] | Use) -> str:
        if isinstance(meaning, Use):
            base = f"my_{meaning.module}"
        else:
            base = re.sub("[^a-z0-9]+", "_", _summary(meaning[0]).lower())
            base = base[:50] if base[0].isalpha() else f"rule_{base[:45]}"
        names = (f"{base}_{n}" if n > 1 else base for n in count(1))
        return next(name for name in names if name not in self._taken)


def _summary(rule: Rule) -> str:
    """As in "porch_light at sunset"."""
    deeds = [s.entity.id.partition(".")[2] for s in rule.steps if isinstance(s, Set | Toggle)]
    deeds += [step.shape.name for step in rule.steps if isinstance(step, Run)]
    deed = deeds[0] if deeds else "notify"
    if rule.is_scheduled:
        return f"{deed} at {rule.at}" if rule.at else f"{deed} every {duration(rule.interval)}"
    cause = (*rule.triggers, *rule.conditions)[0].tests[0].entity
    return f"{deed} on {cause.id.partition('.')[2]}"

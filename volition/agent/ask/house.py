"""The agent's devices, as ``volition ask`` reads requests about them and shows them to a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Final

from volition.agent.ask.report import Task, Understanding
from volition.devices.entity import STATE, Entity, Value
from volition.devices.language.answers import Answerer
from volition.devices.language.commands import CommandReader, Reading, Setting
from volition.devices.language.finder import DeviceFinder
from volition.devices.language.nouns import implied_nouns
from volition.devices.language.settings import in_words
from volition.devices.records import Record
from volition.llm.ask.briefing import Excerpt
from volition.llm.english.clauses import Clause, is_remark
from volition.llm.english.times import Times
from volition.llm.english.typos import corrected, corrections
from volition.llm.english.words import Word, listed, singular, words
from volition.llm.privacy import is_private
from volition.planning.simulation import NOW, Simulation
from volition.terms.convert import from_python
from volition.terms.model import Struct, struct
from volition.terms.printer import show

SHOWN: Final = 6
"""How many devices a model is shown at once. More cost time, and mislead a small one."""


class House:
    """The devices as they are now. Its methods run in the time slices that paced ``finder``."""

    def __init__(self, finder: DeviceFinder, records: Mapping[str, Record], times: Times) -> None:
        self.finder, self._records, self._times = finder, records, times
        self.referents: Sequence[Entity] = ()
        """What "it" and "them" mean."""

    def values(self, id: str) -> Mapping[str, Value] | None:
        """None while the entity is unavailable."""
        record = self._records.get(id)
        return record.values if record and record.available else None

    def reader(self) -> CommandReader:
        """For the sentences of one request."""
        return CommandReader(
            self.finder, lambda id: self.values(id) or {}, self._times, self.referents
        )

    def read(self, sentences: Sequence[Clause]) -> list[Reading]:
        """The plain commands in a request. One sentence may hold an exception to another."""
        spoken = [word for each in sentences for word in (Word(",", 0, 0), *each.words)][1:]
        reader = self.reader()
        best = as_written = reader.read(spoken)
        is_clear = all(reading and not reading.doubt for reading in as_written)
        for typos in () if is_clear else corrections(self.finder.typos(spoken)):
            best = max(best, self.reader().read(corrected(spoken, typos)), key=_extent)
        self.referents = reader.referents if best is as_written else ()
        # What rests on a correction is asked back: "the garbage door" may be no typo.
        return [
            replace(each, doubt=each.doubt or "whether")
            if each.settings and each not in as_written
            else each
            for each in best
        ]

    def answer(self, question: Sequence[Word]) -> str | None:
        """The answer to a plain question, after any typos that it rests on."""
        for typos in [(), *corrections(self.finder.typos(question))]:
            answerer = Answerer(self.finder, self.values, self.referents)
            if answer := answerer.answer(corrected(question, typos)):
                self.referents = answerer.referents
                return " ".join([*map(str, typos), answer])
        return None

    def understanding(self, reading: Reading, reason: str = "") -> Understanding:
        """A reading's tasks or, if it is in doubt, its question."""
        tasks = [self._task(setting, reason) for setting in reading.settings]
        names = dict.fromkeys(self.finder.label(s.entity) for s in reading.settings)
        question = {
            "": "",
            "which": f"Which do you mean: {listed(names, 'or')}?",
            "whether": f"Do you mean {listed(task.label for task in tasks)}?",
            "when": "At what time?",
        }[reading.doubt]
        return Understanding(tasks, reading.faults, question)

    def is_background(self, reading: Reading, others: Sequence[Reading]) -> bool:
        """Whether a phrase only gives the reason for the others, as "I am going out" does."""
        ids = {setting.entity.id for other in others for setting in other.settings}
        theirs = {word for id in ids for word in self.finder.descriptions[id].all}
        named = set(map(singular, reading.words)) & self.finder.places
        return is_remark(reading.words) and named - {"room", "floor"} <= theirs

    def _task(self, setting: Setting, reason: str) -> Task:
        entity = setting.entity
        return Task(
            goal=show(struct("command", _action(entity, setting.key, setting.value), ns="dev")),
            label=f"{self.finder.label(entity)}: {in_words(setting.key, setting.value)}",
            subject=entity.id,
            due=setting.due,
            reason=reason,
            is_command=True,
        )

    def shortlist(self, text: str, to_command: bool = False) -> tuple[list[Entity], int]:
        """The devices to show for a text, the likeliest first, and how many others there are."""
        every = [d.entity for d in self.finder.descriptions.values()]
        ranked = self.finder.rank(text, implied_nouns(words(text)))
        if to_command:
            every, ranked = ([e for e in each if e.controls] for each in (every, ranked))
        shown = (ranked or every)[:SHOWN]
        return shown, len(every) - len(shown)

    def lines(
        self, entities: Iterable[Entity], simulation: Simulation, public: bool
    ) -> tuple[list[str], bool]:
        """A line for each device, for a model, and whether any holds something private."""
        answerer, lines, has_secret = Answerer(self.finder, self.values), [], False
        for entity in entities:
            is_secret = any(is_private(simulation, fact) for fact in self._facts(entity))
            has_secret |= is_secret and not public
            if not (is_secret and public):
                line = answerer.describe(entity)
                if entity.area.lower() not in line.lower():
                    line += f", in {' '.join(entity.area.split())[:80]}"
                lines.append(line + _guards(entity, simulation))
        return lines, has_secret

    def for_model(self, text: str, simulation: Simulation, public: bool) -> Excerpt:
        """The devices that a text bears on."""
        entities, others = self.shortlist(text)
        return Excerpt(*self.lines(entities, simulation, public), others)

    def _facts(self, entity: Entity) -> list[Struct]:
        facts = [struct("entity", entity.id, entity.kind, entity.name, entity.area, ns="dev")]
        for key, value in (self.values(entity.id) or {}).items():
            name, args = ("state", [value]) if key == STATE else ("attribute", [key, value])
            facts.append(struct(name, entity.id, *map(from_python, args), ns="dev"))
        return facts


def placed(entities: Iterable[Entity], floors: Mapping[str, Sequence[str]]) -> list[Entity]:
    """The entities, on the floors that ``[ask]`` gives their areas."""
    floor_of = {area.casefold(): floor for floor, areas in floors.items() for area in areas}
    return [
        replace(entity, floor=floor) if (floor := floor_of.get(entity.area.casefold())) else entity
        for entity in entities
    ]


def _extent(readings: Sequence[Reading]) -> tuple[int, bool]:
    """How much of a request has been read."""
    return sum(len(reading.settings) for reading in readings), all(readings)


def _action(entity: Entity, key: str, value: Value) -> Struct:
    keys = [] if key == STATE else [key]
    return struct("set", entity.id, *keys, from_python(value), ns="dev")


def _guards(entity: Entity, simulation: Simulation) -> str:
    states = entity.controls[STATE].values[:10] if STATE in entity.controls else ()
    barred = [str(s) for s in states if simulation.forbidden(NOW, _action(entity, STATE, s))]
    return f" (it may not be {listed(barred, 'or')} now)" if barred else ""

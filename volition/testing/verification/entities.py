"""What the devices that an agent's plans mention could report."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Final

from volition.devices import vocabulary as dev
from volition.devices.checks import is_id
from volition.devices.entity import PRESSED, STATE, Entity
from volition.devices.kinds import states_of
from volition.devices.saved import read_saved
from volition.devices.stand_ins import usual_entity
from volition.plans.values import ANY
from volition.terms.model import Struct, Term
from volition.testing.verification import samples
from volition.testing.verification.choices import SCALAR, Choices
from volition.testing.verification.settings import Settings
from volition.testing.verification.steps import Source, Step, listing

OF_EACH_KIND: Final = 2
"""Where a plan is about any entity, this many of each kind and class stand for the rest."""
SLOW: Final = "2s"
"""How long a slow device takes to obey."""


class Entities:
    """``chosen`` gives the author's values for the first of some names that has any."""

    def __init__(
        self,
        agent: str,
        folder: Path | None,
        choices: Choices,
        chosen: Callable[..., list[Any] | None],
        settings: Settings,
    ) -> None:
        self._agent, self._choices, self._chosen = agent, choices, chosen
        self._settings, self._values, self._wide = settings, choices.values, choices.wide
        self._rows = [row for row in self._values.device_rows() if row[0].functor.name != "call"]
        saved = read_saved(folder) if folder else None
        named = {str(id): None for _, args in self._rows for id in args[0] if is_id(id)}
        self.has_unnamed = any(_is_about_any(*row) for row in self._rows)
        if saved is None:
            named |= {id: None for id in settings.values if is_id(id)}
            self.entities = [usual_entity(id) for id in named]
            return
        self.entities = [saved[id].entity for id in named if id in saved]
        counts = Counter[tuple[str, str]]()
        for id, record in saved.items() if self.has_unnamed else ():
            counts[kind := (record.entity.kind, record.entity.device_class)] += 1
            if id not in named and counts[kind] <= OF_EACH_KIND:
                self.entities.append(record.entity)
        self.has_unnamed = self.has_unnamed and max(counts.values(), default=0) > OF_EACH_KIND

    def source(self, entity: Entity) -> Source:
        """All that one entity can do. A person may switch it too, which is a report like any."""
        said, steps = [], []
        for label, options in self._reports(entity):
            said.append(label)
            steps += [Step(self._agent, "device", entity.id, each) for each in options]
        return Source(entity.id, [(step,) for step in steps], "; ".join(said))

    def slowing(self) -> list[Step]:
        """The steps after which those that take commands are slow to obey."""
        able = [e for e in self.entities if e.controls and self._settings.failures]
        return [Step(self._agent, "device", entity.id, {"slow": SLOW}) for entity in able]

    def _reports(self, entity: Entity) -> Iterator[tuple[str, list[dict[str, Any]]]]:
        id = entity.id
        if states := self._chosen(id) or self._states(entity):
            yield listing(states), [{"state": each} for each in states]
        for key in self._keys(id):
            found = self._chosen(f"{id}.{key}") or self._samples(entity, key, None)
            yield f"{key} = {listing(found)}", [{"attributes": {key: each}} for each in found]
        if any(t.functor is dev.EVENT and (id in args[0] or not args[0]) for t, args in self._rows):
            met = [each for at in (id, ANY) for each in self._values.of(("event", at))]
            events = [
                e for e in samples.texts(met, False) if e in entity.events or not entity.events
            ]
            if entity.events or entity.kind == "event" or self._values.of(("event", id)):
                events = events or list(entity.events[:2])
                yield f"events {listing(events)}", [{"event": each} for each in events]
        if self._settings.unknown:
            yield "unavailable", [{"unavailable": True}, {"unavailable": False}]
        if self._settings.outages and entity.controls:
            yield "deaf", [{"deaf": True}, {"deaf": False}]

    def _keys(self, id: str) -> list[str]:
        about = [args for term, args in self._rows if term.functor is dev.ATTRIBUTE]
        keys = [key for args in about if id in args[0] or not args[0] for key in args[1]]
        return [key for key in dict.fromkeys(keys) if isinstance(key, str)]

    def _states(self, entity: Entity) -> list[Any]:
        control = entity.controls.get(STATE)
        if entity.kind == "event" or (control and control.values == (PRESSED,)):
            return []
        if entity.numeric or (control and control.type == "number"):
            return self._samples(entity, STATE, "number")
        if not (states := states_of(entity)):
            return self._samples(entity, STATE, SCALAR)
        met = [each for at in (entity.id, ANY) for each in self._values.of(("value", at))]
        others = [state for state in states if state not in met]
        kept = others if self._wide else others[: 1 if len(others) < len(states) else 2]
        return [state for state in states if state in met or state in kept]

    def _samples(self, entity: Entity, key: str, kind: str | None) -> list[Any]:
        slots = [("value", at, *([] if key == STATE else [key])) for at in (entity.id, ANY)]
        if kind != "number" and self._values.of(slots[0]):
            del slots[1]
        found = self._choices.of(entity.id, f"its {key}", {"type": kind}, slots)
        found = [each for each in found if key != STATE or not isinstance(each, bool)]
        if control := entity.controls.get(key):
            low, high = control.minimum, control.maximum
            for at, each in enumerate(found) if control.type == "number" else ():
                if isinstance(each, (int, float)):
                    each = each if low is None else max(each, low)
                    found[at] = each if high is None else min(each, high)
        return [each for at, each in enumerate(found) if each not in found[:at]]


def _is_about_any(literal: Struct, constants: list[list[Term]]) -> bool:
    """Whether it reads entities that the files do not name, such as all the lights of an area."""
    if literal.functor is dev.ENTITY:
        return bool(constants[1] or constants[3])
    return literal.functor in dev.PERCEPTS and not constants[0]

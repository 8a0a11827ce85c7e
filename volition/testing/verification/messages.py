"""The messages that an agent's percepts could be sent, made by reading each percept backwards."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice, product
from typing import Any, Final

from volition.config import Config
from volition.percepts.settings import PerceptSettings
from volition.percepts.topics import SLOT, SPAN, UNSENDABLE
from volition.percepts.values import READERS
from volition.settings import Mistake
from volition.terms.model import Var
from volition.terms.traversal import structures
from volition.testing.checks import encode
from volition.testing.verification.choices import Choices, put
from volition.testing.verification.steps import Source, Step, listing, wait

MAX_TOPICS: Final = 64
"""For one percept's filter."""
NAMES: Final = "abcdefghijkl"
"""Those that are made up for devices."""
FEW_NAMES: Final = 4
"""So many can take part in a search of every state."""


class Messages:
    """``chosen`` gives the author's values for the first of some names that has any."""

    def __init__(
        self,
        agent: str,
        config: Config,
        choices: Choices,
        chosen: Callable[..., list[Any] | None],
        unknown: bool,
    ) -> None:
        self._agent, self._config, self._choices = agent, config, choices
        self._chosen, self._unknown, self._wide = chosen, unknown, choices.wide
        self._values, self._measures = choices.values, choices.measures

    def sources(self, percepts: Sequence[PerceptSettings]) -> Iterator[Source]:
        """One for each topic and key. These percepts share a filter, and so their messages."""
        slots: dict[str, list[Hashable]] = defaultdict(list)
        for name, slot in (each for percept in percepts for each in _slots(percept)):
            slots[name].append(slot)
        keys = [name for p in percepts for name in (*p.name_variables, *p.key)]
        types = {name: field.type for p in percepts for name, field in p.fields.items()}
        keys = list(dict.fromkeys(keys))
        fields = [name for name in types if name not in keys]
        owner = {n: p.percept.pattern.functor.name for p in percepts for n, _ in _slots(p)}

        def given(name: str) -> list[Any] | None:
            return self._chosen(f"{owner.get(name)}.{name}", name)

        names = [given(key) or self._names(slots[key], types.get(key)) for key in keys]
        where, gaps = percepts[0].topic.text, self._choices.gaps
        for key, each in zip(keys, names, strict=True):
            if (count := self._largest_count(slots[key])) >= len(each):
                gaps.append(
                    f"{where}: the plans count up to {count}, so list "
                    f"{count + 1} values of {key} in verify.toml"
                )
            for slot in () if given(key) else slots[key]:
                self._choices.check(where, key, slot)
        if (count := math.prod(map(len, names))) > MAX_TOPICS:
            gaps.append(f"{where}: only {MAX_TOPICS} of {count:,} devices")
        rivals = {value for each in names for value in each}
        for identity in islice(product(*names), MAX_TOPICS):
            others, choices = rivals.difference(identity), {}
            for name in fields:
                schema = {} if types[name] == "json" else {"type": types[name]}
                listed = _checked(name, types[name], given(name))
                choices[name] = listed or self._choices.of(where, name, schema, slots[name], others)
            if source := self._source(percepts, dict(zip(keys, identity, strict=True)), choices):
                yield source

    def _largest_count(self, slots: list[Hashable]) -> int:
        return max(map(self._measures.largest_count, slots), default=0)

    def _names(self, slots: list[Hashable], kind: str | None) -> list[Any]:
        """What tells devices apart: the names that the plans mention, or else one.

        There are enough to pass a small count that the plans compare with. The wide ones have
        another name, and pass larger counts.
        """
        met = [each for slot in slots for each in self._values.of(slot)]
        count = self._largest_count(slots) + 1
        if self._wide:
            count = min(max(2, count), len(NAMES))
        elif count > FEW_NAMES:
            count = 1
        if kind not in (None, "text"):
            numbers = [each for each in met if isinstance(each, (int, float))]
            more = range(1, count + 1) if count > 1 + self._wide or not numbers else ()
            return list(dict.fromkeys([*numbers, *more]))
        usable = [e for e in met if isinstance(e, str) and e and not {"+", "#"}.intersection(e)]
        usable = [each for each in usable if not UNSENDABLE.search(each)]
        return list(dict.fromkeys([*(usable or ["a"]), *NAMES[1:count]]))

    def _source(
        self, percepts: Sequence[PerceptSettings], known: dict[str, Any], fields: dict[str, Any]
    ) -> Source | None:
        topic = _topic(percepts[0].topic.text, known)
        combinations = self._choices.combine(percepts[0].topic.text, list(fields.values()))
        payloads = [
            _payload(percepts, known | dict(zip(fields, c, strict=True))) for c in combinations
        ]
        payloads = [
            each for each in payloads if self._config.reader.readings(topic, encode(each))[0]
        ]
        if not payloads:
            return None
        said = [f"{name} = {listing(values)}" for name, values in fields.items()] or ["a message"]
        steps = [Step(self._agent, "send", topic, {"payload": each}) for each in payloads]
        lifetimes = [percept.stale_after for percept in percepts if percept.stale_after]
        if self._wide and lifetimes:  # A sensor that goes on reporting.
            every = wait("", min(lifetimes) / 2).subject
            steps += [step._replace(options=step.options | {"every": every}) for step in steps]
        if self._unknown and any(percept.belief and percept.fields for percept in percepts):
            blank = dict.fromkeys(fields) | known
            is_keyed = any(percept.key for percept in percepts)
            payload = json.dumps(_payload(percepts, blank)) if is_keyed else ""
            steps.append(Step(self._agent, "send", topic, {"payload": payload}))
            said.append("unknown")
        keyed = [f"{name} = {listing([known[name]])}" for p in percepts for name in p.key]
        return Source(topic, [(step,) for step in steps], "; ".join([*keyed, *said]))


def is_reversible(percept: PerceptSettings) -> bool:
    """Whether a message can be made from values. A decoder or a computed path cannot be undone."""
    paths = [percept.each, *(field.path for field in percept.fields.values())]
    is_plain = all(path is None or path.steps is not None for path in paths)
    return is_plain and not (percept.decoder or percept.metric)


def _checked(name: str, kind: str, given: list[Any] | None) -> list[Any] | None:
    """The agent would pass over a value of the wrong type, and so seem to have no fault."""
    for value in given or ():
        try:
            READERS[kind](value)
        except ValueError as error:
            raise Mistake(f"{name} cannot have this value: {error}", "values") from None
    return given


def _slots(percept: PerceptSettings) -> Iterator[tuple[str, Hashable]]:
    for part in structures(percept.percept.pattern):
        for place, arg in enumerate(part.args):
            if type(arg) is Var:
                yield arg.name, (part.functor, place)


def _topic(filter: str, known: dict[str, Any]) -> str:
    levels = ["any" if level in ("+", "#") else level for level in filter.split("/")]
    return SLOT.sub(lambda found: str(known[found[1]]), SPAN.sub(r"{\1}", "/".join(levels)))


def _payload(percepts: Sequence[PerceptSettings], values: dict[str, Any]) -> Any:
    document: Any = None
    for percept in percepts:
        item = [*percept.each.steps, 0] if percept.each and percept.each.steps is not None else []
        for name, field in percept.fields.items():
            path = [*([] if field.outer else item), *((field.path and field.path.steps) or ())]
            is_bare_json = not path and field.type == "json" and isinstance(values[name], str)
            document = put(
                document, path, json.dumps(values[name]) if is_bare_json else values[name]
            )
    return "1" if document is None else document

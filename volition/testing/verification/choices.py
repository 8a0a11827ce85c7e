"""The values that are tried for one input, and what the plans tell apart that those may miss."""

import json
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from itertools import cycle, islice
from typing import Any, Final, NamedTuple, TypeAlias

from volition.plans.values import Values
from volition.terms.model import Term, atom_name
from volition.testing.verification import samples
from volition.testing.verification.computations import PARSED, SUM, Computations
from volition.testing.verification.measures import Measures

MAX_LENGTH: Final = 1000
"""Of a text or a list that is made up."""
MAX_DEPTH: Final = 6
"""Of a document that is made up."""
SCALAR: Final = "scalar"
"""The type of an entity's state, which is a number or a text."""
_SPREAD: Final = (-10, 3, 7, 15, 20, 30, 50, 70, 100, 200, 500, 1000, 5000)
"""Wide numbers for an opaque computation, whose edges could be anywhere."""

Schema: TypeAlias = Mapping[str, Any]


class _Input(NamedTuple):
    """What holds for all the parts of one input."""

    definitions: Schema
    apart_from: Set[Term]
    missed: set[str]
    """Gathers what the plans test it through, and the values do not allow for."""
    around: frozenset[Hashable] = frozenset()
    """The groups of the records that hold the present part."""


class Choices:
    """For one agent. The ``wide`` ones, for random walks, are more."""

    def __init__(
        self, values: Values, measures: Measures, computations: Computations, wide: bool
    ) -> None:
        self.values, self.measures, self.wide = values, measures, wide
        self._computations = computations
        self.gaps: list[str] = []
        """For people."""

    def of(
        self,
        where: str,
        name: str,
        schema: Schema,
        slots: Sequence[Hashable],
        apart_from: Set[Term] = frozenset(),
    ) -> list[Any]:
        """For a value with this JSON Schema, which may be empty. A gap calls it ``name``."""
        whole = _Input(schema.get("$defs", {}), apart_from, set())
        found = self._of(schema, slots, whole, 0)
        self._note(where, name, whole.missed)
        return found

    def check(self, where: str, name: str, slot: Hashable) -> None:
        """Note any gap of an input whose values are chosen elsewhere."""
        has_parts = ["its parts"] if self._computations.parts([slot]) else []
        self._note(where, name, {*self._computations.opaque(slot), *has_parts})

    def combine(self, where: str, choices: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
        """The combinations of several values that come together."""
        found, count = samples.combinations(choices), math.prod(map(len, choices))
        if len(found) < count:
            self.gaps.append(f"{where}: only {len(found)} of {count:,} combinations of values")
        return found

    def _note(self, where: str, name: str, missed: set[str]) -> None:
        if missed:
            self.gaps.append(
                f"{where}: the plans test {name} through {', '.join(sorted(missed))}, so its "
                "values cannot be worked out; list them in verify.toml"
            )

    def _of(
        self, schema: Schema, slots: Sequence[Hashable], whole: _Input, depth: int
    ) -> list[Any]:
        if depth > MAX_DEPTH:
            whole.missed.update(["deeply nested parts"] if slots else [])
            return []
        if "$ref" in schema:
            named = whole.definitions[schema["$ref"].rpartition("/")[2]]
            return self._of(named, slots, whole, depth + (not slots))
        if "enum" in schema or "const" in schema:
            return [each for each in schema.get("enum", [schema.get("const")]) if each is not None]
        if "anyOf" in schema:
            return [v for option in schema["anyOf"] for v in self._of(option, slots, whole, depth)]
        kind, computations = schema.get("type"), self._computations
        if kind in ("bool", "boolean", "null"):  # A scenario has no way to write a null.
            return [] if kind == "null" else [True, False]
        whole.missed.update(*map(computations.opaque, slots))
        readers = set[str]().union(*map(computations.list_readers, slots))
        # A part that shares a slot with its whole would have all the same parts, without end.
        groups = [*map(self.values.group, slots)]
        parts = computations.parts(group for group in groups if group not in whole.around)
        if computations.parts(whole.around.intersection(groups)):
            whole.missed.add("deeply nested parts")
        inner = whole._replace(around=whole.around.union(groups))
        if parts and (kind in ("text", "string", SCALAR) or PARSED in parts):
            inside = [*slots, *parts.pop(PARSED, [])]
            parts = {k: each for k, each in computations.parts(inside).items() if k is not PARSED}
            if parts:
                return [*map(json.dumps, self._records({}, parts, inner, depth))]
            return [*map(json.dumps, self._of({}, inside[len(slots) :], inner, depth + 1))]
        if kind == "array":
            if items := schema.get("prefixItems"):
                places = [(item, [*slots, *parts.get(at, ())]) for at, item in enumerate(items)]
                choices = [self._of(*place, whole, depth + 1) for place in places]
                return [list(each) for each in _combine(choices, whole)]
            placed = [slot for key in parts if type(key) is int for slot in parts[key]]
            whole.missed.update(readers, ["a position"] if placed else [])
            items = self._of(schema.get("items", {}), [*slots, *placed], whole, depth + 1)
            return self._lists(items, slots)
        if kind == "object" or (parts and not kind):
            found = self._records(schema, parts, inner, depth)
        else:
            found = self._scalars(None if kind == SCALAR else kind, slots, whole, depth)
        if kind or not readers:
            return found
        whole.missed.update(readers)  # Nothing shows whether it is the list, or an item.
        return [*found, *self._lists(found, slots)]

    def _scalars(
        self, kind: str | None, slots: Sequence[Hashable], whole: _Input, depth: int
    ) -> list[Any]:
        met: list[Term] = []
        for slot in slots:
            met += self.values.of(slot, whole.apart_from)
            met += self._computations.hints(slot)
        if depth and "null" in map(atom_name, met):
            whole.missed.add("a comparison with null")
        steps = [step for slot in slots for step in self.values.adjustments(slot)]
        found = samples.of_type(kind, [*dict.fromkeys(met)], steps, self.wide)
        if kind in ("text", "string"):  # An empty one would mean "unknown".
            return found + ["x" * length for length in self._lengths(slots) if length]
        is_opaque = any(self._computations.opaque(slot) - {SUM} for slot in slots)
        if self.wide and is_opaque and type(found[0]) is not str:
            found += [each for each in _SPREAD if each not in found]
        return found

    def _records(
        self, schema: Schema, parts: dict[Any, list[Hashable]], whole: _Input, depth: int
    ) -> list[Any]:
        """Each combination of the parts that are read. Without a schema, one can be absent."""
        promised, others = schema.get("properties", {}), schema.get("additionalProperties")
        fields: dict[Any, list[Any]] = {}
        for key in promised or parts:
            inner = promised.get(key, others if isinstance(others, dict) else {})
            if found := self._of(inner, parts.get(key, []), whole, depth + 1):
                fields[key] = found if key in parts else found[:1]
        full = [dict(zip(fields, each, strict=True)) for each in _combine(fields.values(), whole)]
        records = {repr(each): each for each in full}
        for key in () if promised else fields:
            lacking = [{k: v for k, v in each.items() if k != key} for each in full]
            records |= {repr(each): each for each in lacking}
        if len(records) > (most := 2 * samples.MAX_COMBINATIONS):
            whole.missed.add("many fields at once")
        return [_document(each) for each in islice(records.values(), most)]

    def _lists(self, items: list[Any], slots: Sequence[Hashable]) -> list[Any]:
        lengths = [n for n in {*self._lengths(slots), *[len(items)] * self.wide} if n > 1 and items]
        longer = [list(islice(cycle(items), length)) for length in sorted(lengths)]
        return [*([each] for each in items), [], *longer]

    def _lengths(self, slots: Sequence[Hashable]) -> list[int]:
        compared = {length for slot in slots for length in self.measures.lengths(slot)}
        around = {length + step for length in compared for step in (-1, 0, 1)}
        return sorted(length for length in around if 0 <= length <= MAX_LENGTH)


def _combine(choices: Iterable[Sequence[Any]], whole: _Input) -> list[tuple[Any, ...]]:
    found = samples.combinations(choices := list(choices))
    if len(found) < math.prod(map(len, choices)):
        whole.missed.add("many fields at once")
    return found


def _document(record: dict[Any, Any]) -> Any:
    document: Any = {}
    for key, value in record.items():
        document = put(document, [key], value)
    return document


def put(document: Any, path: Sequence[Any], value: Any) -> Any:
    """The document with this value at a path of keys and positions."""
    if not path:
        return value
    step = path[0]
    if isinstance(step, str):
        fields = document if isinstance(document, dict) else {}
        return fields | {step: put(fields.get(step), path[1:], value)}
    items = list(document) if isinstance(document, list) else []
    items += [0] * (max(step + 1, -step) - len(items))
    items[step] = put(items[step], path[1:], value)
    return items

"""The stored form of terms: JSON that keeps their shared variables and collections.

number, string   themselves
list             ``["l", item, ...]``, or ``["t", item, ..., tail]`` with a tail
structure        ``["s", name, arg, ...]``, with "p" for "s" if its one annotation is
                 ``source(percept)``, and "o" if that is the agent's own, ``source(self)``;
                 where it has a namespace, a sign or other annotations,
                 ``["x", name, namespace, negated, [arg, ...], [annotation, ...]]``
variable         ``["v", n]``, where cell n is ``["v", name]`` or ``["v", name, value]``
collection       ``["c", n]``, where cell n is ``["c", kind, key, value, ...]``
"""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import Any, Final

from volition.terms.model import (
    DEFAULT,
    NIL,
    SCALARS,
    SOURCE_PERCEPT,
    SOURCE_SELF,
    Collection,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    make_list,
)

_PERCEIVED: Final = (SOURCE_PERCEPT,)
_OWN: Final = (SOURCE_SELF,)
_SOURCES: Final[dict[str, tuple[Term, ...]]] = {"p": _PERCEIVED, "o": _OWN}


def dumps(row: object) -> str:
    """Compact JSON, as for a stored row."""
    try:
        return _serializer()(row).decode()
    except (RuntimeError, ValueError):  # It refuses deep nesting, and half a surrogate pair.
        return json.dumps(row, separators=(",", ":"))


@cache
def _serializer() -> Callable[[object], bytes]:
    # A third of the cost of ``json``. An agent that stores anything has loaded it for agent.toml.
    from pydantic_core import to_json

    return to_json


class Encoder:
    """Encodes the terms of a stored row. Call ``text`` last, or store what ``cells`` gives."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self._shared: list[Var | Collection] = []

    def text(self, row: dict[str, Any]) -> str:
        """A finished row with its cells. The terms encoded after this are another row's."""
        if self._shared:
            row["cells"] = self.cells()
            self._numbers, self._shared = {}, []
        return dumps(row)

    def all(self, terms: Sequence[Term]) -> Sequence[Any]:
        """Encode several terms."""
        for term in terms:
            if type(term) not in SCALARS:
                return [part if type(part) in SCALARS else self.term(part) for part in terms]
        return terms

    def term(self, term: Term) -> Any:
        """Encode one term."""
        if type(term) in SCALARS:
            return term
        if type(term) is Struct:
            return self.parts(term.functor, term.args, term.annots)
        if type(term) is Var or type(term) is Collection:
            number = self._numbers.setdefault(id(term), len(self._shared))
            if number == len(self._shared):
                self._shared.append(term)
            return ["v" if type(term) is Var else "c", number]
        items = []
        while type(term) is Cons:
            head = term.head
            items.append(head if type(head) in SCALARS else self.term(head))
            term = term.tail
        return ["l", *items] if term is NIL else ["t", *items, self.term(term)]

    def parts(self, functor: Functor, args: Sequence[Term], annots: tuple[Term, ...]) -> Any:
        """Encode a structure that has not been built."""
        tag = "s" if not annots else "p" if annots == _PERCEIVED else "o" if annots == _OWN else ""
        if tag and functor.ns == DEFAULT and not functor.negated:
            return [tag, functor.name, *self.all(args)]
        return ["x", functor.name, functor.ns, functor.negated, self.all(args), self.all(annots)]

    def cells(self) -> list[Any]:
        """The variables and collections met so far, and those that they lead to."""
        cells = []
        # The list grows while we walk it, so a long chain of bindings needs no recursion.
        for shared in self._shared:
            if isinstance(shared, Collection):
                parts = [*chain.from_iterable(shared.entries.items())]
                cells.append(["c", shared.kind, *self.all(parts)])
            elif shared.value is None:
                cells.append(["v", shared.name])
            else:
                cells.append(["v", shared.name, self.term(shared.value)])
        return cells


class Decoder:
    """Decodes the terms of one stored row, given its cells."""

    def __init__(self, cells: list[Any] | None = None) -> None:
        self._cells = cells or []
        self._shared: dict[int, Term] = {}
        bound = []
        for index, (kind, name, *value) in enumerate(self._cells):
            if kind == "v":
                var = self._shared[index] = Var(name)
                bound += [(var, data) for data in value]
        for var, data in bound:
            var.value = self.term(data)

    def all(self, data: Iterable[Any]) -> tuple[Term, ...]:
        """Decode several terms."""
        return tuple([self.term(item) for item in data])

    def literal(self, data: Any) -> Struct:
        """Decode a term that was stored as a structure."""
        term = self.term(data)
        if type(term) is not Struct:
            raise ValueError(f"not a stored structure: {data!r}")
        return term

    def term(self, data: Any) -> Term:
        """Decode one term."""
        if isinstance(data, (int, str, float)):
            return data
        match data[0]:
            case "s" | "p" | "o" as tag:
                functor = Functor.of(data[1], len(data) - 2)
                return Struct(functor, self.all(data[2:]), _SOURCES.get(tag, ()))
            case "x":
                _, name, ns, negated, args, annots = data
                functor = Functor.of(name, len(args), ns, negated)
                return Struct(functor, self.all(args), self.all(annots))
            case "l":
                return make_list(self.all(data[1:]))
            case "t":
                return make_list(self.all(data[1:-1]), self.term(data[-1]))
        index = data[1]
        if index not in self._shared:
            _, kind, *encoded = self._cells[index]
            parts = self.all(encoded)
            self._shared[index] = Collection(kind, zip(parts[::2], parts[1::2], strict=True))
        return self._shared[index]

"""Which constants can meet which arguments, found without running the program.

A *slot* is one argument of a belief, goal or action. Two slots are joined when a clause has the
same variable in both, or compares their variables. So in

    hot(Room) :- temp(Room, T) & limit(Room, Max) & T > Max.     limit("cellar", 8).

the second slot of ``temp`` meets 8, and its first meets "cellar". This is type inference by
unification, with sets of constants for types. It may find too many values, and seldom too few.

Some beliefs are tables with unrelated values in one slot, such as ``parameter(Name, Value)`` and
``dev::state(Id, Value)``. Where their leading arguments are known, each row has slots of its own.
"""

from collections.abc import Hashable, Iterable, Iterator, Set
from itertools import product
from typing import Final

from volition.plans import bdi
from volition.plans.checks.uses import ORDERINGS, Role, uses_in
from volition.plans.program import Clause
from volition.plans.vocabulary import Vocabulary, action_name
from volition.terms.model import (
    BDI,
    OPERATOR,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    atom_name,
    is_constant,
    is_literal,
    split_list,
)
from volition.terms.syntax import form_name
from volition.terms.traversal import is_computed

_COMPARISONS: Final = (*ORDERINGS, "=", "==", "\\==")
SAME_SCALE: Final = ("math.abs", "math.round", "math.floor", "math.ceil", "math.min", "math.max")
OF_A_LIST: Final = (".max", ".min", "math.mean", "math.sum", "math.average", ".member", ".nth")
ANY: Final = ""
"""In the slot of a device, such as ``("value", Id)``: an id or key that is not known."""
_OPEN: Final = "*"
"""Stands for the name of a step that is a variable."""


class Values:
    """The constants of each slot of some clauses. A slot is a functor and a position.

    ``others`` are the clauses of agents with which these exchange messages, and so values.
    """

    def __init__(
        self, clauses: Iterable[Clause], vocabulary: Vocabulary, others: Iterable[Clause] = ()
    ) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        self._written: list[tuple[Hashable, Term]] = []
        self._open: list[Hashable] = []
        self._adjustments: list[tuple[Hashable, tuple[str, float | None]]] = []
        self._beside: dict[Hashable, list[Term]] = {}
        """For a constant's node, the other arguments of its literal that are strings."""
        self._made: set[Functor] = set()
        self._rows: list[tuple[Struct, list[Hashable]]] = []
        """Literals of tables, with their arguments' nodes. They are joined once ids are known."""
        self._improvised: set[str] = set()
        for clause in clauses:
            self._read(clause)
        self._own_rows = len(self._rows)
        for clause in others:
            self._read(clause)
        for percept in vocabulary.percepts:
            for place, arg in enumerate(percept.pattern.args):
                slot = (percept.pattern.functor, place)
                self._written += [(slot, arg)] if is_constant(arg) else []
                self._open += [] if is_constant(arg) else [slot]
        self._constants: dict[Hashable, dict[Term, list[Hashable]]] = {}
        self._collect()
        self._join_rows()
        self._collect()

    def of(self, slot: Hashable, apart_from: Set[Term] = frozenset()) -> list[Term]:
        """The constants that a slot, or a variable or expression of the clauses, meets.

        With ``apart_from={"attic"}``, the 30 of ``limit("attic", 30)`` is left out.
        """
        found = self._constants.get(self.group(slot), {})
        return [
            value
            for value, nodes in found.items()
            if any(apart_from.isdisjoint(self._beside.get(node, ())) for node in nodes)
        ]

    def adjustments(self, slot: Hashable) -> list[tuple[str, float | None]]:
        """The arithmetic on its values: ``("+", 1)`` for ``T <= Limit - 1``, or ``("*", 2)``.

        ``("-", 100)`` is for ``100 - T``, and ``("-", 0)`` for ``-T`` or ``math.abs(T)``.
        The amount is None where one of its values is added to another, as in ``Target - Band``.
        """
        group = self.group(slot)
        return list({how: None for node, how in self._adjustments if self.group(node) == group})

    def is_closed(self, slot: Hashable) -> bool:
        """Whether it can have no value but those of ``of``."""
        group = self.group(slot)
        return not any(self.group(node) == group for node in self._open)

    def is_made(self, functor: Functor) -> bool:
        """Whether some step takes this action, or may."""
        names = {action_name(made) for made in self._made} | self._improvised
        return _OPEN in names or action_name(functor) in names

    def group(self, node: Hashable) -> Hashable:
        """The same for all slots that are joined."""
        while (parent := self._parents.get(node, node)) != node:
            self._parents[node] = self._parents.get(parent, parent)
            node = parent
        return node

    def _join(self, one: Hashable, other: Hashable) -> None:
        self._parents[self.group(one)] = self.group(other)

    def _collect(self) -> None:
        self._constants = {}
        for node, value in self._written:
            self._constants.setdefault(self.group(node), {}).setdefault(value, []).append(node)

    def _read(self, clause: Clause) -> None:
        for use in uses_in(clause):
            term = use.term
            if type(term) is not Struct:
                self._improvised |= {_OPEN} if use.role is Role.STEP else set()
            elif form_name(term) in _COMPARISONS:
                self._join(self._node(term.args[0]), self._node(term.args[1]))
            elif term.functor.internal or term.functor.ns == BDI:
                self._special(term)
            elif is_literal(term):
                self._literal(term, use.role)

    def _literal(self, term: Struct, role: Role) -> None:
        functor = term.functor
        if role in (Role.STEP, Role.DATA):  # As data, it may be a step in a list or a `finally`.
            self._made.add(functor)
        if functor.name == "improvise":
            names = [name for arg in term.args for name in split_list(arg)[0]]
            self._improvised |= {action_name(n.functor) for n in names if type(n) is Struct}
        nodes = [self._node(arg) for arg in term.args]
        texts: list[Term] = [arg for arg in term.args if isinstance(arg, str)]
        self._beside |= {n: texts for n in nodes if texts and type(n) is not Var}
        if (old := annotation(term.annots, "was")) is not None and nodes:
            self._join(self._node(old), nodes[-1])
        if _is_table(functor):
            self._rows.append((term, nodes))
            self._open += [(functor, place) for place in range(functor.arity)]
            return
        for place, node in enumerate(nodes):
            self._join(node, (functor, place))
            if role is Role.PLANNED and type(term.args[place]) is Var:
                self._open.append(node)  # Anyone may hand over a goal.

    def _special(self, term: Struct) -> None:
        """Join what an internal action or a ``bdi::`` belief passes from argument to argument."""
        name, args = term.functor.name, term.args
        if term.functor is bdi.RECENT or term.functor in bdi.FIGURES:
            if type(args[0]) is Struct and args[0].args:
                self._join(self._node(args[0].args[-1]), self._node(args[2]))
        elif name in (".findall", ".setof") and len(args) == 3:
            self._join(self._node(args[0]), self._node(args[2]))
        elif name in OF_A_LIST and len(args) >= 2:
            self._join(self._node(args[-2]), self._node(args[-1]))
        elif term.functor.internal and name not in (".print", ".println", ".printf"):
            self._open += [arg for arg in args if type(arg) is Var]

    def _node(self, term: Term) -> Hashable:
        """A node that is joined to all in an argument. A list stands for its items."""
        if type(term) is Var:
            return term
        node = term if is_computed(term) else object()
        if type(term) is Cons:
            items, tail = split_list(term)
            for part in (*items, *([tail] if type(tail) is Var else [])):
                self._join(self._node(part), node)
        elif is_constant(term):
            self._written.append((node, term))
        else:
            self._open.append(node)
            for part in self._operands(term, node):
                self._join(self._node(part), node)
        return node

    def _operands(self, term: Term, node: Hashable) -> Iterator[Term]:
        """The parts of an expression that are on the same scale as its value."""
        if type(term) is not Struct:
            return
        name = term.functor.name
        is_operator = term.functor.ns == OPERATOR
        if is_operator and name in ("+", "-") and [type(a) for a in term.args] == [Var, Var]:
            self._adjustments.append((node, ("+", None)))
        first = term.args[0] if term.args else None
        if is_operator and name == "-" and len(term.args) == 2 and isinstance(first, (int, float)):
            self._adjustments.append((node, ("-", first)))
            yield term.args[1]
            return
        if name in ("-", "math.abs") and len(term.args) == 1 and not _is_difference(first):
            self._adjustments.append((node, ("-", 0)))
        for part in term.args if is_operator or name in (*SAME_SCALE, *OF_A_LIST) else ():
            if is_operator and isinstance(part, (int, float)):
                self._adjustments.append((node, ("+" if name in ("+", "-") else "*", part)))
            else:
                yield part

    def _join_rows(self) -> None:
        """Parameters come first, since they give the ids of entities."""
        for is_device in (False, True):
            for term, nodes in self._rows:
                if (term.functor.ns == "dev") == is_device:
                    for row in self._keys(term, nodes):
                        self._join(nodes[-1], row)
            self._collect()

    def _keys(self, term: Struct, nodes: list[Hashable]) -> Iterator[Hashable]:
        if term.functor.ns != "dev":
            yield (term.functor, atom_name(term.args[0]))
        elif term.functor.name in ("state", "set", "ensure", "attribute", "event"):
            kind = "event" if term.functor.name == "event" else "value"
            for key in product(*(self.of(node) or [ANY] for node in nodes[:-1])):
                yield (kind, *key)

    def device_rows(self) -> list[tuple[Struct, list[list[Term]]]]:
        """Each ``dev::`` literal, with the constants that each of its arguments meets."""
        rows = [row for row in self._rows[: self._own_rows] if row[0].functor.ns == "dev"]
        return [(term, [self.of(node) for node in nodes]) for term, nodes in rows]


def _is_difference(term: Term | None) -> bool:
    """One of two variables, which takes both signs with no help."""
    return type(term) is Struct and [type(arg) for arg in term.args] == [Var, Var]


def _is_table(functor: Functor) -> bool:
    is_parameter = (functor.name, functor.arity) == ("parameter", 2)
    return is_parameter or (functor.ns == "dev" and functor.arity > 0)

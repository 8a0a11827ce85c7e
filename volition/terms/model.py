"""The kinds of term.

Numbers and strings are Python's own ``int``, ``float`` and ``str``. Every other kind knows its
``depth`` and ``size``, so that no term can outgrow the limits, and whether it ``is_constant``:
free of variables, annotations, collections and things to compute. Two constant terms unify exactly
when they are equal, which is what indexes and compiled plans rely on.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Final, TypeAlias
from weakref import WeakValueDictionary

from volition.terms.errors import Failure
from volition.terms.work import BUILD, SMALL, charge, charged

MAX_DEPTH: Final = 200
HEADROOM: Final = MAX_DEPTH - 8
"""A deeper term could not be wrapped in the runtime's own, as storing it does."""
MAX_SIZE: Final = 5_000_000
MAX_TEXT: Final = 10_000_000

DEFAULT: Final = "default"
BDI: Final = "bdi"
"""The namespace of declarations and of the runtime's own beliefs. ``plans/bdi.py`` lists them."""
SYNTAX: Final = "#syntax"
"""The namespace of connectives, relations, steps and plans. No source text can name it."""
OPERATOR: Final = "#operator"
"""The namespace of arithmetic, and of literals whose parts are still variables."""

SCALARS: Final = frozenset((int, float, str))
"""``type(term) in SCALARS`` costs a fraction of an ``isinstance`` that fails, though it tells a
type checker nothing."""


class Functor:
    """A name with its arity, namespace and sign. Interned: compare with ``is``."""

    __slots__ = ("__weakref__", "arity", "internal", "is_predicate", "name", "negated", "ns")
    _interned: ClassVar[WeakValueDictionary[tuple[str, int, str, bool], Functor]] = (
        WeakValueDictionary()
    )

    def __init__(self, name: str, arity: int, ns: str, negated: bool, internal: bool) -> None:
        self.name = name
        self.arity = arity
        self.ns = ns
        self.negated = negated
        self.internal = internal
        self.is_predicate = not internal and ns not in (SYNTAX, OPERATOR)

    @classmethod
    def of(cls, name: str, arity: int, ns: str = DEFAULT, negated: bool = False) -> Functor:
        """The functor with these parts. One in ``INTERNAL`` names an internal action."""
        key = (name, arity, ns, negated)
        functor = cls._interned.get(key)
        if functor is None:
            functor = cls._interned[key] = cls(name, arity, ns, negated, ns == INTERNAL)
        return functor

    def __repr__(self) -> str:
        ns = f"{self.ns}::" if self.is_predicate and self.ns != DEFAULT else ""
        return f"{ns}{'~' * self.negated}{self.name}/{self.arity}"


INTERNAL: Final = "#internal"
"""The namespace of internal actions and functions, such as ``.print`` and ``math.abs``.

Only the parser puts names here, so text that happens to hold a dot never becomes a call.
"""


class Var:
    """A variable. Binding sets ``value``; a trail of bound variables lets a search undo that."""

    __slots__ = ("name", "value")
    is_constant: Final = False
    depth: Final = 0
    size: Final = 1

    def __init__(self, name: str = "_") -> None:
        self.name = name
        self.value: Term | None = None

    def __repr__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


class Struct:
    """An atom, a literal with arguments and annotations, or a piece of syntax."""

    __slots__ = ("annots", "args", "depth", "functor", "is_constant", "size")

    def __init__(
        self, functor: Functor, args: tuple[Term, ...] = (), annots: tuple[Term, ...] = ()
    ) -> None:
        self.functor = functor
        self.args = args
        self.annots = annots
        constant = functor.is_predicate
        depth = 0
        if annots:
            constant = False
            args += annots
        size = 1 + len(args)
        part: Any
        for part in args:
            if type(part) not in SCALARS:
                constant = constant and part.is_constant
                size += part.size - 1
                if part.depth > depth:
                    depth = part.depth
        if size > SMALL:  # A deep term is never small.
            if depth >= MAX_DEPTH or size > MAX_SIZE:
                raise too_large(depth)
            _charge_for_one_level(args, BUILD)
        self.is_constant: bool = constant
        self.depth: int = depth + 1
        self.size: int = size

    def __eq__(self, other: object) -> bool:
        if type(other) is not Struct or self.functor is not other.functor:
            return False
        if self.size > SMALL:
            _charge_for_one_level(self.args + self.annots, 4)
        return self.args == other.args and (
            self.annots == other.annots
            or set(self.annots) == set(other.annots)
            or self.functor.ns == SYNTAX  # Only ``BARE``, which tells how to print it.
        )

    def __hash__(self) -> int:
        if self.size > SMALL:
            _charge_for_one_level(self.args, 4)
        return hash((self.functor.name, self.args))

    def __repr__(self) -> str:
        return f"Struct({self.functor!r}, {self.args!r}, {self.annots!r})"


class Nil:
    """The empty list. ``NIL`` is the only one."""

    __slots__ = ()
    is_constant: Final = True
    depth: Final = 1
    size: Final = 1

    def __iter__(self) -> Iterator[Term]:
        return iter(())

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "NIL"


NIL: Final = Nil()


class Cons:
    """A list with a head. Its length adds to ``size`` but not to ``depth``."""

    __slots__ = ("_hash", "depth", "head", "is_constant", "size", "tail")

    def __init__(self, head: Any, tail: Any) -> None:
        self.head: Term = head
        self.tail: Term = tail
        self._hash = 0
        if type(tail) is Cons:
            constant, depth, size = tail.is_constant, tail.depth, tail.size
        elif type(tail) in SCALARS:
            constant, depth, size = True, 1, 0
        else:
            constant, depth, size = tail.is_constant, tail.depth + 1, tail.size
        if type(head) in SCALARS:
            size += 1
        else:
            size += head.size
            if not head.is_constant:
                constant = False
            if head.depth >= depth:
                depth = head.depth + 1
        if depth > MAX_DEPTH or size > MAX_SIZE:
            raise too_large(depth)
        self.is_constant: bool = constant
        self.depth: int = depth
        self.size: int = size

    def __iter__(self) -> Iterator[Term]:
        return iter(split_list(self)[0])

    def __eq__(self, other: object) -> bool:
        left: object = self
        unpaid = self.size
        while type(left) is Cons:
            if unpaid - left.size > SMALL:
                charge(4 * min(unpaid - left.size, 2 * SMALL))
                unpaid = left.size
            if left is other:
                return True
            if type(other) is not Cons or left.head != other.head:
                return False
            left, other = left.tail, other.tail
        return left == other

    def __hash__(self) -> int:
        # Each cell keeps its hash, so that a rule walking down a list does not hash it over again.
        cells = []
        rest: Term = self
        while type(rest) is Cons and not rest._hash:
            cells.append(rest)
            rest = rest.tail
        result = rest._hash if type(rest) is Cons else hash(rest)
        for cell in charged(cells[::-1], BUILD):
            result = cell._hash = hash((cell.head, result))
        return result

    def __repr__(self) -> str:
        items, tail = split_list(self)
        return f"make_list({items!r}, {tail!r})"


class Collection:
    """One of Jason's maps, sets and queues, which internal actions change in place.

    The frames of an intention share it. Storing it in a belief or another collection, or handing
    it to another intention, copies it.
    """

    __slots__ = ("depth", "entries", "kind", "size")
    is_constant: Final = False

    def __init__(self, kind: str, entries: Iterable[tuple[Term, Term]] = ()) -> None:
        """``kind`` is map, set, queue or priority. A set's members are keys that map to 0;
        a queue's are values, under rising whole numbers."""
        self.kind = kind
        self.entries: dict[Term, Term] = {}
        self.depth = 1
        self.size = 1
        if entries:
            self._fill(entries)

    def _fill(self, entries: Iterable[tuple[Any, Any]]) -> None:
        held = self.entries
        for key, value in entries:
            if type(key) in SCALARS and type(value) in SCALARS and key not in held:
                held[key] = value
                self.size += 2
            else:
                self.put(key, value)
            if not len(held) % SMALL:
                charge(BUILD * SMALL)
        if self.size > MAX_SIZE:
            raise too_large(0)

    def put(self, key: Any, value: Any) -> None:
        """Add or replace an entry."""
        old = self.entries.get(key)
        depth, size = (0, 1) if type(value) in SCALARS else (value.depth, value.size)
        if type(key) not in SCALARS and key.depth > depth:
            depth = key.depth
        size += self.size + (_size(key) if old is None else -_size(old))
        if depth >= MAX_DEPTH or size > MAX_SIZE:
            raise too_large(depth)
        if old is not value:
            self.entries[key] = value
        if depth >= self.depth:
            self.depth = depth + 1
        self.size = size

    def pop(self, key: Term) -> Term | None:
        """Remove an entry and return its value, if it is there."""
        value = self.entries.pop(key, None)
        if value is not None:
            self.size -= _size(key) + _size(value)
        return value

    def __eq__(self, other: object) -> bool:
        if type(other) is not Collection or self.kind != other.kind:
            return False
        if len(self.entries) != len(other.entries):
            return False
        if self.size > SMALL:
            charge(2 * len(self.entries))
        if self.kind in ("map", "set"):
            return self.entries == other.entries
        return list(self.entries.values()) == list(other.entries.values())

    def __hash__(self) -> int:
        return hash(self.kind)

    def __repr__(self) -> str:
        return f"Collection({self.kind!r}, {list(self.entries.items())!r})"


Term: TypeAlias = int | float | str | Struct | Cons | Nil | Var | Collection


def _size(term: Term) -> int:
    return 1 if type(term) in SCALARS else term.size  # type: ignore[union-attr]


def _charge_for_one_level(parts: tuple[Term, ...], each: int) -> None:
    """For a large structure's own parts. Those that are large too will charge for theirs."""
    count = 0
    part: Any
    for part in parts:
        count += 1 if type(part) in SCALARS or part.size > SMALL else part.size
    charge(each * count)


def too_large(depth: int = MAX_DEPTH) -> Failure:
    """The failure for a term past the limit on nesting or, if shallower, on size."""
    if depth >= MAX_DEPTH:
        return Failure("limit_exceeded", f"a term is nested more than {MAX_DEPTH} levels deep")
    return Failure("limit_exceeded", f"a term has more than {MAX_SIZE:,} parts")


def check_headroom(*terms: Term) -> None:
    """Refuse a term that is deeper than ``HEADROOM``."""
    for term in terms:
        if type(term) not in SCALARS and term.depth > HEADROOM:  # type: ignore[union-attr]
            raise too_large()


def is_constant(term: Term) -> bool:
    """Whether the term unifies with another constant term exactly when the two are equal."""
    return type(term) in SCALARS or term.is_constant  # type: ignore[union-attr]


def deref(term: Term) -> Term:
    """Follow a bound variable to its value."""
    while type(term) is Var and term.value is not None:
        term = term.value
    return term


def struct(name: str, *args: Term, ns: str = DEFAULT, annots: tuple[Term, ...] = ()) -> Struct:
    """A literal; with no arguments, an atom."""
    return Struct(Functor.of(name, len(args), ns), args, annots)


def atom_name(term: Term) -> str | None:
    """The name of an atom, or None for any other term."""
    if type(term) is Struct and term.is_constant and not term.args:
        functor = term.functor
        if functor.ns == DEFAULT and not functor.negated:
            return functor.name
    return None


def is_literal(term: Term) -> bool:
    """Whether the term could be a belief, a goal or an action."""
    return type(term) is Struct and term.functor.is_predicate


def annotation(annots: Iterable[Term], name: str) -> Term | None:
    """The argument of the first annotation ``name(X)``."""
    for annot in annots:
        if type(annot) is Struct and annot.functor.name == name and len(annot.args) == 1:
            return annot.args[0]
    return None


def make_list(items: Sequence[Term], tail: Term = NIL) -> Term:
    """The list of these items, ending in ``tail``."""
    for item in reversed(items) if len(items) <= SMALL else charged(items[::-1], BUILD):
        tail = Cons(item, tail)
    return tail


def split_list(term: Term) -> tuple[list[Term], Term]:
    """A list's items and what it ends in, which is ``NIL`` for a proper list."""
    items = []
    if type(term) is Var:
        term = deref(term)
    while type(term) is Cons:
        while type(term) is Cons:  # Few tails are variables, so each cell is spared that test.
            items.append(term.head)
            term = term.tail
        if type(term) is Var:
            term = deref(term)
    if len(items) > SMALL:
        charge(len(items))
    return items, term


def count_items(cell: Cons) -> int:
    """A list's length. A rule may ask for it at each level, so a long list is passed in strides."""
    count = 0
    rest: Any = cell
    if cell.size > SMALL:
        with suppress(AttributeError):  # Only a cell has a ``tail``.
            while True:
                rest = rest.tail.tail.tail.tail.tail.tail.tail.tail
                count += 8
        charge(count)
    return count + len(split_list(rest)[0])


TRUE: Final = struct("true")
FALSE: Final = struct("false")
SOURCE_SELF: Final = struct("source", struct("self"))
SOURCE_PERCEPT: Final = struct("source", struct("percept"))

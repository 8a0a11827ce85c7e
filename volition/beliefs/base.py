"""The belief base: facts and rules in order, indexed by whichever arguments queries supply."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from operator import attrgetter, itemgetter
from typing import Any, Final, TypeAlias

from volition.terms.model import NIL, SCALARS, Cons, Functor, Struct, Term, Var, is_constant
from volition.terms.syntax import RULE, form
from volition.terms.traversal import lift_arithmetic
from volition.terms.work import BUILD, charge

Mask: TypeAlias = tuple[int, ...]
"""The positions of the arguments that a lookup knows."""
Key: TypeAlias = tuple[Term, ...]
Spelling: TypeAlias = Callable[[Term], Term]
"""Normalises a term, so that a lookup takes all those with one normal form as equal."""
Derivation: TypeAlias = Callable[[Any, Key], Term]
"""From the solver that is asking and a query's arguments, to the formula to prove in its place."""
FEW: Final = 16
_ORDER: Final = attrgetter("order")
_allocate: Final = object.__new__


class Belief:
    """A fact or, with a body, a rule. Queries meet them by rising ``order``."""

    __slots__ = ("annots", "args", "body", "code", "functor", "is_ground_fact", "order", "since")

    def __init__(
        self,
        functor: Functor,
        args: tuple[Term, ...],
        annots: tuple[Term, ...] = (),
        body: Term | None = None,
    ) -> None:
        self.functor = functor
        self.args = args
        self.annots = annots
        self.body = body
        self.code: Callable[..., Any] | None = None
        """Its compiled form, once the solver has called it. A ground fact needs none."""
        self.order = 0
        self.since = 0.0
        self.is_ground_fact = body is None
        for arg in args:
            if type(arg) not in SCALARS and not is_constant(arg):
                self.is_ground_fact = False

    @classmethod
    def of(cls, term: Struct) -> Belief:
        """The belief for a literal or a rule."""
        body: Term | None
        if term.functor is RULE:
            head, body = term.args[0], term.args[1]
            assert type(head) is Struct
        else:
            head, body = term, None
        if not head.is_constant:
            head, sums = lift_arithmetic(head)
            if sums:
                body = form("&", *sums) if body is None else form("&", body, *sums)
        return cls(head.functor, head.args, head.annots, body)

    @property
    def literal(self) -> Struct:
        """The fact, or the rule's head."""
        return Struct(self.functor, self.args, self.annots)

    @property
    def term(self) -> Struct:
        """The fact, or the whole rule."""
        return self.literal if self.body is None else Struct(RULE, (self.literal, self.body))


def ground_fact(functor: Functor, args: Key, annots: tuple[Term, ...], since: float) -> Belief:
    """The belief for arguments that are known to be constant, in half the constructor's time."""
    fact = _allocate(Belief)
    fact.functor = functor
    fact.args = args
    fact.annots = annots
    fact.body = fact.code = None
    fact.order = 0
    fact.since = since
    fact.is_ground_fact = True
    return fact


Bucket: TypeAlias = "OrderedDict[Belief, None]"


class Index:
    """A table's beliefs by the values of some arguments."""

    __slots__ = ("_buckets", "_mask", "_pick", "_spelling", "_unkeyed")

    def __init__(self, mask: Mask, spelling: Spelling | None) -> None:
        self._mask = mask
        self._pick = picker(mask)
        self._spelling = spelling
        # Most keys have one belief, and a tuple is a tenth the size of an ordered dict.
        self._buckets: dict[Key, tuple[Belief] | Bucket] = {}
        self._unkeyed: Bucket = OrderedDict()
        """The rows with no constant in one of the positions, which may match any key."""

    def _key(self, belief: Belief) -> Key | None:
        key = key_of(belief, self._mask)
        return tuple(map(self._spelling, key)) if key and self._spelling else key

    def add(self, belief: Belief, first: bool) -> None:
        """Put a belief before or after all the others."""
        is_usual = belief.is_ground_fact and not self._spelling
        key = self._pick(belief.args) if is_usual else self._key(belief)
        if key is None:
            bucket = self._unkeyed
        elif (found := self._buckets.get(key)) is None:
            self._buckets[key] = (belief,)
            return
        elif isinstance(found, tuple):
            bucket = self._buckets[key] = OrderedDict.fromkeys(found)
        else:
            bucket = found
        bucket[belief] = None
        if first:
            bucket.move_to_end(belief, False)

    def remove(self, belief: Belief) -> None:
        """Take a belief out."""
        is_usual = belief.is_ground_fact and not self._spelling
        key = self._pick(belief.args) if is_usual else self._key(belief)
        if key is None:
            del self._unkeyed[belief]
        elif isinstance(bucket := self._buckets[key], tuple) or len(bucket) == 1:
            del self._buckets[key]
        else:
            del bucket[belief]

    def remove_key(self, key: Key) -> None:
        """Take out all the beliefs that have these values there."""
        self._buckets.pop(key, None)

    def get(self, key: Key) -> Iterable[Belief]:
        """The beliefs that have these values there, or might unify with them, in order."""
        bucket = self._buckets.get(key, ())
        if not self._unkeyed:
            return bucket
        if not bucket and len(self._unkeyed) < FEW:
            return tuple(self._unkeyed)
        if len(bucket) + len(self._unkeyed) < FEW:
            return sorted([*bucket, *self._unkeyed], key=_ORDER)
        return merge(bucket, self._unkeyed, key=_ORDER) if bucket else self._unkeyed


def picker(mask: Mask) -> Callable[[Key], Key]:
    """A quick function from a tuple of arguments to the tuple of those at these positions."""
    if len(mask) > 1:
        return itemgetter(*mask)
    return itemgetter(slice(mask[0], mask[0] + 1) if mask else slice(0))


def key_of(belief: Belief, mask: Mask) -> Key | None:
    """A belief's arguments at these positions, or None if one is not constant."""
    args = belief.args
    key = (args[mask[0]],) if len(mask) == 1 else tuple([args[position] for position in mask])
    return key if belief.is_ground_fact or all(map(is_constant, key)) else None


def known(args: tuple[Term, ...]) -> tuple[Mask, Key]:
    """The positions and values of the arguments that an index can look up."""
    mask: Mask = ()
    key: Key = ()
    arg: Any
    for position, arg in enumerate(args):
        if type(arg) in SCALARS or arg.is_constant:
            mask += (position,)
            key += (arg,)
    return mask, key


class Table:
    """The beliefs that share a functor."""

    __slots__ = (
        *("derive", "facts", "functor", "indexes", "origin"),
        *("procedures", "rows", "rule_count", "watched"),
    )

    def __init__(self, functor: Functor) -> None:
        self.functor = functor
        self.rows: Bucket = OrderedDict()
        self.facts: dict[Key, Belief] = {}
        """The ground facts, by their arguments."""
        self.rule_count = 0
        """Its rules and non-ground facts, plus one for ``derive``. At 0, no search is needed."""
        self.procedures: dict[Mask, Callable[..., Iterator[Key]] | None] = {}
        """Its rules compiled together, by the arguments given. Cleared when a rule changes."""
        self.indexes: dict[tuple[Mask, Spelling | None], Index] = {}
        self.watched: dict[Mask, None] = {}
        """The masks by which watched conditions look rows up. Changes are logged if any do."""
        self.derive: Derivation | None = None
        """Set for a belief that the runtime computes instead of storing."""
        self.origin: Callable[[Key], str] | None = None
        """For ``volition why``: from a query's arguments, what the beliefs' source has said."""

    def lookup(self, mask: Mask, key: Key, spelling: Spelling | None = None) -> Iterable[Belief]:
        """The rows that may match a query, in order. The first such lookup builds its index."""
        if not mask:
            return self.rows
        if len(mask) == self.functor.arity and not self.rule_count and spelling is None:
            fact = self.facts.get(key)
            return (fact,) if fact else ()
        index = self.indexes.get((mask, spelling))
        if index is None:
            index = self.indexes[mask, spelling] = Index(mask, spelling)
            for belief in self.rows:
                index.add(belief, first=False)
        return index.get(key)

    def clauses(self, args: Key) -> list[Belief]:
        """The rows that may match these computed arguments, found by looking at each.

        Unlike an index, this tells ``[]`` from ``[H | T]``, and hashes no list.
        """
        found = []
        pattern: Any
        arg: Any
        for row in self.rows:
            for pattern, arg in zip(row.args, args):  # noqa: B905  # the keyword doubles its cost
                kind = type(pattern)
                if kind is Var or pattern is arg or type(arg) is Var:
                    continue
                if kind is Cons or kind is Struct:
                    if type(arg) is not kind:
                        break
                    if pattern.is_constant and arg.is_constant and pattern != arg:
                        break
                elif pattern is NIL or (kind in SCALARS and pattern != arg):
                    break
            else:
                found.append(row)
        return found

    def detach(self) -> None:
        """Let queries that are under way go on over the rows as they are, whatever changes next."""
        charge(len(self.rows) * (4 + BUILD * len(self.indexes)))
        self.rows, self.indexes = self.rows.copy(), {}

    def split(self) -> Table:
        """The table as it is, for queries that are under way. This one goes on with copies."""
        old = Table(self.functor)
        old.rows, old.facts, old.indexes = self.rows, self.facts, self.indexes
        old.rule_count, old.derive = self.rule_count, self.derive
        self.rows, self.facts, self.indexes = self.rows.copy(), self.facts.copy(), {}
        return old


class BeliefBase:
    """All of an agent's beliefs. It raises no events and merges nothing; the runtime does that."""

    def __init__(self, unsaved: dict[int, Belief | None] | None = None) -> None:
        self.tables: dict[Functor, Table] = {}
        self.changed: list[tuple[Table, Belief]] = []
        """Changes to watched tables that the watcher has yet to see."""
        self.unsaved = unsaved
        """Changes since the last commit, by ``order``, if anyone keeps them."""
        self.size = 0
        self.order_count = 0
        """How many beliefs have had an ``order``, which is also a belief's stored identity."""
        self.side_effect_count = 0
        """Counts what else may make a query answer differently, such as a random draw."""
        self.before_change: Callable[[Table, Belief], None] | None = None
        """Set while a query is paused, so that its snapshot can keep the table as it was."""
        self.on_new_table: Callable[[], None] | None = None
        """For conditions such as ``P[source(bob)]``, which read every table."""

    @property
    def state(self) -> tuple[int, ...]:
        """While this stays the same, asking a query again repeats its search."""
        return self.size, self.order_count, self.side_effect_count

    def __iter__(self) -> Iterator[Belief]:
        return (belief for table in self.tables.values() for belief in table.rows)

    def table(self, functor: Functor) -> Table:
        """The table for a functor, made if need be."""
        table = self.tables.get(functor)
        if table is None:
            table = self.tables[functor] = Table(functor)
            if self.on_new_table:
                self.on_new_table()
        return table

    def derive(self, functor: Functor, formula: Derivation) -> None:
        """Have queries for this functor answered by the formula made from their arguments."""
        table = self.table(functor)
        table.derive = formula
        table.rule_count += 1
        table.procedures.clear()

    def insert(self, table: Table, belief: Belief, first: bool = True) -> None:
        """Add a new belief. A restored one keeps its ``order``, so the caller must sort those."""
        if self.before_change:
            self.before_change(table, belief)
        if not belief.order:
            self.order_count += 1
            belief.order = -self.order_count if first else self.order_count
        self.size += 1
        rows = table.rows
        rows[belief] = None
        if first:
            rows.move_to_end(belief, False)
        if belief.is_ground_fact:
            table.facts[belief.args] = belief
        else:
            table.rule_count += 1
            table.procedures.clear()
        if table.indexes:
            for index in table.indexes.values():
                index.add(belief, first)
        if table.watched:
            self.changed.append((table, belief))
        if self.unsaved is not None:
            self.unsaved[belief.order] = belief

    def delete(self, table: Table, belief: Belief) -> None:
        """Remove a belief."""
        if self.before_change:
            self.before_change(table, belief)
        self.size -= 1
        del table.rows[belief]
        if belief.is_ground_fact:
            del table.facts[belief.args]
        else:
            table.rule_count -= 1
            table.procedures.clear()
        if table.indexes:
            for index in table.indexes.values():
                index.remove(belief)
        if table.watched:
            self.changed.append((table, belief))
        if self.unsaved is not None:
            self.unsaved[belief.order] = None

    def delete_all(self, table: Table, mask: Mask, key: Key, found: list[Belief]) -> None:
        """``delete`` for all that a lookup has found, in a table that has only ground facts."""
        if self.before_change or table.watched:
            for belief in found:
                self.delete(table, belief)
            return
        self.size -= len(found)
        rows, facts = table.rows, table.facts
        for belief in found:
            del rows[belief], facts[belief.args]
        for name, index in table.indexes.items():
            if name == (mask, None):
                index.remove_key(key)
            else:
                for belief in found:
                    index.remove(belief)
        if self.unsaved is not None:
            self.unsaved.update(dict.fromkeys(map(_ORDER, found)))

    def replace_sole(self, table: Table, belief: Belief) -> bool:
        """Put a new fact in place of a table's only one, if they share their annotations.

        This is ``delete`` and then ``insert``, for the counters and states that plans keep.
        """
        facts = table.facts
        if len(facts) != 1 or table.rule_count or table.indexes or self.before_change:
            return False
        (old,) = facts.values()
        if old.annots is not belief.annots:
            return False
        self.order_count = count = self.order_count + 1
        belief.order = -count
        facts.clear()
        facts[belief.args] = belief
        rows = table.rows
        del rows[old]
        rows[belief] = None
        if table.watched:
            self.changed += ((table, old), (table, belief))
        if self.unsaved is not None:
            self.unsaved[old.order], self.unsaved[belief.order] = None, belief
        return True

    def redate(self, belief: Belief, since: float) -> None:
        """Set the time of a belief's latest reading. Only ``.age`` depends on it."""
        belief.since = since
        if self.unsaved is not None:
            self.unsaved[belief.order] = belief

    def annotate(self, table: Table, belief: Belief, annots: tuple[Term, ...]) -> None:
        """Replace a belief's annotations, leaving it in its place."""
        if self.before_change:
            self.before_change(table, belief)
        belief.annots = annots
        if table.watched:
            self.changed.append((table, belief))
        if self.unsaved is not None:
            self.unsaved[belief.order] = belief

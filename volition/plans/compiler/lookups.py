"""Lookups that an index cannot answer alone, but that need no search while a table has no rules.

One kind has free variables or patterns among its arguments, and unifies only those.

The other has annotations, as in ``p(X)[source(S), quality(1)]``. Annotations are a set, so in
general the solver tries each wanted one against each that is present. But nearly always just one of
those present has the wanted functor, and it is a constant. Then there is one answer or none, and it
can be read off. The arguments of the wanted annotations are treated as one row of *columns*. A plan
gives the values of some columns, and an answer has them all.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from volition.beliefs.base import Belief, Key, Mask, Table, picker
from volition.beliefs.calls import are_constant
from volition.beliefs.solver import Solver
from volition.plans.compiler.bound_calls import evaluate
from volition.terms.model import Functor, Struct, Term, Var, is_constant
from volition.terms.unification import match_annots, rename, resolve, undo, unify


def facts(solver: Solver, table: Table, mask: Mask, key: Key) -> Iterable[Any]:
    """``Solver.facts``, for a key that has yet to be resolved."""
    is_known = are_constant(key) or are_constant(key := tuple(map(resolve, key)))
    if is_known or table.rule_count or solver.background.view:
        return solver.facts(table, mask, key)
    return _matching(solver, table, mask, key)


def proofs(solver: Solver, table: Table, args: Key) -> Iterable[object]:
    """One item for each answer to a literal, with its variables bound meanwhile."""
    if table.rule_count or solver.background.view:
        return solver.solve(Struct(table.functor, args))
    return _matching(solver, table, range(len(args)), args)


def shaped(solver: Solver, table: Table, mask: Mask, key: Key, args: Key) -> Iterable[Belief]:
    """The rows to match with a literal's patterns, which are those of its ``args`` not in ``mask``.

    A row that might not be ground comes already unified with a copy of them.
    """
    if not (table.rule_count or solver.background.view) and are_constant(key):
        return table.lookup(mask, key)
    known = dict(zip(mask, key, strict=True))
    args = tuple([known[at] if at in known else rename(arg) for at, arg in enumerate(args)])
    return (Belief(table.functor, tuple(map(resolve, args))) for _ in proofs(solver, table, args))


def _matching(solver: Solver, table: Table, places: Iterable[int], terms: Key) -> Iterator[Belief]:
    """The ground facts that unify with these terms, once computed, at these positions."""
    mask: Mask = ()
    key: Key = ()
    others, trail = [], solver.trail
    for at, term in zip(places, terms):  # noqa: B905  # the keyword doubles its cost
        if is_constant(term) or is_constant(term := evaluate(solver, term)):
            mask, key = (*mask, at), (*key, term)
        else:
            others.append((at, term))
    mark = len(trail)
    for row in table.lookup(mask, key):
        solver.spend()
        for at, term in others:
            if not unify(term, row.args[at], trail):
                break
        else:
            yield row
        undo(trail, mark)


def columns(literal: Struct) -> list[Term] | None:
    """The arguments of a literal's annotations, if those are plain literals and all differ."""
    annots = [a for a in literal.annots if type(a) is Struct and a.functor.is_predicate]
    if len({annot.functor for annot in annots if not annot.annots}) < len(literal.annots):
        return None
    return [arg for annot in annots for arg in annot.args]


class WantedAnnotations:
    """The annotations of one trigger or condition. ``mask`` lists the columns that are given."""

    def __init__(self, solver: Solver, literal: Struct, mask: Mask) -> None:
        self._solver = solver
        self._functors = [annot.functor for annot in literal.annots if type(annot) is Struct]
        self._columns, self._mask, self._pick = columns(literal) or [], mask, picker(mask)

    def of_event(self, present: Key, given: Key) -> Iterable[Key]:
        """The columns of each match with an event's annotations, whose variables it may bind."""
        found = self._read_off(present, given) if are_constant(given) else None
        return self._unified(present, given) if found is None else found

    def of_beliefs(self, table: Table, mask: Mask, key: Key, given: Key) -> Iterator[Key]:
        """The arguments and then the columns of each answer to a condition."""
        solver = self._solver
        if table.rule_count or solver.background.view or not are_constant(given):
            yield from self._solved(table.functor, mask, key, given, None)
            return
        is_known = are_constant(key)
        for row in table.lookup(mask, key) if is_known else _matching(solver, table, mask, key):
            solver.spend()
            found = self._read_off(row.annots, given)
            if found is None:
                yield from self._solved(table.functor, mask, key, given, row)
            elif found:
                yield row.args + found[0]

    def lacks(self, table: Table, mask: Mask, key: Key, given: Key) -> bool:
        """Whether ``of_beliefs`` has no answer. Binds nothing."""
        mark = len(self._solver.trail)
        found = next(self.of_beliefs(table, mask, key, given), None)
        undo(self._solver.trail, mark)
        return found is None

    def _read_off(self, present: Key, given: Key) -> tuple[Key, ...] | None:
        """The one answer or none, or None if that takes unification."""
        values: Key = ()
        for functor in self._functors:
            found = None
            for annot in present:
                if type(annot) is not Struct or not annot.functor.is_predicate:
                    return None
                if annot.functor is functor:
                    if found is not None or not annot.is_constant:
                        return None
                    found = annot
            if found is None:
                return ()
            values += found.args
        return () if given and self._pick(values) != given else (values,)

    def _wanted(self, given: Key) -> tuple[Key, Key]:
        """The annotations as terms, and their columns."""
        known = dict(zip(self._mask, given, strict=True))
        values = [
            Var(column.name) if type(column) is Var and at not in known else known[at]
            for at, column in enumerate(self._columns)
        ]
        rest = iter(values)
        return tuple(Struct(f, tuple(islice(rest, f.arity))) for f in self._functors), tuple(values)

    def _unified(self, present: Key, given: Key) -> Iterator[Key]:
        wanted, values = self._wanted(given)
        for _ in match_annots(wanted, present, self._solver.trail):
            yield tuple(map(resolve, values))

    def _solved(
        self, functor: Functor, mask: Mask, key: Key, given: Key, row: Belief | None
    ) -> Iterator[Key]:
        """The solver's answers from one ground fact or, for None, from the whole table."""
        solver, known = self._solver, dict(zip(mask, key, strict=True))
        args = row.args if row else tuple(known.get(at, Var()) for at in range(functor.arity))
        wanted, values = self._wanted(given)
        goal, mark = Struct(functor, args, wanted), len(solver.trail)
        for _ in solver.resolve_with(goal, row, None) if row else solver.solve(goal):
            yield tuple(map(resolve, args + values))
        undo(solver.trail, mark)

"""Belief revision: adding and removing beliefs, and raising their events."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from operator import attrgetter
from typing import Any

from volition.beliefs.base import Belief, Table, known
from volition.beliefs.solver import Solver
from volition.plans.compiler import SELF, with_source
from volition.runtime.beliefs.stored_beliefs import FROM_PERCEPT
from volition.runtime.context import Context
from volition.runtime.events import Args, Cause, Events
from volition.terms.durations import duration
from volition.terms.errors import Failure
from volition.terms.model import (
    BDI,
    HEADROOM,
    SCALARS,
    SOURCE_SELF,
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    check_headroom,
    is_constant,
)
from volition.terms.printer import brief, show
from volition.terms.syntax import RULE
from volition.terms.unification import Trail, match_annots, rename, resolve, undo, unify, unify_all


class Revision:
    """Changes to the belief base. A belief lasts while it has a source."""

    def __init__(self, context: Context, solver: Solver, events: Events) -> None:
        self._context = context
        self._solver = solver
        self._events = events
        self._base = solver.base
        self._rules: dict[Table, dict[tuple[str, str], Belief]] = {}
        """Rules and declarations by their text. No index can tell them apart by their arguments."""
        self._ttls = context.timers.kind("ttl", self._expire)

    def table(self, functor: Functor) -> Table:
        """The table that a plan, or the embedding program, wants to change."""
        if functor.ns == BDI or not functor.is_predicate:
            raise Failure("forbidden", f"only the plan files can change {functor!r}")
        return self._base.tables.get(functor) or self._base.table(functor)

    def add(self, table: Table, belief: Belief, first: bool = True) -> Args | None:
        """Add a belief, or its annotations to the one that is there. Returns those that are new."""
        old = table.facts.get(belief.args) if belief.is_ground_fact else self.twin(table, belief)
        annots = belief.annots
        if annots is not SELF or (old is not None and old.annots is not SELF):
            self._start_ttl(belief, old)
        if old is None:
            belief.since = self._context.wall
            self._base.insert(table, belief, first)
            if not belief.is_ground_fact and _is_rule(belief):
                self._rules_of(table)[_shape(belief)] = belief
            return annots
        new = tuple([annot for annot in annots if annot not in old.annots])
        if not new:
            return None
        renewed = annotation(new, "ttl") is not None
        kept = [a for a in old.annots if not (renewed and annotation((a,), "ttl") is not None)]
        self._base.annotate(table, old, (*kept, *new))
        return None if renewed and len(new) == 1 else new

    def twin(self, table: Table, belief: Belief) -> Belief | None:
        """The belief that differs from this one only in annotations and in its variables."""
        if belief.is_ground_fact:
            return table.facts.get(belief.args)
        shape = _shape(belief)
        if _is_rule(belief):
            return self._rules_of(table).get(shape)
        rows = table.lookup(*known(belief.args))
        return next((row for row in rows if not row.is_ground_fact and _shape(row) == shape), None)

    def _rules_of(self, table: Table) -> dict[tuple[str, str], Belief]:
        if table not in self._rules:  # Those of the stored state were not added here.
            rows = [row for row in table.rows if not row.is_ground_fact and _is_rule(row)]
            self._rules[table] = {_shape(row): row for row in rows}
        return self._rules[table]

    def _start_ttl(self, belief: Belief, old: Belief | None) -> None:
        ttl = annotation(belief.annots + old.annots if old else belief.annots, "ttl")
        if ttl is not None:
            bare = Struct(belief.functor, belief.args)
            self._ttls.set(show(bare), self._context.now + duration(ttl), bare)

    def _expire(self, literal: Struct) -> None:
        table = self._base.table(literal.functor)
        if belief := self.twin(table, Belief.of(literal)):
            self.discard(table, belief, Cause("its ttl ran out"))

    def delete(self, table: Table, belief: Belief) -> None:
        """Remove a belief whatever its sources, with no event."""
        self._base.delete(table, belief)
        if not belief.is_ground_fact and _is_rule(belief):
            self._rules_of(table).pop(_shape(belief), None)
        annots = belief.annots  # The two usual ones have no ttl, and need no search for it.
        if annots is not SELF and annots is not FROM_PERCEPT and _has_ttl(annots):
            self._ttls.cancel(show(Struct(belief.functor, belief.args)))

    def discard(self, table: Table, belief: Belief, cause: Cause) -> None:
        """Remove a belief whatever its sources, and raise ``-b`` as an event of its own."""
        self.delete(table, belief)
        if belief.body is None:
            self.post("-", belief, belief.annots, cause)

    def post(self, op: str, belief: Belief, annots: Args, cause: Cause) -> None:
        """Raise an event about a belief."""
        self._events.post(op, belief.functor, own_args(belief), annots, cause)

    def retract(self, table: Table, belief: Belief, annots: Args) -> None:
        """Take annotations from a belief, and the belief itself if no source is left."""
        if belief.annots is not annots:
            left = tuple([annot for annot in belief.annots if annot not in annots])
            if annotation(left, "source") is not None:
                self._base.annotate(table, belief, left)
                return
        self.delete(table, belief)

    def find(self, table: Table, args: Args, annots: Args) -> tuple[Belief, Args] | None:
        """The first fact that matches, with the annotations that matched. Binds the pattern."""
        trail = self._solver.trail
        mark, (mask, key) = len(trail), known(args)
        is_exact = len(mask) == len(args)
        for belief in table.lookup(mask, key):
            if (is_exact and belief.is_ground_fact) or _binds(args, belief, trail):
                if annots is SELF:
                    if belief.annots is SELF or SOURCE_SELF in belief.annots:
                        return belief, SELF
                elif _has_all(belief, annots):
                    return belief, annots
                elif any(match_annots(annots, belief.annots, trail)):
                    return belief, tuple(map(resolve, annots))
            undo(trail, mark)
        return None

    def believe(self, term: Struct, cause: Cause, first: bool = True) -> None:
        """Add a literal or a rule, and raise ``+b`` as an event of its own."""
        belief = new_belief(term)
        self.insert(self.table(belief.functor), belief, cause, first)

    def insert(self, table: Table, belief: Belief, cause: Cause, first: bool = True) -> None:
        """As ``believe``, for any table."""
        new = self.add(table, belief, first)
        if new is not None and belief.body is None:
            self.post("+", belief, new, cause)

    def abolish(self, pattern: Struct, cause: Cause) -> None:
        """Remove every fact that matches, whatever its sources. Rules stay."""
        table, (mask, key) = self.table(pattern.functor), known(pattern.args)
        free = {arg for arg in pattern.args if type(arg) is Var and arg.value is None}
        takes_any = len(mask) + len(free) == len(pattern.args) and not pattern.annots
        is_heard = self._events.is_heard("-", pattern.functor)
        found = list(table.lookup(mask, key))
        if takes_any and not (is_heard or table.rule_count or _has_ttl(_all_annots(found))):
            self._base.delete_all(table, mask, key, found)
            return
        for belief in found:
            if not ((takes_any and belief.is_ground_fact) or self._matches(pattern, belief)):
                continue
            if is_heard:
                self.discard(table, belief, cause)
            else:
                self.delete(table, belief)

    def _matches(self, pattern: Struct, belief: Belief) -> bool:
        trail = self._solver.trail
        mark = len(trail)
        matches = _binds(pattern.args, belief, trail) and any(
            match_annots(pattern.annots, belief.annots, trail)
        )
        undo(trail, mark)
        return matches


def _binds(args: Args, belief: Belief, trail: Trail) -> bool:
    """Unify with a fact that a lookup has found. If it is ground, it has the right constants."""
    if not belief.is_ground_fact:
        return belief.body is None and unify_all(args, own_args(belief), trail)
    arg: Any
    for position, arg in enumerate(args):
        if type(arg) in SCALARS or arg.is_constant:
            continue
        if type(arg) is Var and arg.value is None:
            arg.value = belief.args[position]
            trail.append(arg)
        elif not unify(arg, belief.args[position], trail):
            return False
    return True


def _has_all(belief: Belief, annots: Args) -> bool:
    """Whether these are constants that the belief has as they are."""
    for annot in annots:  # noqa: SIM110  # a generator costs twice as much here
        if not (is_constant(annot) and annot in belief.annots):
            return False
    return True


def is_plain(fact: Belief) -> bool:
    """Whether a ground fact with a source can be believed as it is, without ``new_belief``."""
    for annot in fact.annots:
        if type(annot) is not Struct or not annot.is_constant or annot.depth > HEADROOM:
            return False
    check_headroom(*fact.args)
    return True


def own_args(belief: Belief) -> Args:
    """A belief's arguments, which a plan can bind or change without changing the belief."""
    if belief.is_ground_fact:
        return belief.args
    fresh: dict[Var, Term] = {}
    return tuple([rename(arg, fresh) for arg in belief.args])


def new_belief(term: Struct) -> Belief:
    """The belief for a literal or a rule, sharing nothing with it, and with a source."""
    copy = rename(term)
    assert type(copy) is Struct
    head = copy.args[0] if copy.functor is RULE else copy
    if type(head) is not Struct or not head.functor.is_predicate:
        raise Failure("constraint_failed", f"{brief(term)} cannot be a belief")
    check_headroom(*head.args, *head.annots)
    belief = Belief.of(copy)
    belief.annots = with_source(belief.annots)
    return belief


def _is_rule(belief: Belief) -> bool:
    return belief.body is not None or belief.functor.ns == BDI


def _shape(belief: Belief) -> tuple[str, str]:
    return show(Struct(belief.functor, belief.args)), "" if belief.body is None else show(
        belief.body
    )


def _all_annots(beliefs: list[Belief]) -> Iterable[Term]:
    return chain.from_iterable(map(attrgetter("annots"), beliefs))


def _has_ttl(annots: Iterable[Term]) -> bool:
    return annotation(annots, "ttl") is not None

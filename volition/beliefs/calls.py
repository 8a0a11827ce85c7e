"""What compiled plans and compiled rules call as they run.

A rule has two compiled forms, and each call takes the faster one that fits it:

1. The table's *procedure* (``procedure_compiler.py``), if every argument is a constant or a free
   variable of its own. Procedures call each other on Python's stack, which is quick but shallow,
   and passes each answer up through every level.
2. Otherwise, and below ``MAX_DEPTH`` procedures, the rule's *parts* (``rule_compiler.py``). These
   are steps of the search, so they can go to any depth, and the loop check sees them. An endless
   recursion is soon that deep.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from volition.beliefs.base import Belief, BeliefBase, Key, Mask, Spelling, Table, picker
from volition.beliefs.builtins import Outcome
from volition.beliefs.code_writer import can_compile, linker
from volition.beliefs.formula_shapes import Parted, unfold
from volition.beliefs.goals import DEAD, Code, Goals, Negation
from volition.beliefs.procedure_compiler import MAX_DEPTH, Subject, can_unfold, write_procedure
from volition.beliefs.rule_compiler import write_rule
from volition.terms.model import (
    SCALARS,
    TRUE,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    deref,
    is_constant,
)
from volition.terms.order import in_order
from volition.terms.syntax import form
from volition.terms.unification import rename, resolve, undo, unify
from volition.terms.work import free_of_charge

if TYPE_CHECKING:
    from volition.beliefs.solver import Solver

FEW_CLAUSES: Final = 4
"""Looking through this many rows is quicker than asking an index."""
_UNNAMED: Final = (Var(),)

Query: TypeAlias = Callable[["Solver", Key, int, bool], Iterator[Key]]
"""A procedure that brings its own rows."""

# From compiled plans


class Answer:
    """What a compiled plan reads of a row."""

    __slots__ = ("args",)
    args: Key


def instances(solver: Solver, table: Table, mask: Mask, key: Key) -> Iterator[Answer]:
    """Each answer to a literal with these arguments, and the rest free, as if it were a fact."""
    functor = table.functor
    blank, spread = _blank_call(functor, mask)
    args = spread(key + _UNNAMED)
    solver.spend(blank)
    if solver.compiles and are_constant(key):
        found = call(solver, functor, mask, args, 0, False)
    else:
        found = _by_search(solver, functor, mask, args, False, False)
    return map(_answer, solver.run(found))


def _answer(args: Key) -> Answer:
    answer = Answer()
    answer.args = args if are_constant(args) else tuple(map(resolve, args))
    return answer


def are_constant(terms: Any) -> bool:
    """Whether each of the terms ``is_constant``."""
    for term in terms:  # noqa: SIM110  # a generator costs twice as much here
        if type(term) not in SCALARS and not term.is_constant:
            return False
    return True


@lru_cache(maxsize=4096)
def _blank_call(functor: Functor, mask: Mask) -> tuple[Struct, Callable[[Key], Key]]:
    """A literal with no values, and what makes arguments from a key and one more for the rest."""
    places = tuple(mask.index(at) if at in mask else len(mask) for at in range(functor.arity))
    return Struct(functor, _UNNAMED * functor.arity), picker(places)


# From compiled rules


def call(
    solver: Solver, functor: Functor, mask: Mask, args: Key, depth: int, exhaustive: bool
) -> Iterator[Key]:
    """The arguments of each answer to a literal. Those in ``mask`` are constants."""
    live = table = solver.base.tables.get(functor) or solver.base.table(functor)
    if view := solver.background.view:
        table = view.of(table)
    procedure = None if solver.spelling else table.procedures.get(mask)
    procedure = procedure or procedure_for(solver, table, mask)
    if procedure is None or depth >= MAX_DEPTH:
        return _by_search(solver, functor, mask, args, exhaustive, depth >= MAX_DEPTH)
    rows: Iterable[Belief] = table.rows
    if solver.reads is not None or solver.is_overlaid or len(table.rows) > FEW_CLAUSES:
        rows = solver.candidates(live, args)
    return procedure(solver, rows, args, depth + 1, exhaustive)


def call_with_pattern(
    solver: Solver, functor: Functor, parted: Parted, args: Key, depth: int, exhaustive: bool
) -> Iterator[Key] | None:
    """As ``call``, with a shape's constants and variables as arguments. None asks for a search."""
    table = solver.base.tables.get(functor)
    is_direct = solver.reads is None and solver.background.view is None and not solver.is_overlaid
    if not is_direct or table is None or table.facts or depth >= MAX_DEPTH:
        return None
    compiled: Any = table.procedures
    if parted.shape not in compiled:
        with free_of_charge():
            rules = tuple(unfold(parted, table.rows)) if can_unfold(table) else ()
            compiled[parted.shape] = query_procedure(solver, parted, rules)
    procedure = compiled[parted.shape]
    return procedure(solver, args, depth + 1, exhaustive) if procedure else None


def _by_search(
    solver: Solver, functor: Functor, mask: Mask, args: Any, exhaustive: bool, is_deep: bool
) -> Iterator[Key]:
    args = tuple([arg if at in mask else Var(arg.name) for at, arg in enumerate(args)])
    for _ in solver.search((Struct(functor, args), None), exhaustive, is_deep):
        yield tuple(map(settle, args))


def ground_rows(solver: Solver, functor: Functor, mask: Mask, key: Key) -> Iterable[Belief] | None:
    """The facts with these constant arguments, or None if the table has more than ground facts."""
    if solver.reads is None and solver.background.view is None and not solver.is_overlaid:
        table = solver.base.tables.get(functor)
        return () if table is None else None if table.rule_count else table.lookup(mask, key)
    if (table := solver.table(functor)) is None:
        return ()
    view = solver.background.view
    if (view.of(table) if view else table).rule_count:
        return None
    rows = solver.candidates(table, _blank_call(functor, mask)[1](key + _UNNAMED))
    return _fitting(rows, mask, key, solver.spelling or deref) if solver.is_overlaid else rows


def _fitting(rows: Iterable[Belief], mask: Mask, key: Key, spell: Spelling) -> Iterator[Belief]:
    """An overlay may give more rows than were asked for."""
    pick = picker(mask)
    return (row for row in rows if tuple(map(spell, pick(row.args))) == key)


def annotation_choices(fact: Belief, functors: Sequence[Functor]) -> Iterable[Key] | None:
    """Each way to pick an annotation for every functor, or None if that takes unification."""
    found: dict[Functor, list[Term]] = {functor: [] for functor in functors}
    for annot in fact.annots:
        if type(annot) is not Struct or not annot.is_constant:
            return None
        if annot.functor in found:
            found[annot.functor].append(annot)
    return product(*map(in_order, found.values()))


def answers(solver: Solver, goal: Struct, outcome: Outcome) -> Iterable[object]:
    """One item for each answer in an internal action's outcome, with its variables bound."""
    return (0,) if outcome is True else () if outcome is False else _answers(solver, goal, outcome)


def _answers(solver: Solver, goal: Struct, outcome: Outcome) -> Iterator[object]:
    mark = len(solver.trail)
    goals: Any = solver.conclude(goal, outcome, None)
    if goals is None:
        yield goals
    elif goals is not DEAD:
        yield from goals
    undo(solver.trail, mark)


def items(whole: Term) -> Iterator[Term]:
    """A constant list's items. An early one does not cost the whole list."""
    while type(whole) is Cons:
        yield whole.head
        whole = whole.tail


def solve_rest(
    solver: Solver,
    goals: Sequence[Term],
    answer: Sequence[Term],
    values: dict[Var, Term],
    exhaustive: bool,
    row: Belief | None,
) -> Iterator[Key]:
    """The answer for each proof of a rule's last goals. ``row`` is for the first one to match."""
    mark = len(solver.trail)
    goals, answer = [rename(g, values) for g in goals], [rename(a, values) for a in answer]
    starts: Iterable[Goals] = (None,)
    if row and type(first := goals[0]) is Struct:
        starts, goals = solver.resolve_with(solver.literal(first), row, None), goals[1:]
    for _ in starts:
        for _ in solver.search((form("&", TRUE, *goals), None), exhaustive):
            yield tuple(map(settle, answer))
    undo(solver.trail, mark)


def settle(term: Term) -> Term:
    """The constant that a term stands for or, if there is none, the term with its variables."""
    while type(term) is Var and term.value is not None:
        term = term.value
    if type(term) in SCALARS:
        return term
    return resolved if is_constant(resolved := resolve(term)) else term


# Compiling

_link: Final = linker(
    DEAD=DEAD,
    **{f.__name__: f for f in (Negation, deref, undo, unify, call, call_with_pattern, solve_rest)},
    **{f.__name__: f for f in (annotation_choices, answers, ground_rows, items, settle)},
)


def procedure_for(solver: Solver, table: Table, mask: Mask) -> Callable[..., Iterator[Key]] | None:
    """The table's procedure for calls that give these arguments, if it can have one."""
    key: Any = (mask, solver.spelling) if solver.spelling else mask
    if key not in table.procedures:
        subject = Subject(table, mask, solver.base, solver.builtins, solver.spelling)
        with free_of_charge():  # The rules could change during a pause.
            source = write_procedure(subject)
        table.procedures[key] = None if source is None else _link(source)
    return table.procedures[key]


def query_procedure(solver: Solver, parted: Parted, rules: Sequence[Belief]) -> Query | None:
    """The procedure for the rules of a shape, which belong to no table of the agent."""
    if not rules:
        return None
    table, base = Table(rules[0].functor), BeliefBase()
    for rule in rules:
        base.insert(table, rule, first=False)
    if (procedure := procedure_for(solver, table, tuple(range(len(parted.constants))))) is None:
        return None
    return lambda solver, args, depth, exhaustive: procedure(solver, rules, args, depth, exhaustive)


def parts_for(row: Belief) -> Code:
    """The code that resolves a call with one row, as a step of the search."""

    def interpret(solver: Solver, args: Key, rest: Goals) -> Any:
        return solver.interpret(args, row, rest, {})

    if row.is_ground_fact:
        return interpret
    row.code = _link(write_rule(row)) if can_compile(row) else interpret
    return row.code

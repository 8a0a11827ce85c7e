"""Where the search, compiled plans and compiled rules call each other.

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
from types import GeneratorType
from typing import TYPE_CHECKING, Any, Final

from volition.beliefs.base import Belief, BeliefBase, Key, Mask, Spelling, Table, picker
from volition.beliefs.builtins import Outcome
from volition.beliefs.code_writer import can_compile, linker
from volition.beliefs.formula_shapes import Parted, rule_for, take_apart
from volition.beliefs.goals import DEAD, Code, Goals, Negation
from volition.beliefs.procedure_compiler import MAX_DEPTH, Subject, write_procedure
from volition.beliefs.rule_compiler import write_rule
from volition.terms.model import (
    SCALARS,
    TRUE,
    Functor,
    Struct,
    Term,
    Var,
    deref,
    is_constant,
)
from volition.terms.order import in_order
from volition.terms.syntax import form
from volition.terms.traversal import structures
from volition.terms.unification import match_head, rename, resolve, undo, unify
from volition.terms.work import free_of_charge

if TYPE_CHECKING:
    from volition.beliefs.solver import Solver

MAX_NESTING: Final = 3
"""A search inside another, as for ``.findall``, starts again at depth 0. So only so many may."""
_FEW_CLAUSES: Final = 4
"""Looking through this many rows is quicker than asking an index."""
_MAX_SHAPES: Final = 1000
_UNNAMED: Final = (Var(),)

# From the search


def reduce_call(
    solver: Solver, goal: Struct, args: Key, rest: Goals, is_deep: bool, exhaustive: bool
) -> Any:
    """As ``Solver.step`` on a literal with these computed arguments, but with compiled rules."""
    table = solver.base.tables[goal.functor]
    if table.derive:
        return (table.derive(solver, args), rest)
    if not is_deep and (mask := _mask_of(args)) is not None:
        view = solver.background.view
        if table.rule_count and _procedure(solver, view.of(table) if view else table, mask):
            return _bindings(
                solver, args, call(solver, goal.functor, mask, args, 0, exhaustive), rest
            )
    if solver.spelling:  # Parts compare terms as they are written.
        return solver.resolve(goal, args, table, rest)
    rows: Any
    is_direct = solver.reads is None and solver.background.view is None and not solver.is_overlaid
    if is_direct and len(table.rows) <= _FEW_CLAUSES:
        rows = table.clauses(args)
    else:
        rows = solver.candidates(table, args)
    if type(rows) is GeneratorType or len(rows) > 1:
        return _resolutions(solver, goal, args, rows, rest)
    for only in rows:
        return (only.code or _parts(only))(solver, args, rest)
    return DEAD


def reduce_formula(solver: Solver, formula: Struct) -> Any:
    """The start of a search for all the answers to a conjunction: a procedure of its own."""
    if (parted := take_apart(formula)) is None:
        return (formula, None)
    compiled = solver.formulas
    if parted.shape not in compiled:
        if len(compiled) >= _MAX_SHAPES:
            compiled.clear()
        with free_of_charge():
            compiled[parted.shape] = _compile_formula(solver, parted)
    if (procedure := compiled[parted.shape]) is None:
        return (formula, None)
    args = parted.constants + parted.free
    return _bindings(solver, args, procedure(args), None)


def _mask_of(args: Key) -> Mask | None:
    """The positions of the constants, or None unless the others are distinct free variables."""
    mask: Mask = ()
    free: list[Var] = []
    arg: Any
    for position, arg in enumerate(args):
        if type(arg) in SCALARS or arg.is_constant:
            mask += (position,)
        elif type(arg) is Var and arg.value is None and arg not in free:
            free.append(arg)
        else:
            return None
    return mask


def _bindings(solver: Solver, args: Key, answers: Iterable[Key], rest: Goals) -> Iterator[Goals]:
    """Bind the free variables among the arguments to each of a procedure's answers."""
    trail = solver.trail
    free = [(at, arg) for at, arg in enumerate(args) if type(arg) is Var]
    for answer in answers:
        mark = len(trail)
        for at, var in free:
            var.value = answer[at]
            trail.append(var)
        yield rest
        undo(trail, mark)


def _resolutions(
    solver: Solver, goal: Struct, args: Key, rows: Iterable[Belief], rest: Goals
) -> Iterator[Any]:
    trail, mark = solver.trail, len(solver.trail)
    for row in rows:
        if row.is_ground_fact:
            if match_head(row.args, args, {}, trail):
                yield rest
        elif (goals := (row.code or _parts(row))(solver, args, rest)) is not DEAD:
            yield goals
        undo(trail, mark)
        solver.spend(goal)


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
    if solver.compiles and _are_constant(key):
        found = call(solver, functor, mask, args, 0, False)
    else:
        found = _by_search(solver, functor, mask, args, False, False)
    return map(_answer, solver.run(found))


def _answer(args: Key) -> Answer:
    answer = Answer()
    answer.args = args if _are_constant(args) else tuple(map(resolve, args))
    return answer


def _are_constant(terms: Any) -> bool:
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
    procedure = procedure or _procedure(solver, table, mask)
    if procedure is None or depth >= MAX_DEPTH:
        return _by_search(solver, functor, mask, args, exhaustive, depth >= MAX_DEPTH)
    rows: Iterable[Belief] = table.rows
    if solver.reads is not None or solver.is_overlaid or len(table.rows) > _FEW_CLAUSES:
        rows = solver.candidates(live, args)
    return procedure(solver, rows, args, depth + 1, exhaustive)


def _by_search(
    solver: Solver, functor: Functor, mask: Mask, args: Any, exhaustive: bool, is_deep: bool
) -> Iterator[Key]:
    args = tuple([arg if at in mask else Var(arg.name) for at, arg in enumerate(args)])
    for _ in solver.run(solver.search((Struct(functor, args), None), exhaustive, is_deep)):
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
        for _ in solver.run(solver.search((form("&", TRUE, *goals), None), exhaustive)):
            yield tuple(map(settle, answer))
    undo(solver.trail, mark)


def settle(term: Term) -> Term:
    """The constant that a term stands for or, if there is none, the term with its variables."""
    term = deref(term)
    return resolved if is_constant(resolved := resolve(term)) else term


# Compiling

_link: Final = linker(
    DEAD=DEAD,
    **{f.__name__: f for f in (Negation, deref, undo, unify)},
    **{f.__name__: f for f in (annotation_choices, answers, call, ground_rows, settle, solve_rest)},
)


def _procedure(solver: Solver, table: Table, mask: Mask) -> Callable[..., Iterator[Key]] | None:
    key: Any = (mask, solver.spelling) if solver.spelling else mask
    if key not in table.procedures:
        subject = Subject(table, mask, solver.base, solver.builtins, solver.spelling)
        with free_of_charge():  # The rules could change during a pause.
            source = write_procedure(subject)
        table.procedures[key] = None if source is None else _link(source)
    return table.procedures[key]


def _compile_formula(solver: Solver, parted: Parted) -> Callable[[Key], Iterator[Key]] | None:
    rule = rule_for(parted)
    # A procedure binds its caller's variables only for an answer, and ``.puts`` may read them.
    for part in structures(rule.body or 0):
        if part.functor.internal and not solver.builtins.is_pure(part.functor.name):
            return None
    table = Table(rule.functor)
    BeliefBase().insert(table, rule)
    procedure = _procedure(solver, table, tuple(range(len(parted.constants))))
    return procedure and (lambda args: procedure(solver, (rule,), args, 0, True))


def _parts(row: Belief) -> Code:
    def interpret(solver: Solver, args: Key, rest: Goals) -> Any:
        return solver.interpret(args, row, rest, {})

    if row.is_ground_fact:
        return interpret
    row.code = _link(write_rule(row)) if can_compile(row) else interpret
    return row.code

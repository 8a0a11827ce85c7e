"""The solver's loop: takes one step at a time, and backtracks.

The state of a search is three things:

- ``goals``, what is left to prove. It is an immutable linked list, so all the alternatives at one
  point share the goals that follow them.
- The trail, which lists the variables bound so far. Bindings are made in place, and backtracking
  frees those beyond an earlier length of the trail.
- ``choices``, a stack of choice points. Each is an iterator over the alternatives not yet tried,
  with the length that the trail had when it was made.

``Solver.step``, or a compiled rule, reduces the first goal, with one of three results:

1. New goals, if there is only one way on. No choice point is made, so a recursion with one
   candidate rule at each level leaves none behind. No goals at all is an answer.
2. ``DEAD``. The search backtracks to the newest choice point.
3. An iterator of goal lists, which becomes a choice point: the beliefs that match a literal, the
   sides of a ``|``, or the answers of an internal action.

``not G`` is negation as failure. It leaves a choice point that goes on after the ``not``, and tries
to prove G. If it succeeds, it reaches a ``NegationFails``, which cuts that choice point away.

These are explicit stacks because Python's own would limit rules to some hundreds of levels.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from types import GeneratorType
from typing import TYPE_CHECKING, Any, Final

from volition.beliefs.base import Belief, Key, Mask
from volition.beliefs.calls import (
    FEW_CLAUSES,
    Query,
    call,
    parts_for,
    procedure_for,
    query_procedure,
)
from volition.beliefs.formula_shapes import Parted, rule_for, take_apart
from volition.beliefs.goals import DEAD, CompiledGoal, Goals, Negation, NegationFails, Next
from volition.beliefs.loop_check import FIRST_CHECK, CallTracker, Mark, RuleCall
from volition.terms.model import FALSE, SCALARS, TRUE, Struct, Term, Var, deref
from volition.terms.syntax import NOT, form_name
from volition.terms.traversal import structures
from volition.terms.unification import match_head, undo
from volition.terms.work import free_of_charge

if TYPE_CHECKING:
    from volition.beliefs.solver import Solver

MAX_NESTING: Final = 3
"""A search inside another, as for ``.findall``, starts again at depth 0. So only so many may."""
_MAX_SHAPES: Final = 1000


def search(solver: Solver, goals: Any, exhaustive: bool, is_deep: bool = False) -> Iterator[bool]:
    """Yield for each proof of the goals. Once Python's stack ``is_deep``, it calls no procedure."""
    trail, compiles = solver.trail, solver.compiles
    is_deep = is_deep or solver.nesting > MAX_NESTING
    wants_all = exhaustive  # For procedures, which cannot see that they are inside a ``not``.
    choices: list[tuple[Iterator[Goals], int]] = []
    tracker: CallTracker | None = None
    age = until_check = FIRST_CHECK
    while True:
        if type(goals) is tuple:
            goal, rest = goals
            if type(goal) is not tuple:
                if type(goal) is Var:
                    goal = deref(goal)
                if goal.functor is NOT if type(goal) is Struct else isinstance(goal, Mark):
                    goals = _steer(goal, rest, choices, len(trail))
                    wants_all = wants_all and type(goal) is RuleCall
                    continue
            if (until_check := until_check - 1) < 0:
                # Look for endless recursion during a short stretch. The search is about
                # four times as old at each stretch, so they add little to its cost.
                tracker = tracker or CallTracker(
                    solver.base, solver.candidates, 500 + age // 64, exhaustive
                )
                if followed := tracker.follow(_as_term(goal), rest):
                    choices.append((followed.run_out(), len(trail)))
                    rest = (followed, rest)
                if tracker.left <= 0:
                    tracker, until_check, age = None, 3 * age, 4 * age
            if type(goal) is tuple:
                what, terms = goal
                if type(what) is Struct:
                    goals = _reduce_call(solver, what, terms, rest, is_deep, wants_all)
                else:
                    goals = what(solver, terms, rest)
            elif compiles and type(goal) is Struct and _has_rules(solver, goal):
                solver.spend(goal)
                goals = _reduce_call(solver, goal, solver.arguments(goal), rest, is_deep, wants_all)
            else:
                goals = solver.step(goal, rest)
        elif goals is DEAD:
            if not choices:
                return
            alternatives, mark = choices[-1]
            if len(trail) > mark:
                undo(trail, mark)
            goals = next(alternatives, DEAD)
            if goals is DEAD:
                choices.pop()
            elif len(trail) != mark:  # What an iterator has bound is for it to undo.
                choices[-1] = (alternatives, len(trail))
        elif goals is None:
            yield True
            goals = DEAD
        else:
            choices.append((goals, len(trail)))
            goals = DEAD  # Backtracking takes the first alternative, like any other.


def _has_rules(solver: Solver, goal: Struct) -> bool:
    table = solver.base.tables.get(goal.functor)
    if table is None or not table.rule_count or goal.annots:
        return False
    return goal.functor.is_predicate and goal.functor not in (TRUE.functor, FALSE.functor)


def _as_term(goal: Term | CompiledGoal) -> Term:
    """A goal as the loop check sees it. A part of a rule's body is no call, and so is ``true``."""
    if not isinstance(goal, tuple):
        return goal
    what, terms = goal
    return Struct(what.functor, terms) if type(what) is Struct else TRUE


def _steer(
    goal: Struct | Mark, rest: Goals, choices: list[tuple[Iterator[Goals], int]], mark: int
) -> Any:
    """What is left to prove after a goal that works on the choice points: a ``not``, or a mark."""
    if isinstance(goal, (Struct, Negation)):
        negated = goal.args[0] if isinstance(goal, Struct) else goal.goal
        choices.append((iter((rest,)), mark))
        return (negated, (NegationFails(len(choices) - 1), None))
    if isinstance(goal, NegationFails):
        del choices[goal.choices :]
        return DEAD
    assert isinstance(goal, RuleCall)
    if goal.tracker.left <= 0:  # The stretch is over, so calls are no longer followed.
        return goal.beyond
    goal.tracker.left -= 1
    choices.append((goal.answer(rest), mark))
    return DEAD


# Calls of compiled rules


def _reduce_call(
    solver: Solver, goal: Struct, args: Key, rest: Goals, is_deep: bool, exhaustive: bool
) -> Any:
    """As ``Solver.step`` on a literal with these computed arguments, but with compiled rules."""
    table = solver.base.tables[goal.functor]
    if table.derive:
        return (table.derive(solver, args), rest)
    if not is_deep and (mask := _mask_of(args)) is not None:
        view = solver.background.view
        if table.rule_count and procedure_for(solver, view.of(table) if view else table, mask):
            answers = call(solver, goal.functor, mask, args, 0, exhaustive)
            return _bindings(solver, args, answers, rest)
    if solver.spelling:  # Parts compare terms as they are written.
        return solver.resolve(goal, args, table, rest)
    rows: Any
    is_direct = solver.reads is None and solver.background.view is None and not solver.is_overlaid
    if is_direct and len(table.rows) <= FEW_CLAUSES:
        rows = table.clauses(args)
    else:
        rows = solver.candidates(table, args)
    if type(rows) is GeneratorType or len(rows) > 1:
        return _resolutions(solver, goal, args, rows, rest)
    for only in rows:
        return (only.code or parts_for(only))(solver, args, rest)
    return DEAD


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
        elif (goals := (row.code or parts_for(row))(solver, args, rest)) is not DEAD:
            yield goals
        undo(trail, mark)
        solver.spend(goal)


# Compiled conjunctions


def first_goals(solver: Solver, formula: Term, exhaustive: bool) -> Next:
    """Where a search starts. If all its answers are wanted, a conjunction is worth compiling."""
    may_compile = exhaustive and solver.compiles and not solver.spelling
    if may_compile and solver.nesting < MAX_NESTING and form_name(formula) == "&":
        parted = take_apart(formula)
        if parted and (procedure := _formula_procedure(solver, parted)):
            args = parted.constants + parted.free
            return _bindings(solver, args, procedure(solver, args, 0, True), None)
    return (formula, None)


def _formula_procedure(solver: Solver, parted: Parted) -> Query | None:
    compiled = solver.formulas
    if parted.shape not in compiled:
        if len(compiled) >= _MAX_SHAPES:
            compiled.clear()
        with free_of_charge():
            compiled[parted.shape] = _compile_formula(solver, parted)
    return compiled[parted.shape]


def _compile_formula(solver: Solver, parted: Parted) -> Query | None:
    rule = rule_for(parted)
    # A procedure binds its caller's variables only for an answer, and ``.puts`` may read them.
    for part in structures(rule.body or 0):
        if part.functor.internal and not solver.builtins.is_pure(part.functor.name):
            return None
    return query_procedure(solver, parted, (rule,))

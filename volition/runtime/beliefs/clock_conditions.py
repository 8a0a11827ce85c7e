"""Watched conditions that read ``.age`` or ``.time``, rewritten to wake no more than they must.

What these give changes every millisecond, but a condition's answer seldom does. So the watcher
shows us the rest of the proof, and we look at what it does with the values:

- ``.time(H, M, S)`` wakes as often as the finest field that is used.
- ``.age(B, Ms)`` is split into one search for each belief. A comparison that is linear in ``Ms``,
  such as ``Ms / 1000 > Limit``, is solved for the moment at which it turns.

Any other use is evaluated each second, and so is one inside an aggregate that has no tally.
"""

from collections.abc import Callable
from functools import partial
from typing import Final, cast

from volition.beliefs.solver import Solver
from volition.beliefs.watcher import Watcher
from volition.terms.model import (
    FALSE,
    INTERNAL,
    OPERATOR,
    TRUE,
    Functor,
    Struct,
    Term,
    Var,
    deref,
    struct,
)
from volition.terms.syntax import form, form_name
from volition.terms.unification import rename, variables

_ORDERINGS: Final = ("<", "<=", ">", ">=")


def install(watcher: Watcher, solver: Solver) -> None:
    """Have a watcher rewrite these conditions."""
    for arity in (3, 4):
        watcher.rewrites[Functor.of(".time", arity, INTERNAL)] = _rewrite_time
    watcher.rewrites[Functor.of(".age", 2, INTERNAL)] = partial(_rewrite_age, solver)


def _rewrite_time(goal: Struct, rest: list[Term], answer: Term) -> Term:
    """``.time`` and what follows it, with the number of fields that matter."""
    args = [deref(arg) for arg in goal.args]
    used = variables(*rest, answer)
    matter = [type(arg) is not Var or arg in used or args.count(arg) > 1 for arg in args]
    fields = max((at + 1 for at, matters in enumerate(matter) if matters), default=1)
    return form("&", struct("#time", fields, *args, ns=INTERNAL), TRUE, *rest)


def _rewrite_age(solver: Solver, goal: Struct, rest: list[Term], answer: Term) -> Term:
    """``.age`` and what follows it, where each comparison of the age knows when to wake."""
    (literal, ms), since = map(deref, goal.args), Var("Since")
    if type(literal) is not Struct or not literal.functor.is_predicate:
        return form("&", struct("#age", literal, ms, since, TRUE, ns=INTERNAL), TRUE, *rest)
    polls = True
    if type(ms) is Var:
        aging = partial(struct, "#aging", since, ns=INTERNAL)
        rest = [with_wakes(part, ms, aging) for part in rest]
        polls = ms in variables(literal, *rest, answer)
    age = struct("#age", literal, ms, since, TRUE if polls else FALSE, ns=INTERNAL)
    # Rules could not add to the facts that .age finds, and might be slow or never end.
    solver.read(table := solver.base.table(literal.functor))
    each_fact = TRUE if table.rule_count else Struct(literal.functor, literal.args)
    return form("&", each_fact, age, *rest)


def with_wakes(goal: Term, moving: Var, wake: Callable[[Var, Term], Term]) -> Term:
    """A goal in which each comparison that is linear in a variable has its own copy of it.

    ``wake`` makes the goal that goes before the comparison, and gives that copy its value.
    """
    goal = deref(goal)
    name = form_name(goal)
    if type(goal) is not Struct or moving not in variables(goal):
        return goal
    if name in ("&", "|", "not"):
        return Struct(goal.functor, tuple(with_wakes(part, moving, wake) for part in goal.args))
    if name in _ORDERINGS and _has_linear_part(goal.args, moving):
        own = Var(moving.name)
        test = rename(goal, {var: own if var is moving else var for var in variables(goal)})
        return form("&", wake(own, test), test)
    return goal


def turning_point(solver: Solver, moving: Var, test: Struct) -> float | None:
    """The value of the variable at which such a comparison changes its result, if it ever does."""
    gaps, span = [], 1_000_000
    for trial in (0, span):
        copy = rename(test, {var: trial if var is moving else var for var in variables(test)})
        left, right = map(solver.evaluate, cast(Struct, copy).args)
        if isinstance(left, (int, float)) and isinstance(right, (int, float)):
            gaps.append(left - right)
    return span * gaps[0] / (gaps[0] - gaps[1]) if gaps and gaps[0] != gaps[1] else None


def _has_linear_part(parts: tuple[Term, ...], ms: Var) -> bool:
    """Whether just one of these expressions has the variable, and is linear in it."""
    having = [deref(part) for part in parts if ms in variables(part)]
    if len(having) != 1 or type(part := having[0]) is not Struct:
        return len(having) == 1 and having[0] is ms
    name = part.functor.name if part.functor.ns == OPERATOR else None
    divides = name == "/" and ms not in variables(part.args[1])
    return (divides or name in ("+", "-", "*")) and _has_linear_part(part.args, ms)

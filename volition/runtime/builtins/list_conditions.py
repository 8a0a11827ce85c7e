"""Watched conditions that collect a list only to measure it, rewritten to need no list.

In ``.findall(T, temp(_, T), L) & .length(L) > 2 & math.average(L) > 8``, making ``L`` takes as long
as there are readings. But a tally (``beliefs/tallies.py``) knows its length, sum and extremes. So
if the rest of the proof does nothing else with ``L``, each use gets a *stand-in*: a short list on
which that built-in gives the same result, such as ``[8.5]`` for an average of 8.5. The built-in
still runs, so an empty list fails just as it would have. With no tally, every stand-in is the whole
list. The exception is the length, for which the number itself takes the place of the call.

A sum of floats depends, in its last digits, on the order of adding them, which a tally does not
know. A condition must never disagree with a plan that asks the same. So a sum or mean has a
stand-in only while it is exact. But mostly it is only compared, and then two bounds will do: the
comparison is made with both, and the list is collected only if they disagree.
"""

from collections.abc import Callable
from functools import partial
from typing import Final, cast

from volition.beliefs.builtins import Builtins, Match, Outcome, Quoted, internal_action
from volition.beliefs.loop_check import OutOfFuel
from volition.beliefs.solver import Solver
from volition.beliefs.tallies import SHARED, Tally
from volition.beliefs.watcher import Watcher
from volition.plans.stdlib.lists import distinct
from volition.terms.errors import Failure
from volition.terms.model import (
    FALSE,
    INTERNAL,
    NIL,
    OPERATOR,
    TRUE,
    Functor,
    Struct,
    Term,
    Var,
    deref,
    make_list,
    struct,
)
from volition.terms.order import sort_terms
from volition.terms.syntax import OPEN_LITERALS, RELATIONS, conjuncts, form, form_name
from volition.terms.traversal import structures
from volition.terms.unification import rename, variables

_NEEDS: Final = {
    ".length": "length",
    "math.sum": "sum",
    **dict.fromkeys(("math.average", "math.mean"), "mean"),
    **dict.fromkeys((".min", ".max", "math.min", "math.max"), "extremes"),
}
"""The stand-in for each function of a list."""


def _sums(tally: Tally) -> list[Term] | None:
    return [make_list([total]) for total in sums] if (sums := tally.sums) else None


def _means(tally: Tally) -> list[Term] | None:
    if not tally.numbers:
        return [NIL]
    return [make_list([total / tally.numbers]) for total in sums] if (sums := tally.sums) else None


_STAND_INS: Final[dict[str, Callable[[Tally], list[Term] | None]]] = {
    "length": lambda tally: [tally.length],
    "emptiness": lambda tally: [make_list([0]) if tally.length else NIL],
    "extremes": lambda tally: [make_list(tally.extremes)],
    "sum": _sums,
    "mean": _means,
}
"""Each gives the stand-in, or two between which it lies."""


@internal_action("#stand_ins")
def stand_ins(
    collect: Quoted, wanted: list[Term], results: Term, *, solver: Solver, watcher: Watcher
) -> Match:
    """For each ``exact(Name)`` its stand-in, and for each ``bounds(Name)`` a list of one or two."""
    assert type(collect) is Struct
    (template, formula, _), is_set = collect.args, collect.functor.name == ".setof"
    asked = [(w.functor.name == "exact", str(w.args[0])) for w in cast(list[Struct], wanted)]

    def look_up(tally: Tally) -> list[Term] | None:
        figures = []
        for is_exact, name in asked:
            if (found := _STAND_INS[name](tally)) is None or (is_exact and len(found) > 1):
                return None
            figures.append(found[0] if is_exact else make_list(found))
        return figures

    def search() -> list[Term]:
        found = solver.answers(template, formula)
        whole = make_list(found := sort_terms(distinct(found)) if is_set else found)
        return [
            len(found) if name == "length" else whole if is_exact else make_list([whole])
            for is_exact, name in asked
        ]

    figures = watcher.tallies.aggregate(solver, formula, look_up, search, template, is_set)
    return results, make_list(figures)


@internal_action(SHARED.name)
def shared(test: Quoted, is_sound: Term, *, solver: Solver, watcher: Watcher) -> Outcome:
    """Make a test that many branches of a watched condition have in common."""

    def search() -> Outcome:
        try:
            return sum(solver.solve(test, exhaustive=True)) > 0 and (is_sound, TRUE)
        except OutOfFuel:
            raise
        except Failure:
            return is_sound, FALSE

    def look_up(tally: Tally) -> Outcome:
        return tally.length > 0 and (is_sound, TRUE)

    return watcher.tallies.aggregate(solver, test, look_up, search, is_shared=True)


@internal_action("#between_bounds")
def between_bounds(
    test: Quoted, whole: Term, bounds: list[Term], collect: Quoted, *, solver: Solver
) -> bool:
    """Whether a test holds that can turn only once between two stand-ins for ``whole``."""
    results = {solver.holds(form("&", form("=", whole, bound), test)) for bound in bounds}
    return results.pop() if len(results) == 1 else solver.holds(form("&", collect, test))


def install(watcher: Watcher, builtins: Builtins) -> None:
    """Have a watcher rewrite these conditions, unless an author has replaced a built-in in them."""
    names = {*_NEEDS, ".empty", ".findall", ".setof"}
    defined = [
        table.get(name) for table in (builtins.actions, builtins.functions) for name in names
    ]
    if all(builtin.run.__module__.startswith("volition.") for builtin in defined if builtin):
        for name in (".findall", ".setof"):
            watcher.rewrites[Functor.of(name, 3, INTERNAL)] = _rewrite_list
        for name in (".min", ".max"):
            watcher.rewrites[Functor.of(name, 3, INTERNAL)] = _rewrite_extreme


def _rewrite_list(goal: Struct, rest: list[Term], answer: Term) -> Term | None:
    """``.findall`` or ``.setof`` and what follows it, if nothing needs the list itself."""
    template, formula, whole = map(deref, goal.args)
    if type(whole) is not Var:
        return None
    uses = _Uses(whole)
    rest = [uses.in_goal(part) for part in rest]
    if whole in variables(template, formula, answer, *rest):
        return None
    wanted: dict[Term, Var] = {}
    taken = variables(answer, *uses.stand_ins.values())
    for name, stand_in in uses.stand_ins.items():
        if name in ("sum", "mean"):
            # A copy, since the goals in between may bind the formula's own variables.
            collect, bounds = rename(goal, {whole: stand_in}), Var("Bounds")
            bounded = _with_bounds(rest, stand_in, bounds, collect, taken)
            if bounded is not None:
                rest, wanted[struct("bounds", name)] = bounded, bounds
                continue
        wanted[struct("exact", name)] = stand_in
    names, results = make_list([*wanted]), make_list([*wanted.values()])
    return form("&", struct("#stand_ins", goal, names, results, ns=INTERNAL), TRUE, *rest)


def _with_bounds(
    goals: list[Term], whole: Var, bounds: Var, collect: Term, taken: list[Var]
) -> list[Term] | None:
    """The goals with bounds in place of a stand-in, if they do nothing but compare its figure.

    They may first give the figure a name, other than one of those ``taken``.
    """

    def judged(goal: Term) -> Term:
        name = form_name(goal)
        if type(goal) is not Struct or whole not in variables(goal):
            return goal
        if name in ("&", "|", "not"):
            return _like(goal, *map(judged, goal.args))
        if name in ("<", "<=", ">", ">=") and _is_monotonic(goal.args, whole):
            return between(goal)
        return goal

    def between(test: Term) -> Term:
        own = Var(whole.name)
        test, again = _replaced(test, whole, own), _replaced(collect, whole, own)
        return struct("#between_bounds", test, own, bounds, again, ns=INTERNAL)

    done: list[Term] = []
    pending = [part for goal in goals for part in conjuncts(goal)]
    while pending:
        goal = pending.pop(0)
        name, value = _definition(goal, whole)
        if type(name) is Var and name not in variables(*taken, value, *done):
            # Its value goes wherever it is used. It is still computed here, in case that fails.
            pending = [_replaced(later, name, value) for later in pending]
            done.append(between(form("=", name, value)))
        else:
            done.append(judged(goal))
    return None if whole in variables(*done) else done


def _definition(goal: Term, whole: Var) -> tuple[Term | None, Term]:
    """The sides of ``Name = Value`` or of ``math.sum(List, Name)``, if the value has the figure."""
    if type(goal) is Struct and len(goal.args) == 2:
        first, second = goal.args
        if goal.functor.internal and first is whole:
            return second, struct(goal.functor.name, whole, ns=INTERNAL)
        if form_name(goal) == "=" and _is_monotonic((second,), whole):
            return first, second
    return None, goal


def _is_monotonic(parts: tuple[Term, ...], whole: Var) -> bool:
    """Whether one of these expressions rises or falls with the figure, and the rest stay put."""
    having = [part for part in parts if whole in variables(part)]
    others = [part for part in parts if whole not in variables(part)]
    if len(having) != 1 or type(part := having[0]) is not Struct:
        return False
    if any(each.functor.internal for other in others for each in structures(other)):
        return False
    if part.functor.internal:
        return part.args == (whole,)
    name = part.functor.name if part.functor.ns == OPERATOR else None
    # A sum with a string is a string, whose order is not that of the numbers.
    adds = name == "+" and not any(type(arg) is str for arg in part.args)
    divides = name == "/" and whole not in variables(part.args[1])
    return (adds or divides or name in ("-", "*")) and _is_monotonic(part.args, whole)


def _replaced(term: Term, old: Var, new: Term) -> Term:
    return rename(term, {var: new if var is old else var for var in variables(term)})


def _rewrite_extreme(goal: Struct, rest: list[Term], answer: Term) -> Term:
    """``.min(Template, Formula, Least)`` is a ``.findall`` and a ``.min`` of its list."""
    (template, formula, result), whole = goal.args, Var("Answers")
    collect = struct(".findall", template, formula, whole, ns=INTERNAL)
    return form("&", collect, struct(goal.functor.name, whole, result, ns=INTERNAL), *rest)


class _Uses:
    """Replaces the uses of one list that have a stand-in, and leaves any others."""

    def __init__(self, whole: Var) -> None:
        self._whole = whole
        self.stand_ins: dict[str, Var] = {}

    def _stand_in(self, name: str) -> Var:
        return self.stand_ins.setdefault(name, Var(self._whole.name))

    def _measures(self, call: Struct, arity: int) -> str | None:
        is_use = len(call.args) == arity and deref(call.args[0]) is self._whole
        return _NEEDS.get(call.functor.name) if is_use and call.functor.internal else None

    def in_goal(self, goal: Term) -> Term:
        """The goal with stand-ins."""
        if type(goal := deref(goal)) is not Struct or goal.is_constant:
            return goal
        name, args = form_name(goal), tuple(map(deref, goal.args))
        if name in ("&", "|", "not"):
            return Struct(goal.functor, tuple(map(self.in_goal, args)))
        if name in ("==", "\\==") and args == (self._whole, NIL):
            return form(name, self._stand_in("emptiness"), NIL)
        if goal.functor is _EMPTY and args[0] is self._whole:
            return Struct(_EMPTY, (self._stand_in("emptiness"),))
        if need := self._measures(goal, 2):
            call = partial(form, "=") if need == "length" else partial(_like, goal)
            return call(self._stand_in(need), args[1])
        if name in RELATIONS or goal.functor.is_predicate:
            return _like(goal, *map(self._in_expression, args))
        return goal

    def _in_expression(self, term: Term) -> Term:
        """Formulas and most built-ins' arguments are data, and so are not looked into."""
        if type(term := deref(term)) is not Struct or term.functor in OPEN_LITERALS:
            return term
        if need := self._measures(term, 1):
            return self._stand_in(need) if need == "length" else _like(term, self._stand_in(need))
        functor = term.functor
        is_maths = functor.ns == OPERATOR or (functor.internal and functor.name in _OF_NUMBERS)
        return _like(term, *map(self._in_expression, term.args)) if is_maths else term


_EMPTY: Final = Functor.of(".empty", 1, INTERNAL)
_OF_NUMBERS: Final = {f"math.{name}" for name in ("abs", "ceil", "floor", "max", "min", "round")}


def _like(term: Struct, *args: Term) -> Struct:
    return Struct(term.functor, args, term.annots)

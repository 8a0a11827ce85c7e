"""Rules that call themselves whatever their arguments, once a counter has passed their base cases.

``fact(0, 1).  fact(N, F) :- fact(N - 1, G) & F = N * G.`` neither holds nor fails for N below 0.
"""

from collections.abc import Iterable

from volition.beliefs.base import Belief
from volition.terms.model import OPERATOR, Struct, Term, Var
from volition.terms.syntax import conjuncts, form_name
from volition.terms.unification import variables


def runs_away(goal: Struct, rows: Iterable[Belief]) -> bool:
    """Whether a resolved goal is sure to call its own rule for ever. ``rows`` are its table's."""
    earlier: list[Belief] = []
    for row in rows:
        if (strides := _strides(row)) is not None:
            return all(_is_passed(base, goal, strides) for base in earlier)
        earlier.append(row)
    return False


def _strides(rule: Belief) -> dict[int, float] | None:
    """If a rule calls itself before anything can fail, what it adds to each of its counters."""
    if rule.body is None or variables(*rule.args) != list(rule.args):
        return None
    values: dict[Term, Term] = {}
    seen = set(rule.args)
    for part in conjuncts(rule.body):
        if type(part) is not Struct:
            return None
        if part.functor is rule.functor and not part.annots:
            sums = [_as_sum(values.get(arg, arg)) for arg in part.args]
            return {at: by for at, (start, by) in enumerate(sums) if start is rule.args[at]}
        if form_name(part) != "=":
            return None
        name, value = part.args
        seen.update(variables(value))
        if type(name) is not Var or name in seen:
            return None
        seen.add(name)
        values[name] = value
    return None


def _as_sum(term: Term) -> tuple[Term, float]:
    if type(term) is Struct and term.functor.ns == OPERATOR and len(term.args) == 2:
        (start, by), name = term.args, term.functor.name
        if name in ("+", "-") and isinstance(by, (int, float)):
            return start, by if name == "+" else -by
    return term, 0


def _is_passed(base: Belief, goal: Struct, strides: dict[int, float]) -> bool:
    for at, stride in strides.items():
        (start, by), wanted = _as_sum(goal.args[at]), base.args[at]
        if isinstance(start, (int, float)) and isinstance(wanted, (int, float)):
            beyond = start + by - wanted
            if beyond and beyond * stride >= 0:
                return True
    return False

"""The solver for guards. Actions that would send the same message must get the same verdict."""

import re
from functools import lru_cache
from typing import Final

from volition.beliefs.goals import Goals, Next
from volition.beliefs.solver import Solver
from volition.terms.errors import Failure
from volition.terms.model import (
    FALSE,
    TRUE,
    Collection,
    Cons,
    Struct,
    Term,
    Var,
    atom_name,
    deref,
    make_list,
    split_list,
    struct,
)
from volition.terms.printer import brief

_ORDERINGS: Final = frozenset(("<", "<=", ">", ">="))
_WHOLE: Final = re.compile(r"\s*[+-]?[0-9]{1,300}\s*")
_NUMBER: Final = re.compile(r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*")


def canonical(term: Term) -> Term:
    """One form for terms that are sent as the same text: atoms as strings, numerals as numbers."""
    if type(term) is Var:
        term = deref(term)
    text = term if isinstance(term, str) else atom_name(term)
    if text is not None:
        return _canonical_text(text) if len(text) < 400 else text
    if type(term) is Struct and term.functor.is_predicate:
        return Struct(term.functor, tuple(map(canonical, term.args)), term.annots)
    if type(term) is Cons:
        items, tail = split_list(term)
        return make_list([canonical(item) for item in items], tail)
    if type(term) is Collection:
        entries = term.entries.items()
        return Collection(term.kind, ((canonical(k), canonical(v)) for k, v in entries))
    return term


@lru_cache(maxsize=4096)
def _canonical_text(text: str) -> Term:
    if _NUMBER.fullmatch(text):
        return int(text) if _WHOLE.fullmatch(text) else float(text)
    return {"true": TRUE, "false": FALSE}.get(text, text)


class GuardSolver(Solver):
    """Takes ``vault`` and ``"vault"``, or ``1`` and ``"1"``, as one term, in beliefs too."""

    spelling = staticmethod(canonical)

    def evaluate(self, term: Term) -> Term:
        """Compute the term, then normalise it."""
        return canonical(super().evaluate(term))

    def step(self, goal: Term, rest: Goals) -> Next:
        """A formula that was passed as an argument may have been normalised to a string."""
        return super().step(struct(goal) if isinstance(goal, str) else goal, rest)

    def relate(self, name: str, left: Term, right: Term) -> bool:
        """Refuses to order terms of different kinds."""
        if name in _ORDERINGS:
            _check_comparable(left, right)
        return super().relate(name, left, right)


def _check_comparable(left: Term, right: Term) -> None:
    """Jason orders any two terms, but a guard must not let an action through by that accident."""
    for side in (left, right):
        if type(side) is Var:
            raise Failure("constraint_failed", f"{side.name} has no value to compare")
    if isinstance(left, (int, float)) != isinstance(right, (int, float)):
        raise Failure("constraint_failed", f"{brief(left)} cannot be compared with {brief(right)}")

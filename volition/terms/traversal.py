"""Traversal and rewriting of the terms in rules and plans."""

from collections.abc import Hashable, Iterator

from volition.terms.model import (
    BDI,
    OPERATOR,
    SCALARS,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    atom_name,
    deref,
    is_constant,
    split_list,
)
from volition.terms.syntax import IN_NAMESPACE, OPEN_LITERALS, form
from volition.terms.unification import map_list


def structures(term: Term, constants: bool = False) -> Iterator[Struct]:
    """The structures in a term, itself included. Those inside constant ones only if asked for."""
    pending = [term]
    while pending:
        part = deref(pending.pop())
        if type(part) is Struct:
            yield part
            if constants or not part.is_constant:
                pending += part.args + part.annots
        elif type(part) is Cons and (constants or not part.is_constant):
            pending += (part.tail, part.head)


def is_computed(term: Term) -> bool:
    """Whether the term is an arithmetic expression or a function call."""
    if type(term) is not Struct:
        return False
    functor = term.functor
    return functor.internal or (functor.ns == OPERATOR and functor not in OPEN_LITERALS)


def lift_arithmetic(head: Struct) -> tuple[Struct, list[Term]]:
    """A head with a variable for each expression, and the equations to prove once those are known.

    So ``size([_|T], N + 1) :- size(T, N)`` works, as it does in Jason.
    """
    equations: list[Term] = []

    def lift(term: Term) -> Term:
        if is_computed(term):
            result = Var(f"_Result{len(equations)}")
            equations.append(form("=", result, term))
            return result
        if type(term) is Struct and term.functor.is_predicate and not term.is_constant:
            return Struct(term.functor, tuple(map(lift, term.args)), term.annots)
        return map_list(term, lift) if type(term) is Cons and not term.is_constant else term

    lifted = Struct(head.functor, tuple(map(lift, head.args)), head.annots)
    return (lifted if equations else head), equations


def may_stand_for(pattern: Term, functor: Functor) -> bool:
    """Whether a literal with a variable for its name covers these beliefs.

    The runtime's own are not among the program's, unless it asks with ``bdi::Any``.
    """
    if functor.ns != BDI:
        return not functor.ns.startswith("#")
    return (
        type(pattern) is Struct
        and pattern.functor is IN_NAMESPACE
        and atom_name(pattern.args[0]) == BDI
    )


def variant_key(*terms: Term) -> Hashable:
    """A key that is equal for these terms and for their copies by ``rename``, and no others."""
    numbers: dict[Var, int] = {}
    return tuple([_shape(term, numbers) for term in terms])


def _shape(term: Term, numbers: dict[Var, int]) -> Hashable:
    term = deref(term)
    if type(term) in SCALARS:
        return type(term) is float, term
    if is_constant(term):
        return term
    if type(term) is Var:  # Comparisons order free variables by name.
        return numbers.setdefault(term, len(numbers)), term.name, "variable"
    if type(term) is Struct:
        return term.functor, *[_shape(part, numbers) for part in term.args + term.annots]
    if type(term) is Cons:
        items, tail = split_list(term)
        return Cons, *[_shape(part, numbers) for part in (*items, tail)]
    return object()  # A map, set or queue can change.

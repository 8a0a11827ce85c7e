"""The order of terms: numbers, strings, lists, literals, collections, variables."""

from collections.abc import Sequence
from typing import Any

from volition.terms.model import NIL, Collection, Cons, Nil, Struct, Term, deref, split_list
from volition.terms.syntax import TAIL


def sort_key(term: Term) -> tuple[Any, ...]:
    """A key that sorts as Jason does: shorter lists first, and literals by sign, then arity."""
    term = deref(term)
    if isinstance(term, (int, float)):
        return (0, term)
    if isinstance(term, str):
        return (1, term)
    if isinstance(term, (Cons, Nil)):
        items, tail = split_list(term)
        return (2, len(items), _keys(items), () if tail is NIL else sort_key(tail))
    if isinstance(term, Struct):
        functor = term.functor
        identity = (functor.negated, functor.arity, functor.ns, functor.name)
        return (3, identity, _keys(term.args), len(term.annots), sorted(_keys(term.annots)))
    if isinstance(term, Collection):
        return (4, term.kind, sorted(_keys(entry) for entry in term.entries.items()))
    return (5, term.name)


def members(collection: Collection) -> list[Term]:
    """What a set or queue holds, in its order, or a map's keys."""
    entries = collection.entries
    found = list(entries if collection.kind in ("map", "set") else entries.values())
    return found if collection.kind == "queue" else sorted(found, key=sort_key)


def in_order(annots: Sequence[Term]) -> Sequence[Term]:
    """Annotations as a program sees them, which is as a set: sorted, with any tail last."""
    if len(annots) < 2:
        return annots
    return sorted(
        dict.fromkeys(annots), key=lambda a: (type(a) is Struct and a.functor is TAIL, sort_key(a))
    )


def _keys(terms: list[Term] | tuple[Term, ...]) -> list[tuple[Any, ...]]:
    return [sort_key(term) for term in terms]

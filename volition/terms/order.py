"""The order of terms: numbers, strings, lists, literals, collections, variables."""

from collections.abc import Callable, Iterable, Sequence
from heapq import merge
from operator import itemgetter
from typing import Any, Final

from volition.terms.model import NIL, Collection, Cons, Nil, Struct, Term, Var, deref, split_list
from volition.terms.syntax import TAIL
from volition.terms.work import BUILD, SMALL, charge, charged

_RUN: Final = 65_536
"""The most items that are sorted in one call, which nothing can interrupt."""
_NUMBERS: Final = frozenset((int, float))


def sort_key(term: Term) -> tuple[Any, ...]:
    """A key that sorts as Jason does.

    Lists go item by item. Literals go by namespace, name and sign, then as the lists of their
    arguments and of their annotations.
    """
    if type(term) is int or type(term) is float:
        return (0, term)
    if type(term) is str:
        return (1, term)
    if type(term) is Struct:
        if term.size > SMALL:
            charge(BUILD * SMALL)
        functor, args, annots = term.functor, term.args, term.annots
        identity = (functor.ns, functor.name, functor.negated)
        return (3, identity, _keys(args) if args else [], sorted(_keys(annots)) if annots else [])
    if isinstance(term, (Cons, Nil)):
        items, tail = split_list(term)
        return (2, _keys(items), False) if tail is NIL else (2, _keys([*items, tail]), True)
    if isinstance(term, Collection):
        return (4, term.kind, sorted(map(_keys, charged(list(term.entries.items()), 4 * BUILD))))
    assert type(term) is Var
    return (5, term.name) if term.value is None else sort_key(deref(term))


def stored_key(term: Term) -> tuple[Any, ...]:
    """The order of annotations in stored text: short lists first, and literals by sign and arity.

    Stored state knows a plan by the hash of its text, so this order cannot change.
    """
    term = deref(term)
    if isinstance(term, (Cons, Nil)):
        items, tail = split_list(term)
        keys = list(map(stored_key, charged(items, BUILD)))
        return (2, len(items), keys, () if tail is NIL else stored_key(tail))
    if not isinstance(term, Struct):
        return sort_key(term)
    if term.size > SMALL:
        charge(BUILD * SMALL)
    functor = term.functor
    identity = (functor.negated, functor.arity, functor.ns, functor.name)
    annots = sorted(map(stored_key, term.annots))
    return (3, identity, list(map(stored_key, term.args)), len(annots), annots)


def sort_keys(terms: Sequence[Term]) -> Iterable[tuple[Any, ...]]:
    """The sort key of each term. The running query is charged for the work."""
    if len(terms) <= SMALL:
        return map(sort_key, terms)
    sample = terms[len(terms) // 2]
    parts = 1 if isinstance(sample, (int, float, str)) else min(sample.size, SMALL)
    return map(sort_key, charged(terms, BUILD * parts))


def sort_terms(terms: Iterable[Term]) -> list[Term]:
    """The terms in order."""
    items: list[Any] = list(terms)
    if _need_no_keys(items):
        return sorted(items)
    if len(items) <= SMALL:
        return sorted(items, key=sort_key)
    runs, by_key = [], itemgetter(0)
    for start in range(0, len(items), _RUN):
        run = items[start : start + _RUN]
        runs.append(sorted(zip(sort_keys(run), run, strict=True), key=by_key))
        charge(BUILD * len(run))
    merged = merge(*runs, key=by_key)
    return [next(merged)[1] for _ in charged(items, BUILD if runs[1:] else 2)]


def extreme(pick: Callable[..., Any], terms: list[Term]) -> Term:
    """The first of the least terms, with ``min``, or of the greatest, with ``max``."""
    if _need_no_keys(terms):
        return terms[terms.index(pick(terms))]
    if (firsts := _first_arguments(terms)) and _need_no_keys(firsts):
        best = pick(firsts)  # As in ``offer(Price, Seller)``, only ties need whole keys.
        if firsts.count(best) == 1:
            return terms[firsts.index(best)]
    found: tuple[object, Term] = pick(zip(sort_keys(terms), terms, strict=True), key=itemgetter(0))
    return found[1]


def _first_arguments(terms: list[Term]) -> list[Term] | None:
    """The first argument of each, if they are structures with one functor."""
    sample = terms[0]
    if type(sample) is not Struct or not sample.args or len(terms) > _RUN:
        return None
    functor = sample.functor
    firsts = [term.args[0] for term in terms if type(term) is Struct and term.functor is functor]
    return firsts if len(firsts) == len(terms) else None


def _need_no_keys(terms: list[Term]) -> bool:
    """Whether Python orders these as ``sort_key`` does, in one short call, which is charged."""
    if len(terms) > _RUN or not _NUMBERS.issuperset(map(type, terms)):
        return False
    if len(terms) > SMALL:
        charge(BUILD * len(terms))
    return True


def members(collection: Collection) -> list[Term]:
    """What a set or queue holds, in its order, or a map's keys."""
    entries = collection.entries
    found = list(entries if collection.kind in ("map", "set") else entries.values())
    if len(found) > SMALL:
        charge(len(found) // 2)
    return found if collection.kind == "queue" else sort_terms(found)


def in_order(
    annots: Sequence[Term], key: Callable[[Term], tuple[Any, ...]] = sort_key
) -> Sequence[Term]:
    """Annotations as a program sees them, which is as a set: sorted, with any tail last."""
    if len(annots) < 2:
        return annots
    return sorted(
        dict.fromkeys(annots), key=lambda a: (type(a) is Struct and a.functor is TAIL, key(a))
    )


def _keys(terms: list[Term] | tuple[Term, ...]) -> list[tuple[Any, ...]]:
    if len(terms) > SMALL:
        return list(sort_keys(terms))
    keys: list[tuple[Any, ...]] = []
    for term in terms:  # A comprehension costs as much as a call.
        keys.append((0, term) if type(term) is int else sort_key(term))
    return keys

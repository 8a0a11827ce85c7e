"""Lists. Where it makes sense, the same actions take strings, maps, sets and queues."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Final

from volition.beliefs.builtins import Builtin, Match, Outcome, Quoted, function, internal_action
from volition.beliefs.solver import Solver
from volition.terms import convert
from volition.terms.errors import Failure
from volition.terms.model import (
    MAX_SIZE,
    MAX_TEXT,
    NIL,
    Collection,
    Cons,
    Nil,
    Term,
    Var,
    atom_name,
    count_items,
    deref,
    is_constant,
    make_list,
    split_list,
    too_large,
)
from volition.terms.order import extreme, members, sort_terms
from volition.terms.printer import brief, plain_text
from volition.terms.unification import rename, unifiable
from volition.terms.work import BUILD, CHARACTERS, SMALL, charge, charge_text, charged

_SCANNED: Final = 200
"""In a list of up to this many parts, comparing every item is quicker than unifying a few."""
_SHORT: Final = 1000
"""A string of fewer characters is within every limit, and is not charged for."""


def items_of(term: Term) -> list[Term]:
    """The items of a list, the members of a set or queue, or the keys of a map."""
    if isinstance(term, Collection):
        return [rename(member) for member in charged(members(term), BUILD // 2)]
    if not isinstance(term, (Cons, Nil)):
        found = f"{term.name} has no value" if type(term) is Var else f"got {brief(term)}"
        raise TypeError(f"a list is needed, but {found}")
    return split_list(term)[0]


def _each(term: Term) -> Iterator[Term]:
    """As ``items_of``, but an early answer does not cost the whole list."""
    if isinstance(term, str):
        yield from term
    elif type(term) is not Cons:
        yield from items_of(term)
    while type(term) is Cons:
        yield term.head
        term = deref(term.tail)


def _sorted(items: Iterable[Term]) -> Term:
    return make_list(sort_terms(items))


def distinct(items: list[Term]) -> dict[Term, None]:
    """The items with no repeats, in order."""
    return dict.fromkeys(charged(items, BUILD))


@internal_action(".member")
def member(item: Term, whole: Term) -> Outcome:
    if isinstance(whole, Collection) and whole.kind in ("map", "set") and is_constant(item):
        return item in whole.entries
    if not isinstance(whole, (Cons, Collection)):
        return False
    if whole.is_constant and whole.size <= _SCANNED and is_constant(item):
        count = items_of(whole).count(item)
        return count == 1 if count < 2 else iter([(item, item)] * count)
    return ((item, other) for other in _each(whole))


@function(".length")
def length_of(whole: Term) -> int:
    if isinstance(whole, Collection):
        return len(whole.entries)
    if type(whole) is Cons:
        return count_items(whole)
    return len(whole if isinstance(whole, str) else items_of(whole))


@internal_action(".length")
def length(whole: Term, count: Term) -> Outcome:
    if type(whole) is str:
        return count, len(whole)
    return isinstance(whole, (Cons, Nil, Collection)) and (count, length_of.run(whole))


@internal_action(".empty")
def empty(whole: Term) -> bool:
    return not whole.entries if isinstance(whole, Collection) else whole is NIL or whole == ""


@internal_action(".concat")
def concat(first: Term, second: Term, *others: Term) -> Match:
    parts = [first, second, *others]
    result = parts.pop()
    if type(first) is Cons or first is NIL:
        if sum(part.size for part in parts if isinstance(part, Cons)) > MAX_SIZE:
            raise too_large(0)
        items = [item for part in parts for item in items_of(part)]
        return result, make_list(
            items, split_list(parts[-1])[1] if type(parts[-1]) is Cons else NIL
        )
    expected = result if type(result) is Var else _text_of([result], ".concat")
    return expected, _text_of(parts, ".concat")


@function(".text")
def text(*parts: Term) -> str:
    return _text_of(parts, ".text")


def _text_of(parts: Iterable[Term], caller: str) -> str:
    pieces, length = [], 0
    for part in parts:
        if type(part) is Var:
            raise Failure("ia_failed", f"{part.name} has no value, and {caller} needs one")
        pieces.append(piece := part if type(part) is str else atom_name(part) or plain_text(part))
        if (length := length + len(piece)) > MAX_TEXT:
            break  # It will be refused.
    joined = "".join(pieces)
    return joined if length < _SHORT else convert.text(joined)


@internal_action(".nth")
def nth(index: Term, whole: Term, item: Term) -> Outcome:
    if type(index) is Var:
        wanted = make_list([index, item])
        return ((wanted, make_list(pair)) for pair in enumerate(_each(whole)))
    if not isinstance(index, (int, float)):
        raise TypeError(f"a position is a number, not {brief(index)}")
    if isinstance(whole, str) and 0 <= index < len(whole):
        return item, whole[int(index)]
    if 0 <= index <= MAX_SIZE:
        for found in islice(_each(whole), int(index), None):
            if index > SMALL:
                charge(2 * int(index))
            return item, found
    raise ValueError(f"there is no position {brief(index)} in {brief(whole, 60)}")


@internal_action(".delete")
def delete(what: Term, second: Term, third: Term, fourth: Term | None = None) -> Match:
    whole, result = (second, third) if fourth is None else (third, fourth)
    if isinstance(what, (int, float)):
        end = what + 1 if fourth is None else second
        if not isinstance(end, (int, float)):
            raise ValueError(f"a position is a number, not {brief(end)}")
        start = max(int(what), 0)
        stop = max(int(end), start)
        if isinstance(whole, str):
            return result, convert.text(whole[:start] + whole[stop:])
        items = items_of(whole)
        return result, make_list(items[:start] + items[stop:])
    if fourth is not None:
        raise ValueError(f"a position is a number, not {brief(what)}")
    if isinstance(what, str) and not isinstance(whole, (Cons, Nil, Var)):
        charge_text(text := plain_text(whole), CHARACTERS // 4)
        return result, text.replace(what, "")
    items = items_of(whole)
    return result, make_list([item for item in charged(items, BUILD) if not unifiable(what, item)])


@function(".reverse")
def reverse(whole: Term) -> Term:
    if isinstance(whole, (Cons, Nil)):
        items, tail = split_list(whole)
        return make_list(items[::-1], tail)
    if isinstance(whole, (Var, Collection)):
        return make_list(items_of(whole)[::-1])
    charge_text(text := plain_text(whole))
    return text[::-1]


@function(".sort")
def sort(whole: Term) -> Term:
    return _sorted(items_of(whole))


def _some_items(whole: Term) -> list[Term]:
    if items := items_of(whole):
        return items
    raise ValueError("the list is empty")


@function(".min")
def least_of(whole: Term) -> Term:
    return extreme(min, _some_items(whole))


@function(".max")
def greatest_of(whole: Term) -> Term:
    return extreme(max, _some_items(whole))


def _extreme(
    pick: Builtin, solver: Solver, first: Term, second: Term, third: Term | None
) -> Outcome:
    """For ``(List, Item)`` and for ``(Template, Formula, Item)``."""
    if third is None:
        whole, item = solver.evaluate(first), solver.evaluate(second)
    else:
        whole, item = make_list(solver.answers(first, second)), third
    return not empty.run(whole) and (item, pick.run(whole))


@internal_action(".min")
def least(first: Quoted, second: Quoted, third: Term | None = None, *, solver: Solver) -> Outcome:
    return _extreme(least_of, solver, first, second, third)


@internal_action(".max")
def greatest(
    first: Quoted, second: Quoted, third: Term | None = None, *, solver: Solver
) -> Outcome:
    return _extreme(greatest_of, solver, first, second, third)


def _lengths(part: Term, most: int) -> Iterable[int]:
    """The lengths that a part may have, longest first."""
    items, tail = split_list(part)
    if isinstance(part, str) or tail is NIL:
        known = len(part if isinstance(part, str) else items)
        return [known] if known <= most else []
    return range(most, len(items) - 1, -1)


def _sliceable(whole: Term) -> str | list[Term]:
    return whole if isinstance(whole, str) else items_of(whole)


def _joined(items: str | list[Term]) -> Term:
    return convert.text(items) if isinstance(items, str) else make_list(items)


@internal_action(".prefix")
def prefix(part: Term, whole: Term) -> Iterator[Match]:
    items = _sliceable(whole)
    for count in _lengths(part, len(items)):
        yield part, _joined(items[:count])


@internal_action(".suffix")
def suffix(part: Term, whole: Term) -> Iterator[Match]:
    items = _sliceable(whole)
    for count in _lengths(part, len(items)):
        yield part, _joined(items[len(items) - count :])


@internal_action(".sublist")
def sublist(part: Term, whole: list[Term]) -> Iterator[Match]:
    for start in charged(range(len(whole)), BUILD):
        for count in _lengths(part, len(whole) - start):
            if count:
                yield part, make_list(whole[start : start + count])
    yield part, NIL


@function(".union")
def union(left: Term, right: Term) -> Term:
    return _sorted(distinct(items_of(left) + items_of(right)))


@function(".intersection")
def intersection(left: Term, right: Term) -> Term:
    others = distinct(items_of(right))
    return _sorted(item for item in distinct(items_of(left)) if item in others)


@function(".difference")
def difference(left: Term, right: Term) -> Term:
    others = distinct(items_of(right))
    return _sorted(item for item in distinct(items_of(left)) if item not in others)


@internal_action(".range")
def range_(value: Term, first: float, last: float, step: float = 1) -> Outcome:
    if not int(step):
        raise ValueError("the step cannot be 0")
    numbers = range(int(first), int(last) + (1 if step > 0 else -1), int(step))
    if type(value) is Var:
        return ((value, number) for number in numbers)
    return isinstance(value, (int, float)) and int(value) in numbers

"""Maps, sets and queues, which change in place.

A queue's entries are numbered without a gap. A priority queue's are a binary heap, from 0.
"""

from collections.abc import Iterator

from volition.beliefs.builtins import Match, Outcome, function, internal_action, pure
from volition.plans.stdlib.lists import distinct, items_of
from volition.terms.model import (
    Collection,
    Cons,
    Struct,
    Term,
    Var,
    is_constant,
    make_list,
    split_list,
)
from volition.terms.order import members, sort_key
from volition.terms.printer import brief
from volition.terms.unification import rename
from volition.terms.work import BUILD, PAYER, STEP, charged


def _expect(kind: str, collection: Collection) -> Collection:
    found = "queue" if collection.kind == "priority" else collection.kind
    if found != kind:
        raise ValueError(f"a {kind} is needed, but got a {found}")
    return collection


def _to_change(kind: str, collection: Collection) -> Collection:
    if payer := PAYER.get():
        payer.note_change(collection)
    return collection if collection.kind == kind else _expect(kind, collection)


def _new(collection: Term) -> Term:
    if payer := PAYER.get():
        payer.note_new(collection)
    return collection


def _to_add_to(kind: str, term: Term) -> Collection:
    """As in Jason, adding to a free variable makes the map or set."""
    if type(term) is Collection:
        return _to_change(kind, term)
    if type(term) is not Var:
        raise TypeError(f"a {kind} is needed, but got {brief(term)}")
    _new(made := Collection(kind))
    return made


def _key(term: Term) -> Term:
    if not (is_constant(term) or _is_fixed(term)):
        raise ValueError(f"{brief(term)} cannot be a key: it has variables or collections")
    return term


def _is_fixed(term: Term) -> bool:
    if is_constant(term):
        return True
    if type(term) is Cons:
        items, tail = split_list(term)
        return all(map(_is_fixed, (*items, tail)))
    return type(term) is Struct and all(map(_is_fixed, term.args + term.annots))


def _taken(value: Term) -> Term:
    """A copy of a stored value, for the caller to bind. A collection is shared, not copied."""
    return value if type(value) is Collection else _own(value)


def _own(value: Term) -> Term:
    """A copy to store. A constant needs none."""
    return value if is_constant(value) else rename(value)


def _clear(collection: Collection) -> None:
    collection.entries.clear()
    collection.size = collection.depth = 1


@internal_action(".map.create")
def map_create(new: Term) -> Match:
    return new, _new(Collection("map"))


@internal_action(".map.put")
def map_put(given: Term, key: Term, value: Term, *more: Term) -> Match:
    if len(more) % 2:
        raise ValueError(f"the key {brief(more[-1])} has no value")
    map_ = _to_add_to("map", given)
    map_.put(_key(key), _own(value))
    for index in range(0, len(more), 2) if more else ():
        map_.put(_key(more[index]), _own(more[index + 1]))
    return given, map_


@pure
@internal_action(".map.get")
def map_get(map_: Collection, key: Term, value: Term, default: Term | None = None) -> Outcome:
    found = _expect("map", map_).entries.get(key)
    if found is None:
        return default is not None and (value, default)
    return value, _taken(found)


@pure
@function(".field")
def field(whole: Term, *path: Term) -> Term:
    for key in path:
        entries: dict[Term, Term] = dict(enumerate(whole)) if type(whole) is Cons else {}
        if type(whole) is Collection and whole.kind == "map":
            entries = whole.entries
        if key not in entries:
            raise ValueError(f"there is no field {brief(key, 60)} in {brief(whole)}")
        whole = entries[key]
    return _taken(whole)


@internal_action(".map.remove")
def map_remove(map_: Collection, key: Term, value: Term | None = None) -> Outcome:
    found = _to_change("map", map_).pop(key)
    return found is not None and (value is None or (value, found))


@pure
@internal_action(".map.key")
def map_key(map_: Collection, key: Term) -> Outcome:
    entries = _expect("map", map_).entries
    return key in entries if is_constant(key) else ((key, other) for other in members(map_))


@pure
@internal_action(".map.value")
def map_value(map_: Collection, value: Term) -> Iterator[Match]:
    values = [map_.entries[key] for key in charged(members(_expect("map", map_)), 2)]
    return ((value, _taken(other)) for other in values)


@internal_action(".map.copy")
def map_copy(map_: Collection, copy: Term) -> Match:
    return copy, _new(rename(_expect("map", map_)))


@internal_action(".map.clear")
def map_clear(map_: Collection) -> None:
    _clear(_to_change("map", map_))


@internal_action(".set.create")
def set_create(new: Term) -> Match:
    return new, _new(Collection("set"))


@internal_action(".set.add")
def set_add(given: Term, member: Term) -> Match:
    set_ = _to_add_to("set", given)
    set_.put(_key(member), 0)
    return given, set_


@internal_action(".set.add_all")
def set_add_all(given: Term, others: Term) -> Match:
    set_ = _to_add_to("set", given)
    for member in charged(items_of(others), 2 * BUILD):
        set_.put(_key(member), 0)
    return given, set_


set_union = internal_action(".set.union")(set_add_all.run)


@internal_action(".set.remove")
def set_remove(set_: Collection, member: Term) -> None:
    _to_change("set", set_).pop(member)


@internal_action(".set.difference")
def set_difference(set_: Collection, others: Term) -> None:
    _to_change("set", set_)
    for member in charged(items_of(others), BUILD):
        set_.pop(member)


@internal_action(".set.intersection")
def set_intersection(set_: Collection, others: Term) -> None:
    members_, kept = list(_to_change("set", set_).entries), distinct(items_of(others))
    for member in charged(members_, BUILD):
        if member not in kept:
            set_.pop(member)


@pure
@internal_action(".set.to_list")
def set_to_list(set_: Collection, items: Term) -> Match:
    return items, make_list(items_of(_expect("set", set_)))


@internal_action(".set.copy")
def set_copy(set_: Collection, copy: Term) -> Match:
    return copy, _new(rename(_expect("set", set_)))


@internal_action(".set.clear")
def set_clear(set_: Collection) -> None:
    _clear(_to_change("set", set_))


@internal_action(".queue.create")
def queue_create(new: Term, kind: str | None = None) -> Match:
    if kind not in (None, "priority"):
        raise ValueError(f"the second argument can only be priority, not {kind}")
    return new, _new(Collection(kind or "queue"))


def _front(queue: Collection) -> int:
    # Reading a dict from the front would step over every entry that was removed there.
    last = next(reversed(queue.entries), -1) if queue.kind == "queue" else len(queue.entries) - 1
    assert isinstance(last, int)
    return last + 1 - len(queue.entries)


def _swap_if_less(heap: dict[Term, Term], child: int, parent: int) -> bool:
    less = sort_key(heap[child]) < sort_key(heap[parent])
    if less:
        heap[child], heap[parent] = heap[parent], heap[child]
    return less


@internal_action(".queue.add")
def queue_add(queue: Collection, item: Term) -> None:
    index = _front(_to_change("queue", queue)) + len(queue.entries)
    queue.put(index, _own(item))
    if queue.kind == "priority":
        while index and _swap_if_less(queue.entries, index, (index - 1) // 2):
            index = (index - 1) // 2


@internal_action(".queue.add_all")
def queue_add_all(queue: Collection, items: Term) -> None:
    for item in charged(items_of(items), STEP):
        queue_add.run(queue, item)


@internal_action(".queue.head")
def queue_head(queue: Collection, item: Term) -> Outcome:
    found = queue.entries.get(_front(_expect("queue", queue)))
    return found is not None and (item, _taken(found))


@internal_action(".queue.remove")
def queue_remove(queue: Collection, item: Term) -> Outcome:
    if _to_change("queue", queue).kind == "priority" and queue.entries:
        found = queue.pop(_sink_least(queue.entries))
    else:
        found = queue.pop(_front(queue))
    return found is not None and (item, found)


def _sink_least(heap: dict[Term, Term]) -> int:
    """Move the least item to the last position, which is returned, and restore the heap."""
    last, parent = len(heap) - 1, 0
    heap[0], heap[last] = heap[last], heap[0]
    while children := range(2 * parent + 1, min(2 * parent + 3, last)):
        child = min(children, key=lambda index: sort_key(heap[index]))
        if not _swap_if_less(heap, child, parent):
            break
        parent = child
    return last


@internal_action(".queue.to_list")
def queue_to_list(queue: Collection, items: Term) -> Match:
    return items, make_list(items_of(_expect("queue", queue)))


@internal_action(".queue.copy")
def queue_copy(queue: Collection, copy: Term) -> Match:
    return copy, _new(rename(_expect("queue", queue)))


@internal_action(".queue.clear")
def queue_clear(queue: Collection) -> None:
    _clear(_to_change("queue", queue))

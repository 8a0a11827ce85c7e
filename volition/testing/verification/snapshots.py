"""Taking a running test back to an earlier moment.

Starting a core from its rows takes forty times as long as a step, and is a crash as far as the
agent can tell. A copy is no quicker, and the parts refer to each other through closures. So a
snapshot leaves every object where it is, and notes what each container and attribute holds.
Restoring puts those contents back, in a few loops that run in C. Objects that were made since are
then out of reach.

This needs no help from the parts, so a new one is covered too. It does need the agents to be at
rest, with no generator or greenlet half way, and their state to be in Volition's own classes and
Python's containers.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Container
from enum import Enum
from functools import partial
from gc import get_referents
from types import CellType, FunctionType, MethodType
from typing import Any, Final

from volition.beliefs.base import Belief
from volition.plans.library import Plan
from volition.terms.model import Cons, Functor, Struct

_SHALLOW: Final = (Belief, Plan)
"""Their attributes can be replaced, but what those refer to does not change."""
_REFILLS: Final[dict[type, tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any]]]] = {
    OrderedDict: (OrderedDict.clear, OrderedDict.update, lambda each: list(each.items())),
    dict: (dict.clear, dict.update, dict),
    list: (list.clear, list.extend, tuple),
    set: (set.clear, set.update, tuple),
    deque: (deque.clear, deque.extend, tuple),
}
"""How to empty, fill and copy each container. Subclasses, which may mark changes, are bypassed."""

Visit = Callable[["Snapshot", Any, list[Any]], None]
_visits: dict[type, Visit | None] = {}
_run: Final = deque[Any](maxlen=0).extend


class Snapshot:
    """The present contents of all that ``root`` refers to, short of the ``constant`` objects."""

    def __init__(self, root: object, constant: Container[int] = ()) -> None:
        self.containers: dict[type, tuple[list[Any], list[Any], list[Any]]] = {
            kind: ([], [], []) for kind in _REFILLS
        }
        """For each kind: all of them, those that are not empty, and the contents of those."""
        self.slotted: dict[Callable[[Any, Any], None], tuple[list[Any], list[Any]]] = {}
        """By the function that sets all their slots: objects, and the values."""
        self._walk(root, constant)

    def _walk(self, root: object, constant: Container[int]) -> dict[int, object]:
        # The objects are held, since an id can be used again once its object has gone.
        seen: dict[int, object] = {}
        level, visits = [root], _visits
        while level:
            following: list[Any] = []
            for each in level:
                kind = type(each)
                visit = visits[kind] if kind in visits else _visit_for(kind)
                if visit and (key := id(each)) not in seen and key not in constant:
                    seen[key] = each
                    visit(self, each, following)
            level = following
        return seen

    def restore(self) -> None:
        """Put everything back."""
        for kind, (every, filled, contents) in self.containers.items():
            clear, fill, _ = _REFILLS[kind]
            _run(map(clear, every))
            _run(map(fill, filled, contents))
        for put, (objects, values) in self.slotted.items():
            _run(map(put, objects, values))


def reachable(root: object, constant: Container[int] = ()) -> dict[int, object]:
    """By id, the objects that a snapshot of ``root`` would look into."""
    return Snapshot(None)._walk(root, constant)


def _visit_for(kind: type) -> Visit | None:
    """What to note of objects of a type, and which others to go on to. None if nothing."""
    visits: list[Visit] = []
    if base := next((base for base in _REFILLS if issubclass(kind, base)), None):
        visits.append(partial(_container, base, _REFILLS[base][2]))
    if kind in (Struct, Cons):
        visits.append(_term)
    elif kind is FunctionType:
        visits.append(lambda _, function, following: following.extend(function.__closure__ or ()))
    elif kind is CellType:
        visits.append(_cell)
    elif kind in (MethodType, partial, frozenset) or issubclass(kind, tuple):
        visits.append(lambda _, each, following: following.extend(get_referents(each)))
    elif kind.__module__.startswith("volition.") and not issubclass(kind, (Functor, Enum, int)):
        visits += _attribute_visits(kind)

    def both(snapshot: Snapshot, each: Any, following: list[Any]) -> None:
        for visit in visits:
            visit(snapshot, each, following)

    _visits[kind] = both if len(visits) > 1 else next(iter(visits), None)
    return _visits[kind]


def _container(
    base: type, copy: Callable[[Any], Any], snapshot: Snapshot, each: Any, following: list[Any]
) -> None:
    every, filled, contents = snapshot.containers[base]
    every.append(each)
    if each:
        filled.append(each)
        contents.append(copied := copy(each))
        following += get_referents(copied)


def _term(_: Snapshot, term: Struct | Cons, following: list[Any]) -> None:
    """A term never changes, but a variable in it may be bound."""
    if not term.is_constant:
        following += term.args + term.annots if isinstance(term, Struct) else (term.head, term.tail)


def _cell(snapshot: Snapshot, cell: CellType, following: list[Any]) -> None:
    for value in get_referents(cell):
        cells, values = snapshot.slotted.setdefault(_put_in_cell, ([], []))
        cells.append(cell)
        values.append(value)
        following.append(value)


def _put_in_cell(cell: CellType, value: object) -> None:
    cell.cell_contents = value


def _attribute_visits(kind: type) -> list[Visit]:
    is_shallow = issubclass(kind, _SHALLOW)
    slots = [n for base in kind.__mro__ for n in vars(base).get("__slots__", ()) if n[:2] != "__"]
    is_frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
    get, put = _accessors(slots)

    def with_slots(snapshot: Snapshot, each: Any, following: list[Any]) -> None:
        try:
            values, setter = get(each), put
        except AttributeError:  # Some slots have yet to be set.
            some, setter = _accessors([name for name in slots if hasattr(each, name)])
            values = some(each)
        if not is_frozen:
            objects, saved = snapshot.slotted.setdefault(setter, ([], []))
            objects.append(each)
            saved.append(values)
        if not is_shallow:
            following += values

    def with_dict(snapshot: Snapshot, each: Any, following: list[Any]) -> None:
        _container(dict, dict, snapshot, vars(each), [] if is_shallow else following)

    return [with_slots] * bool(slots) + [with_dict] * bool(kind.__dictoffset__)


_made: dict[str, tuple[Callable[[Any], tuple[Any, ...]], Callable[[Any, Any], None]]] = {}


def _accessors(slots: list[str]) -> tuple[Callable[[Any], Any], Callable[[Any, Any], None]]:
    """Functions that read and set these slots at once, five times as fast as with ``setattr``."""
    places = f"({''.join(f'each.{name}, ' for name in slots)})"
    if places not in _made:
        names: dict[str, Any] = {}
        exec(f"def get(each): return {places}\ndef put(each, values): {places} = values", names)
        _made[places] = names["get"], names["put"]
    return _made[places]

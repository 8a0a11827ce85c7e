"""Everything that is due at some time on the agent's clock.

A part asks for a kind of timer once, giving its handler, and gets a handle with which to set and
cancel timers of that kind. Timers that are due together fire in the order of their kinds' names.
That is why some names start with ``~``, which sorts last.

A timer with a payload is stored. Any other is set again by its owner after a restart.
"""

import heapq
from collections.abc import Callable
from typing import Any, TypeAlias

from volition.runtime.state import State, StoredTable, decoded
from volition.terms.codec import Encoder
from volition.terms.model import Term

Key: TypeAlias = tuple[str, Any]
"""A kind's name, and a number or text that is unique within the kind."""
Handler: TypeAlias = Callable[[Any], None]
"""Takes the timer's payload or, without one, its id."""
_Stored: TypeAlias = tuple[Key, float, Term]


class TimerKind:
    """The timers of one kind, by id."""

    def __init__(
        self,
        name: str,
        due: dict[Key, float],
        heap: list[tuple[float, Key]],
        stored: StoredTable[Key, _Stored],
    ) -> None:
        self._name, self._due, self._heap, self._stored = name, due, heap, stored

    def set(self, id: object, due: float, payload: Term | None = None) -> None:
        """Start a timer, or move it."""
        key = (self._name, id)
        earlier = self._due.get(key)
        self._due[key] = due
        # A timer that is put off, as by each reading of a sensor, stays where it is in the heap.
        if earlier is None or due < earlier:
            heapq.heappush(self._heap, (due, key))
            if len(self._heap) > 2 * len(self._due) + 1000:
                self._heap[:] = sorted((due, key) for key, due in self._due.items())
        if payload is not None:
            self._stored[key] = (key, due, payload)

    def cancel(self, id: object) -> None:
        """Stop a timer, if it is running."""
        key = (self._name, id)
        if self._due.pop(key, None) is not None and key in self._stored:
            del self._stored[key]

    def due(self, id: object) -> float | None:
        """When a timer is due, if it is running."""
        return self._due.get((self._name, id))

    def payload(self, id: object) -> Term | None:
        """A timer's payload, if it is running and has one."""
        stored = self._stored.get((self._name, id))
        return stored[2] if stored else None

    def payloads(self) -> dict[Any, Term]:
        """All the payloads, by id."""
        return {
            id: payload for (name, id), _, payload in self._stored.values() if name == self._name
        }


class Timers:
    """The timers of all kinds, in one heap."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._handlers: dict[str, Handler] = {}
        self._blockers: dict[str, Callable[[], bool]] = {}
        self.due: dict[Key, float] = {}
        self._stored = state.table("timers", _to_row, _key_text)
        self._heap: list[tuple[float, Key]] = []
        self._blocked: dict[str, list[tuple[float, Key]]] = {}

    def kind(
        self, name: str, handler: Handler, not_while: Callable[[], bool] | None = None
    ) -> TimerKind:
        """Add a kind. The name is part of the stored format.

        A timer that judges a condition, such as a timeout, must not fire while that condition is
        still being evaluated. It says so with ``not_while``.
        """
        self._handlers[name] = handler
        if not_while:
            self._blockers[name] = not_while
        return TimerKind(name, self.due, self._heap, self._stored)

    def restore(self) -> None:
        """Take on the stored timers."""
        for row, terms in map(decoded, self._state.stored("timers").values()):
            key, due = tuple(row["key"]), row["due"]
            self._stored.load(key, (key, due, terms.term(row["payload"])))
            self.due[key] = due
            heapq.heappush(self._heap, (due, key))

    @property
    def next_due(self) -> float | None:
        """When the first timer is due."""
        heap = self._heap
        if self._blocked:
            self._unblock()
        while heap:
            noted, key = heap[0]
            due = self.due.get(key)
            if due == noted:
                return due
            if due is None:
                heapq.heappop(heap)
            else:
                heapq.heapreplace(heap, (due, key))
        return None

    def is_due(self, now: float) -> bool:
        """Whether a timer is due. None is due before its place in the heap says."""
        if not (self._blocked or (self._heap and self._heap[0][0] <= now)):
            return False
        return (due := self.next_due) is not None and due <= now

    def _unblock(self) -> None:
        for kind, timers in list(self._blocked.items()):
            if not self._blockers[kind]():
                del self._blocked[kind]
                for timer in timers:
                    heapq.heappush(self._heap, timer)

    def _is_blocked(self, key: Key) -> bool:
        return self._blockers[key[0]]()

    def fire_next(self, now: float) -> bool:
        """Fire the first timer if it is due."""
        due = self.next_due
        if due is None or due > now:
            return False
        _, key = heapq.heappop(self._heap)
        if key[0] in self._blockers and self._is_blocked(key):
            self._blocked.setdefault(key[0], []).append((due, key))
            return True
        del self.due[key]
        stored = self._stored.discard(key) if key in self._stored else None
        self._handlers[key[0]](stored[2] if stored else key[1])
        return True


def _key_text(key: Key) -> str:
    return f"{key[0]} {key[1]}"


def _to_row(timer: _Stored, out: Encoder) -> str:
    return out.text({"key": timer[0], "due": timer[1], "payload": out.term(timer[2])})

"""Events: those that wait for a plan, and the listeners that wait for one to happen.

An event is a change of belief or a new goal. Most are queued until the cycle chooses a plan for
them. Those that a running plan raises in its own intention (``!g``, ``+b``) never come here, except
to be announced to listeners.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Final, NamedTuple, TypeAlias

from volition.beliefs.base import Key, Mask, known
from volition.plans.expiry import EXPIRES
from volition.plans.library import Audience, Library, RelevantPlans
from volition.runtime.context import Context
from volition.runtime.state import StoredTable, numbered
from volition.terms.codec import Encoder
from volition.terms.errors import Failure
from volition.terms.model import BDI, Functor, Struct, Term, Var, is_constant, struct
from volition.terms.printer import brief
from volition.terms.syntax import OPEN_LITERALS, form
from volition.terms.unification import rename, unifiable

GOALS: Final = ("+!", "+?")
Args: TypeAlias = tuple[Term, ...]
Listener: TypeAlias = Callable[[Struct], None]
"""Takes the trigger of an event that has happened."""
RESERVE: Final = 100_000
"""Messages may raise this many events beyond ``limits.events``; see ``saturation.py``."""


class Cause(NamedTuple):
    """What set an event, and so its intention, off."""

    text: str
    echoes: int = 0
    """How many times in a row the agent's own messages have come back to cause this."""


@dataclass(slots=True, eq=False)
class Event:
    """A change of belief or a new goal, which will start an intention of its own."""

    id: int
    relevant: RelevantPlans
    args: tuple[Term, ...]
    annots: tuple[Term, ...]
    cause: Cause
    ticket: int | None = None
    free: Sequence[Var] = ()
    deferred: bool = False
    """Whether it has been offered to the reflexes, and none applied."""
    time: float | None = None
    """When it happened, on the agent's clock. It is stored only if a plan for it can expire."""

    @property
    def is_urgent(self) -> bool:
        """Whether a reflex may answer it."""
        return "reactive" in self.relevant.flags and not self.deferred

    @property
    def literal(self) -> Struct:
        """The goal or belief."""
        return Struct(self.relevant.functor, self.args, self.annots)

    @property
    def kind(self) -> Hashable:
        """See ``kind_of``."""
        return kind_of(self.relevant, self.args, self.annots)


def kind_of(relevant: RelevantPlans, args: Args, annots: Args) -> Hashable:
    """What an overloaded agent tells events apart by: the first plan whose trigger matches.

    The name alone would not do, since ``+cmd(cancel)`` may be what ends a flood of ``+cmd(start)``.
    """
    if len(relevant.plans) < 2:
        return relevant
    literal = Struct(relevant.functor, args, annots)
    return next((p for p in relevant.lookup(args) if unifiable(p.head, literal)), relevant)


class Events:
    """The pending events, in order. Those that a reflex may answer go first."""

    def __init__(self, context: Context, library: Library) -> None:
        self._context = context
        self._library = library
        self.urgent: deque[Event] = deque()
        self.ordinary: deque[Event] = deque()
        self._stored: StoredTable[int, Event] = context.state.table("events", _to_row)
        self._timers = context.timers.kind("at", self._post_now)
        self.has_meta_plans = False
        """Whether any ``^!`` or ``^?`` plan follows the states of goals."""
        self.fallbacks: dict[RelevantPlans, Callable[[Event], None]] = {}
        """Who takes an event of each kind when no plan applies."""
        self.disabled: set[str] = set()
        """The modules that are switched off. Their goals are refused."""
        self.on_ignored: Callable[[RelevantPlans, Args, Args], None] | None = None
        """Hears of each event that is forgotten at once, since no plan could be for it."""
        self.crowding: set[Hashable] | None = None
        """While the queue stands still: the kinds of event that others go ahead of."""
        self._listeners: dict[RelevantPlans, dict[Mask, dict[Key, dict[int, Listener]]]] = {}
        self._listening: dict[int, tuple[RelevantPlans, Mask, Key]] = {}
        self._listeners_to_all: dict[int, tuple[str, Listener]] = {}
        """Those whose trigger has a variable for its literal, each with its operator."""

    @property
    def may_expire(self) -> bool:
        """Whether the library has had a plan with ``expires``."""
        return self._library.has_had_expiry

    def __len__(self) -> int:
        return len(self.urgent) + len(self.ordinary)

    def __iter__(self) -> Iterator[Event]:
        return iter([*self.urgent, *self.ordinary])

    def restore(self) -> None:
        """Queue the stored events."""
        for id, row, terms in numbered(self._context.state.stored("events")):
            literal = terms.literal(row["event"])
            relevant = self._library[row["op"]].of(literal.functor, row.get("listener", ""))
            event = Event(id, relevant, literal.args, literal.annots, Cause(*row["cause"]))
            event.deferred = "deferred" in row
            event.time = row.get("time")
            self._stored.load(id, event)
            self._queue(event)

    def follow_plans(self) -> None:
        """The library has changed."""
        library, had = self._library, self.has_meta_plans
        self.has_meta_plans = any(any(library[op].named.values()) for op in ("^!", "^?"))
        library["+!"].attend(None, self.has_meta_plans - had)

    def add_fallback(self, relevant: RelevantPlans, take: Callable[[Event], None]) -> None:
        """Have the events of a kind that no plan applies to given to ``take``."""
        relevant.observer_count += relevant not in self.fallbacks
        self.fallbacks[relevant] = take

    def post(
        self,
        op: str,
        functor: Functor,
        args: tuple[Term, ...],
        annots: tuple[Term, ...],
        cause: Cause,
        ticket: int | None = None,
        time: float | None = None,
    ) -> None:
        """Raise an event. Only a goal needs a plan; any other event without one is forgotten.

        ``time`` is when it happened, if that was before now.
        """
        relevant = self._library[op][functor]
        if self.disabled and op == "+!" and functor.ns in self.disabled:
            self._context.answer(ticket, False, f"the module {functor.ns} is disabled")
            return
        if relevant.observer_count:
            self.announce(relevant, args, annots)
        if relevant.plans or op == "+!" or (relevant.observer_count and relevant in self.fallbacks):
            event = Event(self._context.next_id(), relevant, args, annots, cause, ticket)
            event.time = self._context.now if time is None else time
            self._queue(event)
            self._stored[event.id] = event
            if op == "+!" and self.has_meta_plans:
                self.post_goal_state(event.literal, "pending", cause)
        elif self.on_ignored and not (relevant.audience and relevant.audience.lookup(args)):
            self.on_ignored(relevant, args, annots)
        if relevant.audience:
            self.share(relevant.audience, args, annots, cause, time)

    def is_heard(self, op: str, functor: Functor) -> bool:
        """Whether ``post`` would do anything with a change to such a belief."""
        relevant = self._library[op][functor]
        return bool(relevant.plans or relevant.observer_count or self.on_ignored)

    def share(
        self, audience: Audience, args: Args, annots: Args, cause: Cause, time: float | None = None
    ) -> None:
        """Give a copy of an event to each listener that may have a plan for it."""
        for member in audience.lookup(args):
            if not all(map(is_constant, (*args, *annots))):  # One plan must not bind another's.
                copy = rename(Struct(member.functor, args, annots))
                assert type(copy) is Struct
                args, annots = copy.args, copy.annots
            event = Event(self._context.next_id(), member, args, annots, cause)
            event.time = self._context.now if time is None else time
            self._queue(event)
            self._stored[event.id] = event

    def post_trigger(self, trigger: Struct, cause: Cause) -> None:
        """Raise the event that a term such as ``+!g`` stands for."""
        literal = trigger.args[0]
        assert type(literal) is Struct
        self.post(trigger.functor.name, literal.functor, literal.args, literal.annots, cause)

    def post_after(self, delay: float, trigger: Struct) -> None:
        """``.at``: raise an event in this many milliseconds."""
        self._timers.set(self._context.next_id(), self._context.now + delay, trigger)

    def _post_now(self, trigger: Struct) -> None:
        self.post_trigger(trigger, Cause(".at"))

    def cancel_later_events(self) -> None:
        """Undo every ``post_after``."""
        for id in self._timers.payloads():
            self._timers.cancel(id)

    def forget(self, event: Event) -> None:
        """An event that was taken from its queue has been dealt with."""
        del self._stored[event.id]

    def check_room(self, from_outside: bool = False) -> None:
        """Fail the running step, or refuse a message, if it may not raise another event."""
        if len(self) >= (limit := self._context.limits.events + RESERVE * from_outside):
            raise Failure("limit_exceeded", f"{limit:,} events are waiting already")

    def _queue(self, event: Event) -> None:
        """Put an event behind those as urgent as itself."""
        if event.is_urgent:
            self.urgent.append(event)
        elif self.crowding is None or not self._put_ahead(event):
            self.ordinary.append(event)

    @property
    def spare(self) -> int:
        """How many events may be ahead of the crowd, and start intentions beyond the limit."""
        return min(max(self._context.limits.intentions // 10, 10), 1000)

    @property
    def next_is_ahead(self) -> bool:
        """Whether the next event is one that has gone ahead of the crowd."""
        crowding, waiting = self.crowding, self.ordinary
        return crowding is not None and bool(waiting) and waiting[0].kind not in crowding

    def put_last(self, crowding: set[Hashable] | None) -> None:
        """Let all other kinds of event go ahead of these or, for None, stop doing so."""
        self.crowding = crowding
        if crowding is not None:
            self.ordinary = deque(sorted(self.ordinary, key=lambda e: e.kind in crowding))

    def _put_ahead(self, event: Event) -> bool:
        crowding = self.crowding
        if crowding is None or event.kind in crowding:
            return False
        first = islice(self.ordinary, self.spare)
        ahead = sum(1 for _ in takewhile(lambda other: other.kind not in crowding, first))
        if ahead < self.spare:
            self.ordinary.insert(ahead, event)
        return ahead < self.spare

    def defer(self, event: Event) -> None:
        """Give an event that no reflex answers its place among the ordinary ones."""
        for var in event.free:
            var.value = None
        event.deferred = True
        self._stored.touch(event.id)
        if self._put_ahead(event):
            return
        later = sum(1 for _ in takewhile(lambda e: e.id > event.id, reversed(self.ordinary)))
        self.ordinary.insert(len(self.ordinary) - later, event)

    def remove(self, events: list[Event]) -> None:
        """Take events out of the queues, out of turn."""
        if gone := set(events):
            self.urgent = deque(event for event in self.urgent if event not in gone)
            self.ordinary = deque(event for event in self.ordinary if event not in gone)

    def withdraw(self, events: list[Event]) -> None:
        """Drop events that have not been handled."""
        self.remove(events)
        for event in events:
            self.forget(event)
            self._context.answer(event.ticket, False, "dropped")
            if event.relevant.op == "+!":
                self.post_goal_state(event.literal, "dropped", event.cause)
                self.post_goal_state(event.literal, "finished", event.cause)

    def post_goal_state(
        self, goal: Struct, state: str, cause: Cause, op: str = "^!", reason: Term = ""
    ) -> None:
        """Tell the ``^!`` plans, if there are any, that a goal has reached a state."""
        if self._library[op][goal.functor].plans:
            copy = rename(goal)
            assert type(copy) is Struct
            news = struct("state", struct(state), annots=(struct("reason", reason),))
            annots = (*copy.annots, news)
            self.post(op, goal.functor, copy.args, annots, cause)

    def listen(self, id: int, trigger: Struct, listener: Listener) -> None:
        """Call a listener for events like this one. It replaces any other with the same id."""
        literal = trigger.args[0]
        self.stop_listening(id)
        if type(literal) is Var or (type(literal) is Struct and literal.functor in OPEN_LITERALS):
            self._listeners_to_all[id] = (trigger.functor.name, listener)
            self._library[trigger.functor.name].attend(None, 1)
            return
        if type(literal) is not Struct or not literal.functor.is_predicate:
            raise Failure("ia_failed", f"{brief(trigger)} does not name an event to wait for")
        relevant = self._library[trigger.functor.name][literal.functor]
        mask, key = known(literal.args)
        by_key = self._listeners.setdefault(relevant, {}).setdefault(mask, {})
        by_key.setdefault(key, {})[id] = listener
        self._listening[id] = (relevant, mask, key)
        relevant.observer_count += 1

    def stop_listening(self, id: int) -> None:
        """Undo ``listen``."""
        if found := self._listening.pop(id, None):
            relevant, mask, key = found
            by_key = self._listeners[relevant][mask]
            del by_key[key][id]
            if not by_key[key]:
                del by_key[key]
            relevant.observer_count -= 1
        elif to_all := self._listeners_to_all.pop(id, None):
            self._library[to_all[0]].attend(None, -1)

    def announce(
        self, relevant: RelevantPlans, args: tuple[Term, ...], annots: tuple[Term, ...]
    ) -> None:
        """Tell an event's listeners that it has happened, in the order of their ids."""
        listeners: dict[int, Listener] = {}
        for mask, by_key in self._listeners.get(relevant, {}).items():
            key = tuple([args[position] for position in mask])
            groups = [by_key.get(key, {})] if all(map(is_constant, key)) else by_key.values()
            for group in groups:
                listeners |= group
        for id, (op, listener) in self._listeners_to_all.items():
            if op == relevant.op and relevant.functor.ns != BDI:
                listeners[id] = listener
        if listeners:
            trigger = form(relevant.op, Struct(relevant.functor, args, annots))
            for id in sorted(listeners):
                listeners[id](trigger)


def _to_row(event: Event, out: Encoder) -> str:
    literal = out.parts(event.relevant.functor, event.args, event.annots)
    row = {"op": event.relevant.op, "event": literal, "cause": event.cause}
    if event.relevant.listener:
        row["listener"] = event.relevant.listener
    if EXPIRES in event.relevant.flags:
        row["time"] = event.time
    return out.text(row | {"deferred": True} if event.deferred else row)

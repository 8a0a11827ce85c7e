"""Readings become beliefs, events and goals, by the rules of their percepts."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import filterfalse
from typing import TYPE_CHECKING, Final

from volition.beliefs.base import Belief, Key, Table
from volition.plans.vocabulary import Percept
from volition.runtime.believing.revision import BDI, own_args
from volition.runtime.inputs import Perceived, Reading
from volition.runtime.intending.intention import Cause
from volition.terms.model import SOURCE_PERCEPT, Functor, Struct, Term, Var
from volition.terms.printing import show

if TYPE_CHECKING:
    from volition.runtime.core import Core

IGNORED: Final = Functor.of("ignored", 1, BDI)
FROM_PERCEPT: Final[tuple[Term, ...]] = (SOURCE_PERCEPT,)


@dataclass(slots=True, eq=False)
class Device:
    """What one percept last heard for one key."""

    id: int
    percept: Percept
    key: Key
    args: Key | None = None
    stale_at: float | None = None
    unknown_at: float | None = None
    """When the grace for an "unknown" runs out."""


class Perception:
    """Takes in messages."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.devices: dict[Percept, dict[Key, Device]] = {
            percept: {} for percept in core.world.vocabulary.percepts
        }
        self.unsaved: dict[int, Device | None] = {}
        self._silent: dict[Percept, dict[Device, None]] = {percept: {} for percept in self.devices}
        """Devices whose belief has gone. At the limit, the oldest makes room for a new one."""
        self._by_id: dict[int, Device] = {}
        self._ignored = core.base.table(IGNORED)
        core.timers.handlers["reading"] = self._expire
        core.timers.handlers["debounce"] = lambda literal: None

    def perceive(self, message: Perceived) -> None:
        """Apply all the readings of a message. Conditions see only the result."""
        core = self._core
        cause = core.outbox.cause(message.topic)
        core.trace.totals["message"] += 1
        readings = message.readings
        if self._ignored.rows:
            # One reading must not change whether another of the same message is ignored.
            readings = tuple(filterfalse(self._is_ignored, readings))
        for reading in readings:
            percept = reading.percept
            age = self._age(reading, message.retained)
            if percept.max_age is not None and age > percept.max_age:
                core.log("info", "a message is too old, and was skipped", topic=message.topic)
            elif percept.kind == "belief":
                self._believe(reading, age, message, cause)
            elif reading.args is not None and not message.retained:
                self._raise(percept, reading.args, cause)

    def _age(self, reading: Reading, retained: bool) -> float:
        core = self._core
        if reading.sent_at is not None:
            return max(0.0, core.wall - reading.sent_at)
        if core.catching_up and not retained and core.heard_until is not None:
            return max(0.0, core.now - core.heard_until)
        return 0.0

    def _is_ignored(self, reading: Reading) -> bool:
        functor, args = reading.percept.pattern.functor, reading.args
        if args is None:
            # A free variable would match a rule for wild values, and so keep a dead reading alive.
            device = self.devices[reading.percept].get(reading.key)
            given = dict(zip(reading.percept.key, reading.key, strict=True))
            free = tuple(given.get(at, Var()) for at in range(functor.arity))
            args = (device and device.args) or free
        return self._core.holds(Struct(IGNORED, (Struct(functor, args),)))

    def _raise(self, percept: Percept, args: Key, cause: Cause) -> None:
        core, functor = self._core, percept.pattern.functor
        if percept.debounce:
            literal = Struct(functor, args)
            timer = ("debounce", show(literal))
            if core.timers.due.get(timer, 0) > core.now:
                return
            core.timers.set(timer, core.now + percept.debounce, literal)
        core.history.note(percept, args, 0)
        core.events.post(
            "+" if percept.kind == "event" else "+!", functor, args, FROM_PERCEPT, cause
        )

    def _believe(self, reading: Reading, age: float, message: Perceived, cause: Cause) -> None:
        core, percept = self._core, reading.percept
        device, args = self.devices[percept].get(reading.key), reading.args
        if device and message.retained and args == device.args:
            return
        device = device or self._new_device(reading, message.topic)
        if device is None:
            return
        had_timer = device.stale_at is not None or device.unknown_at is not None
        device.args = args
        self.unsaved[device.id] = device
        if args is None and percept.grace and self._current(device):
            device.unknown_at = device.unknown_at or core.now + percept.grace
        elif args is None:
            self._forget(device, cause)
        else:
            self._silent[percept].pop(device, None)
            device.stale_at = device.unknown_at = None
            if percept.stale_after is not None:
                device.stale_at = core.now - age + percept.stale_after
            self._replace(device, args, core.wall - age, cause)
            core.history.note(percept, args, age)
        if had_timer or device.stale_at is not None or device.unknown_at is not None:
            self.set_timer(device)

    def _new_device(self, reading: Reading, topic: str) -> Device | None:
        core, percept = self._core, reading.percept
        if len(self.devices[percept]) >= (limit := core.world.limits.beliefs_per_percept):
            old = next(iter(self._silent[percept]), None)
            if old is None:
                cause = f"{percept.topic} has {limit:,} beliefs already; see [limits]"
                core.log("warning", "a reading was refused", cause=cause, topic=topic)
                return None
            del self._silent[percept][old], self.devices[percept][old.key], self._by_id[old.id]
            self.unsaved[old.id] = None
        return self._take_on(Device(core.next_id(), percept, reading.key))

    def _take_on(self, device: Device) -> Device:
        self.devices[device.percept][device.key] = self._by_id[device.id] = device
        return device

    def restore(self, device: Device) -> None:
        """Take on a device's stored record."""
        self.set_timer(self._take_on(device))
        if device.stale_at is None and device.unknown_at is None and not self._current(device):
            self._silent[device.percept][device] = None

    def supersedes(self, fact: Belief) -> bool:
        """Whether a device has spoken for this fact's key, so that an initial value is too late."""
        return fact.plain and any(
            percept.pattern.functor is fact.functor
            and tuple(fact.args[at] for at in percept.key) in devices
            for percept, devices in self.devices.items()
            if devices
        )

    def _table(self, device: Device) -> Table:
        return self._core.base.table(device.percept.pattern.functor)

    def _current(self, device: Device) -> list[Belief]:
        """The facts with the device's key, whatever their source."""
        table, positions, key = self._table(device), device.percept.key, device.key
        rows = table.lookup(positions, key)
        if not table.irregular:
            return list(rows)
        return [
            row
            for row in rows
            if row.plain or (row.body is None and tuple(row.args[at] for at in positions) == key)
        ]

    def _replace(self, device: Device, args: Key, heard: float, cause: Cause) -> None:
        core, table = self._core, self._table(device)
        same = None
        for old in self._current(device):
            if old.args == args:
                same = old
            elif old.annots is FROM_PERCEPT:  # It has no ttl to cancel.
                core.base.delete(table, old)
            else:
                core.revision.delete(table, old)
        belief = same or Belief(table.functor, args, FROM_PERCEPT)
        belief.since = heard
        if same is None:
            core.base.insert(table, belief)
            core.events.post("+", table.functor, own_args(belief), FROM_PERCEPT, cause)
        elif SOURCE_PERCEPT not in same.annots:
            core.base.annotate(table, same, FROM_PERCEPT)
        elif core.base.unsaved is not None:
            core.base.unsaved[same.rank] = same

    def _forget(self, device: Device, cause: Cause) -> None:
        device.stale_at = device.unknown_at = None
        self._silent[device.percept][device] = None
        for old in self._current(device):
            self._core.revision.discard(self._table(device), old, cause)

    def set_timer(self, device: Device) -> None:
        """Wake when the device's belief goes stale, or its grace runs out."""
        due, other = device.stale_at, device.unknown_at
        if due is None or (other is not None and other < due):
            due = other
        if due is None:
            self._core.timers.cancel(("reading", device.id))
        else:
            self._core.timers.set(("reading", device.id), due)

    def _expire(self, id: int) -> None:
        device = self.unsaved[id] = self._by_id[id]
        self._forget(device, Cause(f"no reading came on {device.percept.topic}"))

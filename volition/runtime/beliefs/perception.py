"""Readings become beliefs, events and goals, by the rules of their percepts.

``freshness.py`` explains how a reading is dated, and which readings are no news.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import filterfalse
from typing import Final

from volition.beliefs.base import Belief, Key
from volition.beliefs.solver import Solver
from volition.beliefs.watcher import Watcher
from volition.plans.bdi import IGNORED
from volition.runtime.backlog import Backlog
from volition.runtime.beliefs.debounce import Debouncer
from volition.runtime.beliefs.devices import Devices
from volition.runtime.beliefs.echoes import Echoes
from volition.runtime.beliefs.freshness import FAR_AHEAD, SKEW, UNDATED, Device, choose_stamp
from volition.runtime.beliefs.history import History
from volition.runtime.beliefs.revision import Revision, own_args
from volition.runtime.beliefs.stored_beliefs import FROM_PERCEPT
from volition.runtime.conditions import holds
from volition.runtime.context import Context
from volition.runtime.events import Cause, Events
from volition.runtime.inputs import Perceived, Reading, Received
from volition.terms.model import SOURCE_PERCEPT, Struct, Var

MARGIN: Final = 1.25
"""Stretches a device's usual interval, so that a small error does not add up over a long stall."""


class Perception:
    """Takes in messages."""

    def __init__(
        self,
        context: Context,
        solver: Solver,
        watcher: Watcher,
        events: Events,
        backlog: Backlog,
        revision: Revision,
        devices: Devices,
        history: History,
        echoes: Echoes,
    ) -> None:
        self._context = context
        self._solver = solver
        self._watcher = watcher
        self._events = events
        self._backlog = backlog
        self._revision = revision
        self._devices = devices
        self._history = history
        self._echoes = echoes
        self._base = solver.base
        self._debouncer = Debouncer(self._context.timers)
        self._ignored = self._base.table(IGNORED)
        context.on_input(Perceived, self.perceive)
        context.on_input(Received, self._received)

    def _received(self, received: Received) -> None:
        if received.perceived:
            self.perceive(received.perceived)

    def perceive(self, message: Perceived) -> None:
        """Apply all the readings of a message. Conditions see only the result."""
        cause = self._echoes.cause(message.topic)
        readings = message.readings
        if readings and readings[0].percept not in self._devices:
            readings = self._under_new_percepts(message)
        if self._ignored.rows:
            # One reading must not change whether another of the same message is ignored.
            readings = tuple(filterfalse(self._is_ignored, readings))
        earliest = self._earliest(message) if self._backlog.catching_up else self._context.now
        for reading in readings:
            stamp = self._stamp(reading, message.topic) if reading.stamp else None
            sent = earliest
            if stamp is not None and stamp <= self._context.wall + SKEW:
                sent = self._context.now - max(0.0, self._context.wall - stamp)
            if reading.percept.kind == "belief":
                self._believe(reading, stamp, sent, message, cause)
            elif reading.args is not None and not message.retained:
                self._raise(reading, stamp, sent, message, cause)

    def _under_new_percepts(self, message: Perceived) -> tuple[Reading, ...]:
        """The readings of a message that was read just before a reload, less those whose percept
        has gone. A reload replaces every percept, so the first reading speaks for all."""
        named = self._devices.named
        return tuple(
            replace(reading, percept=named[reading.percept.name])
            for reading in message.readings
            if reading.percept.name in named
        )

    def _earliest(self, message: Perceived) -> float:
        """The earliest time at which a message of the backlog can have been sent."""
        if message.retained or self._backlog.heard_until is None:
            return self._context.now
        if message.waited is not None:  # Whatever follows it was sent later still.
            self._backlog.heard_until = max(
                self._backlog.heard_until, self._context.now - message.waited
            )
        return min(self._backlog.heard_until, self._context.now)

    def _stamp(self, reading: Reading, topic: str) -> float | None:
        stamp = choose_stamp(reading.stamp, self._context.wall)
        if (ahead := stamp - self._context.wall) > 60_000:
            cause = f"it is {ahead / 60_000:,.0f} minutes ahead; check the clocks and time zones"
            self._context.log("warning", "a timestamp is in the future", topic=topic, cause=cause)
        return None if ahead > FAR_AHEAD else stamp

    def _is_ignored(self, reading: Reading) -> bool:
        functor, args = reading.percept.pattern.functor, reading.args
        if args is None:
            # A free variable would match a rule for wild values, and so keep a dead reading alive.
            device = self._devices[reading.percept].get(reading.key)
            given = dict(zip(reading.percept.key, reading.key, strict=True))
            free = tuple(given.get(at, Var()) for at in range(functor.arity))
            args = (device and self._devices.holder(device).args) or free
        return holds(self._context, self._solver, Struct(IGNORED, (Struct(functor, args),)))

    def _is_past_max_age(self, reading: Reading, sent: float, topic: str) -> bool:
        limit = reading.percept.max_age
        if limit is None or self._context.now - sent <= limit:
            return False
        self._context.log("info", "a message is too old, and was skipped", topic=topic)
        return True

    def _raise(
        self, reading: Reading, stamp: float | None, sent: float, message: Perceived, cause: Cause
    ) -> None:
        percept, args = reading.percept, reading.args
        assert args is not None
        if percept.max_age is not None and self._is_past_max_age(reading, sent, message.topic):
            return
        if reading.units:  # Only for these does an event need a record of its device.
            known = self._devices[percept].get(reading.key)
            device = known or self._new_device(reading, message.topic)
            if device is None or self._has_other_unit(device, reading, message.topic):
                return
        if percept.debounce and self._is_bounce(reading, args, stamp, message):
            return
        self._history.note(percept, args, sent)
        op = "+" if percept.kind == "event" else "+!"
        self._events.post(op, percept.pattern.functor, args, FROM_PERCEPT, cause, time=sent)

    def _has_other_unit(self, device: Device, reading: Reading, topic: str) -> bool:
        if change := self._devices.changed_unit(device, reading.units):
            advice = "nothing is converted, so set the device back, or set the field's unit"
            self._context.log(
                "warning", "message not read", topic=topic, cause=f"{change}; {advice}"
            )
        return bool(change)

    def _is_bounce(
        self, reading: Reading, args: Key, stamp: float | None, message: Perceived
    ) -> bool:
        percept = reading.percept
        # The start of a backlog would make its first event a repeat of the last one before it.
        sent, delay = self._context.now - (message.waited or 0), -1.0
        if stamp is not None:
            age = self._context.wall - stamp
            sent = self._context.now - age
            # A stamp in whole seconds cannot tell two presses apart, but a prompt arrival can.
            if stamp % 1000 == 0 and 0 <= age < 1000 and not self._backlog.catching_up:
                delay = age
        event = Struct(percept.pattern.functor, args)
        if self._debouncer.admits(
            percept, event, self._context.now, sent, stamp is not None, delay
        ):
            return False
        if self._backlog.catching_up and stamp is None and message.waited is None:
            cause = "without the percept's time, the agent cannot know how far apart they were"
            self._context.log(
                "warning", "an event of the backlog was debounced", topic=message.topic, cause=cause
            )
        elif (
            stamp is not None and self._context.now - sent > SKEW and not self._backlog.catching_up
        ):
            # A clock that stands still, or counts in minutes, makes a new event look like this.
            self._context.log(
                "info", "a late event was debounced by its timestamp", topic=message.topic
            )
        return True

    def _believe(
        self, reading: Reading, stamp: float | None, sent: float, message: Perceived, cause: Cause
    ) -> None:
        devices, percept, args = self._devices, reading.percept, reading.args
        now = self._context.now
        known = devices[percept].get(reading.key)
        device = known or self._new_device(reading, message.topic)
        if device is None:
            return
        if reading.units and self._has_other_unit(device, reading, message.topic):
            return
        devices.touch(device)
        holder = devices.holder(device) if device.sent is None else device
        if message.retained:
            heard_before = known is not None and not device.inherited
            if self._is_old_replay(device, holder, heard_before, args, stamp, message):
                return
        elif stamp is not None and self._is_late(holder, stamp, message.topic):
            if args is not None:
                self._history.note(percept, args, sent)
            return
        device.args, device.inherited = args, False
        if percept.max_age is not None and self._is_past_max_age(reading, sent, message.topic):
            return
        if args is None:
            self._accept(device, holder, stamp, sent, message)
            self._unknown(device, cause)
            return
        lifetime = devices.lifetime(device) if devices.peers[percept] else percept.stale_after
        if stamp is None and (last := device.sent) is not None and not message.retained:
            if not self._backlog.catching_up:
                device.note_interval(sent - last, lifetime)
            elif self._backlog.stalled and message.waited is None and last >= sent:
                # Spread the readings over the stall. If all were dated from its start, any stall
                # longer than stale_after would make a sensor that never stopped seem silent.
                sent = min(now, last + MARGIN * device.usual_interval(lifetime))
        self._history.note(percept, args, sent)
        stale = lifetime is not None and sent + lifetime <= now
        if stale:
            self._context.log("warning", "a reading is older than stale_after", topic=message.topic)
            if holder.silent:
                self._accept(device, holder, stamp, sent, message)
            # An overdue belief stays while a backlog comes in, and must not keep an older value.
            if holder.stale_at is None or holder.stale_at > now:
                return
        self._accept(device, holder, stamp, sent, message)
        device.stale_at = None if lifetime is None else sent + lifetime
        device.unknown_at = None
        annots = FROM_PERCEPT
        if self._history.compared:
            olds = (old for old in devices.facts(device) if old.args != args)
            annots = self._history.with_old(annots, next(olds, None), percept.key)
        belief = self._replace(device, args, self._context.wall - (now - sent))
        if belief is not None:
            device.unannounced = stale
            if not stale:
                self._events.post("+", belief.functor, own_args(belief), annots, cause, time=sent)
        devices.keep_alive(device)

    def _new_device(self, reading: Reading, topic: str) -> Device | None:
        percept = reading.percept
        device = self._devices.add(percept, reading.key)
        if device is None:
            limit = self._context.limits.beliefs_per_percept
            cause = f"{percept.topic} has {limit:,} beliefs already; see [limits]"
            self._context.log("warning", "a reading was refused", cause=cause, topic=topic)
        return device

    def _is_late(self, holder: Device, stamp: float, topic: str) -> bool:
        if holder.order(stamp, self._context.now, self._context.wall) >= 0:
            return False
        if holder.was_set_back(stamp, self._context.now):
            self._context.log("warning", "a device's clock was set back", topic=topic)
            return False
        self._context.log(
            "warning", "a reading is older than the last, and was skipped", topic=topic
        )
        return True

    def _is_old_replay(
        self,
        device: Device,
        holder: Device,
        heard_before: bool,
        args: Key | None,
        stamp: float | None,
        message: Perceived,
    ) -> bool:
        leftover = device.note_replay(message.topic, args)
        if stamp is not None:
            order = holder.order(stamp, self._context.now, self._context.wall)
            if order < 0:
                return True
            if order > 0 and (device.stamp or 0) < stamp <= self._context.wall + SKEW:
                return False
        if not heard_before:
            return False
        if args == device.args:
            if device is holder and args is not None and self._is_contradicted(device):
                self._devices.forget(device, Cause(f"the value on {message.topic} is too old"))
            return True
        if message.none_missed and not self._backlog.restored:
            return True
        if leftover:
            cause = "it is the same as before the latest readings, so it is taken for a leftover"
            self._context.log(
                "warning", "a retained value was skipped", topic=message.topic, cause=cause
            )
        return leftover

    def _is_contradicted(self, device: Device) -> bool:
        """Whether the device's last value, which was too old to count, differs from the belief."""
        facts = self._devices.facts(device)
        return any(SOURCE_PERCEPT in fact.annots and fact.args != device.args for fact in facts)

    def _accept(
        self, device: Device, holder: Device, stamp: float | None, sent: float, message: Perceived
    ) -> None:
        if holder is not device:
            self._devices.hand_over(holder, device)
        device.sent, device.first_late = sent, None
        device.stamp = UNDATED if stamp is None and message.retained else stamp

    def _unknown(self, device: Device, cause: Cause) -> None:
        if device.percept.grace and self._devices.facts(device):
            device.unknown_at = device.unknown_at or self._context.now + device.percept.grace
            self._devices.keep_alive(device)
        else:
            self._devices.forget(device, cause)

    def _replace(self, device: Device, args: Key, since: float) -> Belief | None:
        """Give the device's belief this value. Returns it if no event has announced it yet."""
        table = self._devices.table(device)
        same = None
        for old in self._devices.facts(device, table):
            if old.args == args:
                same = old
            else:
                self._revision.delete(table, old)
        if same is None:
            belief = Belief(table.functor, args, FROM_PERCEPT)
            belief.since = since
            self._base.insert(table, belief)
            return belief
        self._base.redate(same, since)
        if SOURCE_PERCEPT not in same.annots:
            self._base.annotate(table, same, FROM_PERCEPT)
        if table.watched:
            self._watcher.signal(same)  # for .age
        return same if device.unannounced else None

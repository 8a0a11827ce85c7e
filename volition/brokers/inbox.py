"""Messages that have arrived but that the loop has not yet taken, and their acknowledgements.

A message at QoS 1 goes through four stages here:

1. ``add_message`` queues it with its *mark*, its packet id and a hash, by which a repeat is known.
2. ``take`` decodes it for the loop, unless it is a repeat. Its mark goes in the receipts, and so
   into the commit that holds its effects. An acknowledgement is now owed.
3. ``acknowledge`` sends the PUBACK, after that commit.
4. ``drop_confirmed`` drops its receipt once the broker is known to have the PUBACK. MQTT does not
   confirm one, but a broker reads in order, so its answer to a later ping is proof.

The inbox also decides when a *backlog* is over, and gives ``CaughtUp``. A backlog is what the
broker held while the agent was away, or *stalled*: running, but taking no messages. It ends when
the link's *marker*, a message to itself, comes back. If that does not come, it ends after a silence
or after ``catch_up``.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Final, TypeAlias

from volition.brokers import packets
from volition.brokers.receipts import Receipts
from volition.brokers.redelivery import id_in, mark_of
from volition.brokers.session import Message, Session
from volition.brokers.wire import Wire
from volition.percepts.reader import PerceptReader
from volition.runtime.inputs import (
    CaughtUp,
    Checkpoint,
    ConnectionChanged,
    Delivered,
    Input,
    LastWillSeen,
    Postponed,
)
from volition.transport import DeviceReader

FULL: Final = 1 << 20
"""With this many bytes waiting, the link stops reading its socket."""
MAX_BUFFERED_BYTES: Final = 32 << 20
"""With this many waiting, messages are turned away, should the socket have to be read anyway."""
QUIET: Final = 2.0
"""Seconds of silence that end a backlog, where the broker does not return the marker."""
PING_EVERY: Final = 256
"""Acknowledgements after which a ping asks the broker to confirm them, ahead of the keep-alive."""

_OVERHEAD: Final = 300

_Entry: TypeAlias = tuple[Session, Message, int, int, bool]
"""A message with its connection, its size, its mark or 0, and whether it is a repeat."""


class Inbox:
    """Messages and changes of connection, in order."""

    def __init__(
        self,
        reader: PerceptReader,
        receipts: Receipts,
        marker_topic: str,
        status_topic: str,
        catch_up: float,
        wake: Callable[[], None],
    ) -> None:
        self.size = 0
        self.session: Session | None = None
        """The connection that the loop was last told is up."""
        self.postponed = False
        """Whether the loop has yet to hear that the link has forgotten what it was to send."""
        self.devices: DeviceReader | None = None
        self.subscribe_more: Callable[[], bool] = lambda: False
        """Called when the marker returns. If it has sent another, the backlog goes on."""
        self._delivered: list[int] = []
        self._reader = reader
        self._receipts = receipts
        self._marker_topic = marker_topic
        self._status_topic = status_topic
        self._markers_return = False
        self._catch_up = catch_up
        self._wake = wake
        self._queue: deque[_Entry | Session | None] = deque()
        self._changes: deque[Session | None] = deque()
        self._owed: list[int] = []
        self._repeats = self._unpinged = 0
        self._unconfirmed: deque[tuple[int, int]] = deque()
        """Acknowledged batches of receipts, each with the number of pings that went before."""
        self._uncommitted = False
        self._loss_uncommitted = False
        self._backlog: asyncio.TimerHandle | None = None
        self._backlog_timed_out = False
        self._heard = False
        self._stall: asyncio.TimerHandle | None = None
        """Ends the backlog of a stall, which can outlast a connection, if nothing else does."""
        self._unreachable = False
        self._now: Callable[[], float] | None = None
        """While the loop is halted and the broker holds nothing back, the clock for arrivals."""
        self._arrivals: deque[tuple[Message, float, Callable[[], float]]] = deque()

    @property
    def empty(self) -> bool:
        """Whether there is nothing to take."""
        return not (self._queue or self._delivered or (self.devices and self.devices.busy))

    @property
    def length(self) -> int:
        """How many entries of any kind are queued."""
        return len(self._queue)

    @property
    def waiting(self) -> int:
        """How many messages are yet to be taken, without repeats and the link's own."""
        own = (self._marker_topic, self._status_topic)
        return sum(type(e) is tuple and not e[4] and e[1][2] not in own for e in self._queue)

    @property
    def in_backlog(self) -> bool:
        """Whether what the broker held or retained for a connection may be yet to be taken."""
        return bool(self._backlog or self._stall or self._changes)

    @property
    def awaits_broker(self) -> bool:
        """Whether messages must wait for the broker to confirm the acknowledgements so far.

        Its answer comes behind all that it has sent, so this lasts only while there is room.
        """
        if not (self._receipts.crowded and self._unconfirmed and self.session):
            return False
        self.drop_confirmed()
        asked = bool(self._unconfirmed) and self._unconfirmed[0][0] < self.session.wire.pings
        return asked and self._receipts.crowded and self.size < MAX_BUFFERED_BYTES * 0.75

    def connect(self, resumed: bool) -> None:
        """Prepare for the messages of a new connection, behind those that still wait here."""
        receipts = self._receipts
        if not receipts.connect(resumed):
            self._queue = deque((*e[:3], 0, e[4]) if type(e) is tuple else e for e in self._queue)
        waiting = [entry[3] for entry in self._queue if type(entry) is tuple and entry[3]]
        last = id_in(waiting[-1]) if waiting else receipts.last
        receipts.redelivery.connect(receipts.marks().union(waiting), last)

    def add_change(self, session: Session | None) -> None:
        """The link is up with this session, or down."""
        if session is None and self._receipts.crowded:
            self._drop_unacknowledged()
        self._queue.append(session)
        self._changes.append(session)
        self._now, self._unreachable = None, self._unreachable and session is None
        self._wake()

    def _drop_unacknowledged(self) -> None:
        """Leave what waits here for the broker to send again. There are no marks to spare."""
        self._queue = deque(e for e in self._queue if type(e) is not tuple or not e[3])
        self.size = sum(entry[2] for entry in self._queue if type(entry) is tuple)
        self._repeats = sum(entry[4] for entry in self._queue if type(entry) is tuple)
        self._unconfirmed.clear()
        self._arrivals.clear()

    def halt(self, now: Callable[[], float]) -> None:
        """Start noting arrival times, unless a backlog is coming: its messages may be far older."""
        if not self.in_backlog:
            self._now = now

    def resume(self) -> None:
        """End a stall. Its backlog lasts until a new marker, on this connection or the next."""
        self._caught_up()
        self._now, self._heard = None, True
        loop = asyncio.get_running_loop()
        self._stall = loop.call_later(self._catch_up / 1000, self._stop_waiting)
        # A connection that died in the stall is silent too, so silence is the last resort.
        if self.session and not self._markers_return:
            self._watch_backlog(self._catch_up / 1000)

    def give_up_backlog(self) -> None:
        """The broker cannot be reached, so a stall's backlog ends with what is here."""
        if self._stall:
            self._unreachable = True
            self._wake()

    def add_message(self, session: Session, message: Message) -> bool:
        """Queue a message, unless there is no room."""
        if self.size >= MAX_BUFFERED_BYTES:
            return False
        header, mid, topic, payload = message
        mark, repeat = 0, False
        if mid:
            mark, dup = mark_of(mid, topic, payload), header & packets.DUP != 0
            repeat = self._receipts.redelivery.is_repeat(mark, dup, topic == self._marker_topic)
            self._repeats += repeat
        size = _OVERHEAD + len(topic) + len(payload or b"")
        self.size += size
        self._queue.append((session, message, size, mark, repeat))
        self._heard = True
        if self._now:
            self._arrivals.append((message, self._now(), self._now))
        return True

    def add_outcome(self, id: int) -> None:
        """Queue what became of a message of the outbox, as ``Delivered`` holds it."""
        self._delivered.append(id)
        if type(id) is Postponed:
            self.postponed = True

    def take(self, messages: bool) -> Input | None:
        """The next input. With ``messages`` false, other inputs pass the messages before them."""
        if self._delivered:
            ids, self._delivered, self.postponed = tuple(self._delivered), [], False
            return Delivered(ids)
        if self._backlog_timed_out:
            return self._caught_up()
        queue, messages = self._queue, messages and not (self._unconfirmed and self.awaits_broker)
        while messages and queue and type(head := queue[0]) is tuple:
            queue.popleft()
            self.size -= head[2]
            if (item := self._to_input(head)) is not None:
                self._uncommitted = True
                return item
        if self.devices and messages and not queue and (news := self.devices.read_waiting()):
            self._uncommitted = True
            return news
        if self._owed and not self._uncommitted:
            # These changed nothing, so no commit will come for them unless we ask for one.
            if self._receipts.overdue:
                self._uncommitted = True
                return Checkpoint()
            self.acknowledge()
        # What the cycle published before it heard of the loss must not reach a new connection.
        if self._changes and not self._loss_uncommitted:
            return self._change()
        if self._unreachable and not queue:
            return self._caught_up()
        return None

    def acknowledge(self) -> None:
        """Everything taken so far is committed."""
        if self._owed and self.session:
            self._send_owed(self.session.wire)
        self._owed.clear()
        if self._loss_uncommitted and self._changes:
            self._wake()
        self._uncommitted = self._loss_uncommitted = False

    def _send_owed(self, wire: Wire) -> None:
        wire.send(packets.pubacks(self._owed))
        # Older receipts are needed until every repeat has come and been acknowledged.
        if not (self._repeats or self._receipts.redelivery.resending):
            if self._unconfirmed and self._unconfirmed[-1][0] == wire.pings:
                self._unconfirmed.pop()
            self._unconfirmed.append((wire.pings, self._receipts.batch))
        self._unpinged += len(self._owed)
        if self._unpinged >= PING_EVERY:
            self._unpinged = 0
            wire.ping()

    def drop_confirmed(self) -> None:
        """Drop the receipts whose acknowledgements went before a ping that has been answered."""
        unconfirmed = self._unconfirmed
        while unconfirmed and self.session and unconfirmed[0][0] < self.session.wire.pongs:
            self._receipts.confirm(unconfirmed.popleft()[1])

    def _to_input(self, entry: _Entry) -> Input | None:
        session, message, _, mark, repeat = entry
        header, mid, topic, payload = message
        if topic == self._status_topic and mid in session.will_ages:
            # It is also a message like any other.
            self._queue.appendleft((session, message, 0, mark, repeat))
            return LastWillSeen(session.will_ages.pop(mid))
        waited = self._waited(message) if self._arrivals else None
        if mark:
            self._receipts.record(mark, repeat)
            if session is self.session:
                self._owed.append(mid)
        if repeat:
            self._repeats -= 1
            return None
        if topic == self._marker_topic:
            self._markers_return = True
            ours = session is self.session and payload == session.marker.encode()
            if not ours or self.subscribe_more():
                return None
            return self._caught_up() if self._backlog or self._stall else None
        if topic == self._status_topic and self._backlog and not self._markers_return:
            # Access rules may withhold the marker. Our "online" queues behind the backlog too.
            fresh = session is self.session and not header & (packets.RETAIN | packets.DUP)
            if fresh and payload == b"online":
                self._stop_waiting()
        retained = header & packets.RETAIN != 0
        none_missed = retained and (session.heard_all or (mid != 0 and session.resumed))
        heard = self._reader.read(topic, payload, retained, none_missed, waited)
        if self.devices is None:
            return heard
        return self.devices.read(topic, payload, retained, none_missed, heard)

    def _waited(self, message: Message) -> float | None:
        # Once one is acknowledged, the broker sends what it had held back, with no sign of that.
        self._now = None
        if self._arrivals[0][0] is not message:
            return None
        _, arrived, now = self._arrivals.popleft()
        return now() - arrived

    def _change(self) -> ConnectionChanged:
        self.session = session = self._changes.popleft()
        self._queue.remove(session)
        self._owed.clear()
        self._unconfirmed.clear()
        self._loss_uncommitted = session is None
        self._stop_watching()
        if session is not None:
            self._heard = True
            self._watch_backlog(self._catch_up / 1000)
        return ConnectionChanged(session is not None)

    def _watch_backlog(self, left: float) -> None:
        heard, self._heard = self._heard or self.size > 0, False
        heard = heard or bool(self.devices and self.devices.busy)
        if heard and left > 0:
            pause = min(left, QUIET)
            loop = asyncio.get_running_loop()
            self._backlog = loop.call_later(pause, self._watch_backlog, left - pause)
        else:
            self._stop_waiting()

    def _stop_waiting(self) -> None:
        self._backlog_timed_out = True
        self._wake()

    def _stop_watching(self) -> None:
        if self._backlog:
            self._backlog.cancel()
        self._backlog = None

    def _caught_up(self) -> CaughtUp:
        self._stop_watching()
        if self._stall:
            self._stall.cancel()
        self._stall, self._backlog_timed_out, self._unreachable = None, False, False
        return CaughtUp()

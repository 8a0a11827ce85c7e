"""What the link has heard and the loop has not yet taken, and what is owed the broker for it."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Final

from volition.brokers import packets
from volition.brokers.reader import PerceptReader
from volition.brokers.receipts import Receipts
from volition.brokers.session import Message, Session
from volition.runtime.inputs import CaughtUp, Connection, Delivered, Input, Mourned, Refused

FULL: Final = 1 << 20
"""Bytes waiting, from which the socket is left unread."""
BRIM: Final = 32 << 20
"""Bytes waiting, from which messages are turned away if the socket has to be read anyway."""
QUIET: Final = 2.0
"""Seconds of silence that end a backlog, where the broker does not return the marker."""

_OVERHEAD: Final = 300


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
        self.delivered: list[int] = []
        self._reader = reader
        self._receipts = receipts
        self._marker_topic = marker_topic
        self._status_topic = status_topic
        self._markers_return = False
        self._catch_up = catch_up
        self._wake = wake
        self._queue: deque[tuple[Session, Message, int] | Session | None] = deque()
        self._changes: deque[Session | None] = deque()
        self._owed: list[int] = []
        self._uncommitted = False
        self._just_down = False
        self._backlog: asyncio.TimerHandle | None = None
        self._waited_enough = False
        self._heard = False

    @property
    def empty(self) -> bool:
        """Whether there is nothing to take."""
        return not (self._queue or self.delivered)

    def add_change(self, session: Session | None) -> None:
        """The link is up with this session, or down."""
        self._queue.append(session)
        self._changes.append(session)
        self._wake()

    def add_message(self, session: Session, message: Message) -> bool:
        """Queue a message, unless there is no room."""
        if self.size >= BRIM:
            return False
        size = _OVERHEAD + len(message[2]) + len(message[3] or b"")
        self.size += size
        self._queue.append((session, message, size))
        self._heard = True
        return True

    def give_up(self, id: int) -> None:
        """The broker will not take a message of the outbox."""
        self.delivered.append(Refused(id))

    def take(self, messages: bool) -> Input | None:
        """The next input. With ``messages`` false, other inputs pass the messages before them."""
        if self.delivered:
            ids, self.delivered = tuple(self.delivered), []
            return Delivered(ids)
        if self._waited_enough:
            return self._caught_up()
        queue = self._queue
        while messages and queue and type(head := queue[0]) is tuple:
            queue.popleft()
            self.size -= head[2]
            if (item := self._open(head[0], head[1])) is not None:
                self._uncommitted = True
                return item
        if self._owed and not self._uncommitted:
            self.acknowledge()  # These changed nothing, so no commit will come for them.
        # What the cycle published before it heard of the loss must not reach a new connection.
        if self._changes and not self._just_down:
            return self._change()
        return None

    def acknowledge(self) -> None:
        """Everything taken so far is committed."""
        if self._owed and self.session:
            self.session.wire.send(b"".join(map(packets.puback, self._owed)))
        self._owed.clear()
        if self._just_down and self._changes:
            self._wake()
        self._uncommitted = self._just_down = False

    def _open(self, session: Session, message: Message) -> Input | None:
        header, mid, topic, payload = message
        if topic == self._status_topic and mid in session.will_ages:
            self._queue.appendleft((session, message, 0))  # It is also a message like any other.
            return Mourned(session.will_ages.pop(mid))
        if mid and session is self.session:
            self._owed.append(mid)
        if topic == self._marker_topic:
            self._markers_return = True
            ours = session is self.session and payload == session.marker.encode()
            return self._caught_up() if ours and self._backlog else None
        if topic == self._status_topic and self._backlog and not self._markers_return:
            # Access rules may withhold the marker. Our "online" queues behind the backlog too.
            fresh = session is self.session and not header & (packets.RETAIN | packets.DUP)
            if fresh and payload == b"online":
                self._waited_enough = True
                self._wake()
        item = self._reader.read(topic, payload, header & packets.RETAIN != 0)
        if item is None or not mid:
            return item
        dup = header & packets.DUP != 0
        return item if self._receipts.is_new(mid, dup, topic, payload or b"") else None

    def _change(self) -> Connection:
        self.session = session = self._changes.popleft()
        self._queue.remove(session)
        self._owed.clear()
        self._just_down = session is None
        self._caught_up()
        if session is not None:
            if not session.resumed:
                self._receipts.forget()
            self._heard = True
            self._watch_backlog(self._catch_up / 1000)
        return Connection(session is not None)

    def _watch_backlog(self, left: float) -> None:
        heard, self._heard = self._heard or self.size > 0, False
        if heard and left > 0:
            pause = min(left, QUIET)
            loop = asyncio.get_running_loop()
            self._backlog = loop.call_later(pause, self._watch_backlog, left - pause)
        else:
            self._waited_enough = True
            self._wake()

    def _caught_up(self) -> CaughtUp:
        if self._backlog:
            self._backlog.cancel()
        self._backlog, self._waited_enough = None, False
        return CaughtUp()

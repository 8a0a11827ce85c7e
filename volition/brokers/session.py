"""One connection, from subscribing to its end."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, TypeAlias

import structlog

from volition.brokers import packets
from volition.brokers.dial import WILL_LASTS, Line
from volition.brokers.wire import Wire
from volition.runtime.effects import Publish
from volition.runtime.inputs import Refused

Message: TypeAlias = tuple[int, int, str, bytes | None]
"""A packet's header and id, its topic, and its payload unless that was too large to keep."""

OWN: Final = -1
"""The id of a message that the link itself sends, and that is in no outbox."""
_HEADROOM: Final = 1 << 17
"""For a packet's topic and properties."""
_TAKEN_OVER: Final = 0x8E

log = structlog.get_logger()


@dataclass(frozen=True)
class Listener:
    """Where a session reports."""

    subscribed: Callable[[], None]
    message: Callable[[Message], None]
    delivered: Callable[[int], None]
    burst: Callable[[], None]


class Session:
    """Subscribes, hands on what arrives, and sends in order within the broker's limits."""

    def __init__(
        self, line: Line, listener: Listener, max_payload: int, epoch: str, suspect: int | None
    ) -> None:
        """``suspect`` is a message that may have made the broker hang up. It is sent alone."""
        self.resumed = line.resumed
        self.marker = secrets.token_hex(8)
        self.wire = Wire(line, max_payload + _HEADROOM, self._on_packet, self._on_burst)
        self.in_flight: dict[int, Publish] = {}
        self.will_ages: dict[int, float] = {}
        """By packet id, the milliseconds for which the broker has held each of our last wills."""
        self._idle = asyncio.Event()
        self._line = line
        self._v5 = line.v5
        self._listener = listener
        self._id_format = epoch.encode() + b"-%d"
        self._suspect = suspect
        self._alone = self._answered = False
        self._waiting: deque[Publish] = deque()
        self._subscribing: dict[int, str] = {}
        self._mid = 0

    def subscribe(self, filters: list[str], stale: list[str]) -> None:
        """One filter a packet, since some brokers take only a few."""
        if stale:
            self.wire.send(packets.unsubscribe(self._next_mid(), stale, self._v5))
        for topic in filters:
            mid = self._next_mid()
            self._subscribing[mid] = topic
            self.wire.send(packets.subscribe(mid, topic, self._v5))

    def publish(self, message: Publish) -> None:
        """Send a message after those before it."""
        self._waiting.append(message)
        self._idle.clear()
        self._send_waiting()

    async def say_goodbye(self, last: Publish) -> None:
        """Send a last message in place of those still waiting, then disconnect."""
        self._waiting.clear()
        self.publish(last)
        self.wire.set_reading(True)
        self.wire.closed.add_done_callback(lambda _: self._idle.set())
        await self._idle.wait()
        self.wire.send(packets.GOODBYE)
        self.wire.flush()

    def _next_mid(self) -> int:
        while True:
            self._mid = mid = self._mid % 65_535 + 1
            if mid not in self.in_flight and mid not in self._subscribing:
                return mid

    def _send_waiting(self) -> None:
        waiting, in_flight = self._waiting, self.in_flight
        while waiting and len(in_flight) < self._line.window:
            message = waiting[0]
            if in_flight and (self._alone or message.id == self._suspect):
                return
            waiting.popleft()
            self._alone = message.id == self._suspect
            mid = self._next_mid()
            if self._v5 and message.id != OWN:
                properties = packets.message_id(self._id_format % message.id)
            else:
                properties = bytes(self._v5)
            packet = packets.publish(
                mid, message.topic, message.payload, message.retain, properties
            )
            if len(packet) > self._line.max_packet:
                self._end(message, f"it takes no more than {self._line.max_packet:,} bytes")
                self._listener.burst()
            else:
                in_flight[mid] = message
                self.wire.send(packet)
        if not in_flight:
            self._idle.set()

    def _end(self, message: Publish, refusal: str | None = None) -> None:
        if refusal is not None:
            log.error("the broker refused a message", topic=message.topic, cause=refusal)
        if message.id != OWN:
            self._listener.delivered(message.id if refusal is None else Refused(message.id))

    def _on_burst(self) -> None:
        self._send_waiting()
        if self._answered:  # Nothing of ours follows a PUBACK, to carry TCP's acknowledgement.
            self._answered = False
            self.wire.confirm()
        self._listener.burst()

    def _on_packet(self, header: int, body: bytes, whole: bool) -> None:
        kind = header >> 4
        if kind == packets.PUBLISH:
            mid, topic, payload = packets.read_publish(header, body, self._v5)
            if topic == self._line.status_topic and self._v5 and mid and whole:
                self._date_will(mid, packets.read_lifetime(body))
            self._listener.message((header, mid, topic, payload if whole else None))
        elif kind == packets.PUBACK:
            self._answered = True
            if message := self.in_flight.pop(body[0] << 8 | body[1], None):
                refused = len(body) > 2 and body[2] >= packets.FAILED
                self._end(message, packets.reason(body[2]) if refused else None)
        elif kind == packets.SUBACK:
            self._on_subscribed(self._subscribing.pop(int.from_bytes(body[:2]), ""), body[-1])
        elif kind == packets.DISCONNECT:
            code = body[0] if body else 0
            advice = "; another client has the same client_id" if code == _TAKEN_OVER else ""
            self.wire.close(packets.reason(code) + advice)

    def _date_will(self, mid: int, seconds_left: int | None) -> None:
        if seconds_left is not None and seconds_left <= WILL_LASTS:
            self.will_ages[mid] = (WILL_LASTS - seconds_left) * 1000

    def _on_subscribed(self, topic: str, code: int) -> None:
        if code >= packets.FAILED:
            cause = packets.reason(code) if self._v5 else "check its access rules"
            log.error("the broker refused a subscription", topic=topic, cause=cause)
        elif code == 0:
            log.warning("the broker grants only QoS 0, so messages can be lost", topic=topic)
        if not self._subscribing:
            self._listener.subscribed()

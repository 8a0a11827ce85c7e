"""Publishing on one connection: in order, within the broker's limits, and with a known outcome.

Many messages are on their way at once, so a broker may throttle ON and take the OFF behind it.
To send only ON again would leave the device on. Outcomes are therefore reported in order. When a
message is throttled or never answered, it is ``Postponed`` and the rest are forgotten, even those
that the broker took on the same topic. The outbox still has them all, and offers them again.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Final

import structlog

from volition.brokers import packets
from volition.brokers.connect import Connection
from volition.brokers.refusals import OWN, Refusals, Request
from volition.brokers.watchdog import Watchdog
from volition.brokers.wire import Wire
from volition.runtime.effects import Publish
from volition.runtime.inputs import Postponed, Refused

OWN_PAUSE: Final = 0.5
"""Seconds before a throttled message of the link's own is sent again."""

log = structlog.get_logger()


class Sender:
    """Publishes on one connection. ``report`` gets each outcome, as ``Delivered`` holds it."""

    def __init__(
        self,
        connection: Connection,
        wire: Wire,
        watchdog: Watchdog,
        epoch: str,
        refusals: Refusals,
        report: Callable[[int], None],
        wake: Callable[[], None],
    ) -> None:
        self.in_flight: dict[int, Publish] = {}
        """By packet id, the messages that were sent and are not yet reported."""
        self.idle = asyncio.Event()
        self._connection = connection
        self._wire = wire
        self._watchdog = watchdog
        self._id_format = epoch.encode() + b"-%d%b"
        self._refusals = refusals
        self._report = report
        self._wake = wake
        self._waiting: deque[Publish] = deque()
        self._answers: dict[int, int] = {}
        """By packet id, the reason codes that wait for an older message's."""
        self._own_again: list[Publish] = []
        self._alone = self._throttled = False
        self._mid = 0

    @property
    def unanswered(self) -> Request | None:
        """The oldest message that the broker has not answered."""
        silent = (m for mid, m in self.in_flight.items() if mid not in self._answers)
        return next((Request(message.topic, message.id) for message in silent), None)

    def next_mid(self) -> int:
        """A packet id. Subscriptions take theirs long before the count comes round."""
        while True:
            self._mid = mid = self._mid % 65_535 + 1
            if mid not in self.in_flight:
                return mid

    def publish(self, message: Publish) -> None:
        """Send a message after those before it."""
        refusals, sent = self._refusals, len(self.in_flight)
        if message.id != OWN or Request(message.topic, OWN) not in refusals.withheld:
            is_held = self._waiting or self._throttled or self._alone or refusals.suspect
            if not is_held and 0 < sent < self._connection.window and sent + 1 <= refusals.window:
                self._send(message)  # As ``send_waiting`` would, for the rest of a batch.
                return
            self._waiting.append(message)
            self.idle.clear()
        self.send_waiting()

    def clear(self) -> None:
        """Forget the messages that have not been sent."""
        self._waiting.clear()
        self._own_again.clear()

    def send_waiting(self) -> None:
        """Send as many as the broker has room for."""
        waiting, in_flight, suspect = self._waiting, self.in_flight, self._refusals.suspect
        window = 0 if self._throttled else min(self._connection.window, int(self._refusals.window))
        while waiting and len(in_flight) < window:
            message = waiting[0]
            alone = suspect is not None and suspect == Request(message.topic, message.id)
            if in_flight and (self._alone or alone):
                return
            self._alone = alone
            self._send(waiting.popleft())
        if not (in_flight or self._own_again):
            self.idle.set()

    def _send(self, message: Publish) -> None:
        connection, mid = self._connection, self.next_mid()
        if connection.v5 and message.id != OWN:
            properties = packets.message_id(self._id_format % (message.id, message.run.encode()))
        else:
            properties = bytes(connection.v5)
        retain = message.retain and connection.retains
        packet = packets.publish(
            mid * connection.qos, message.topic, message.payload, retain, properties
        )
        if len(packet) > connection.max_packet:
            self._end(message, f"it takes no more than {connection.max_packet:,} bytes")
            self._wake()
            return
        self.in_flight[mid] = message
        self._wire.send(packet)
        if connection.qos:
            self._watchdog.start()
        else:  # The broker reads in order, so its answer to a ping stands for a PUBACK.
            self._wire.ping(partial(self.answer, mid, 0))

    def answer(self, mid: int, code: int) -> None:
        """Take in a PUBACK's reason code."""
        in_flight, answers = self.in_flight, self._answers
        if (message := in_flight.get(mid)) is None:
            return
        if code < packets.FAILED:
            self._refusals.note_accepted(message)
            if not answers and message.id != OWN and mid == next(iter(in_flight)):
                del in_flight[mid]  # The usual case: it is the oldest, so no other is concerned.
                self._report(message.id)
                return
        elif self._may_pass(message, code):
            self._throttled, code = True, packets.QUOTA_EXCEEDED
        answers[mid] = code
        while answers and answers.get(mid := next(iter(in_flight))) not in _NOT_TAKEN:
            self._end(in_flight.pop(mid), _refusal(answers.pop(mid)))
        if self._throttled and len(answers) == len(in_flight):
            self._postpone()

    def _may_pass(self, message: Publish, code: int) -> bool:
        """Whether a refusal is worth another try. One with no stated reason gets a few."""
        if code in packets.UNEXPLAINED:
            # Only the first of a round is counted, or the others would keep resetting its count.
            request = Request(message.topic, message.id)
            if not self._throttled and self._refusals.count_failure(request, clear=False):
                return False
        elif code not in packets.PASSING:
            return False
        if not self._throttled:
            event = "the broker did not take a message, which will be sent again"
            log.warning(event, topic=message.topic, cause=packets.reason(code))
        return True

    def _postpone(self) -> None:
        missed = self.report_answered()
        own = [message for message in missed if message.id == OWN]
        self._refusals.window, self._throttled = 1, False
        if first := next((message for message in missed if message.id != OWN), None):
            self._waiting = deque(message for message in self._waiting if message.id == OWN)
            self._report(Postponed(first.id))
        if own:
            self._own_again += own
            asyncio.get_running_loop().call_later(OWN_PAUSE, self._send_own_again)

    def _send_own_again(self) -> None:
        # They go before any that is waiting, so that "online" never follows "offline".
        self._waiting.extendleft(reversed(self._own_again))
        self._own_again.clear()
        self.send_waiting()

    def report_answered(self) -> list[Publish]:
        """Report all that need not be sent again, and give the rest. None is then in flight."""
        missed: list[Publish] = []
        topics: set[str] = set()
        for mid, message in self.in_flight.items():
            code = self._answers.get(mid)
            if code in _NOT_TAKEN or (message.topic in topics and not _refusal(code)):
                missed.append(message)
                topics.add(message.topic)
            else:
                self._end(message, _refusal(code))
        self.in_flight.clear()
        self._answers.clear()
        return missed

    def _end(self, message: Publish, refusal: str | None) -> None:
        if refusal is not None:
            log.error("the broker refused a message", topic=message.topic, cause=refusal)
        if message.id != OWN:
            self._report(message.id if refusal is None else Refused(message.id))


_NOT_TAKEN: Final = (None, packets.QUOTA_EXCEEDED)


def _refusal(code: int | None) -> str | None:
    return packets.reason(code) if code and code >= packets.FAILED else None

"""The transport to an MQTT broker, kept up for as long as the agent runs.

MQTT at QoS 1 promises each message at least once. Four things make of that an agent which misses
no message and counts none twice, wherever it is killed:

1. The session lasts. The broker keeps the agent's subscriptions and queues its messages while it
   is away. So ``online`` is published only once the session is in the stored state: a start from
   a state without it would ask for a new session, and lose the queue.
2. A message is acknowledged only after its commit. Until then it is the broker's to send again.
3. A kill between the commit and the acknowledgement brings a message back. Its receipt is in the
   same commit, so the repeat is known and skipped (``receipts.py``, ``redelivery.py``).
4. MQTT does not say where a backlog ends, and the agent must not act on half of one. So the link
   publishes a marker to itself, which queues behind the backlog, and gives ``CaughtUp`` when it
   returns. Where access rules withhold the marker, ``inbox.py`` falls back on silence.

The link keeps nothing to send. The core's outbox does, and offers its messages again after each
connection, when it has checked that they are neither expired nor forbidden by now.

When the agent falls behind, the link stops reading its socket, and the broker holds the rest. The
exception is an agent that waits for the broker's answers, which come on that same socket. The link
then reads on, and if it runs out of room it reconnects to be sent the surplus again.

Many brokers refuse a request by hanging up, and repeating it would loop for ever. So each lost
connection is held against the request that was open, until one is given up (``refusals.py``).
"""

import asyncio
import random
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from time import monotonic
from typing import Final

import structlog

from volition.brokers import packets
from volition.brokers.connect import ConnectError, Connection, Connector
from volition.brokers.device_topics import Rounds, is_wild, levels_of, overlapping
from volition.brokers.inbox import FULL, Inbox
from volition.brokers.limit_warnings import LimitWarnings
from volition.brokers.receipts import Receipts
from volition.brokers.refusals import OWN, Refusals, Request
from volition.brokers.session import Listener, Message, Session
from volition.brokers.settings import BrokerSettings
from volition.brokers.watchdog import UNANSWERED
from volition.brokers.wire import SILENT
from volition.percepts.reader import PerceptReader
from volition.percepts.topics import Levels, disjoint
from volition.runtime.effects import Publish
from volition.runtime.inputs import Input, Postponed, Refused
from volition.runtime.ports import Changes
from volition.transport import BrokerTransport, Confirm, Delivery, DeviceReader

# All in seconds.
FIRST_PAUSE: Final = 0.1
LONGEST_PAUSE: Final = 3.0
GOODBYE: Final = 1.0
SECOND_CHANCE: Final = 30.0
"""After this long, topics that the broker refused are tried again. A try can cost the connection
twice for each, so the next wait is four times as long."""

_RESUBSCRIBING: Final = "reconnecting, to use more topics"

log = structlog.get_logger()


class MqttLink(BrokerTransport):
    """A lasting session at QoS 1, whose messages are acknowledged once they are committed."""

    def __init__(
        self,
        settings: BrokerSettings,
        name: str,
        reader: PerceptReader,
        receipts: Mapping[str, str],
        on_online: Callable[[], None] = lambda: None,
    ) -> None:
        """``receipts`` are the stored rows of that table. ``on_online`` is called each time that
        the broker is known to keep the agent's messages."""
        self._log = log.bind(broker=str(settings.url))
        self._status = f"volition/{name}/status"
        self._marker = f"volition/{name}/sync"
        self._connector = Connector(
            settings, settings.client_id or f"volition-{name}", self._status
        )
        self._max_payload = reader.max_payload
        self._embedded = settings.embedded
        self._limit_warnings = LimitWarnings(self._log)
        self._receipts = Receipts(receipts, self._limit_warnings.renumbers)
        self._wake: Callable[[], None] = lambda: None
        self._inbox = Inbox(
            reader,
            self._receipts,
            self._marker,
            self._status,
            settings.catch_up,
            lambda: self._wake(),
        )
        self._session: Session | None = None
        self._up: bool | None = None
        self._online_due = False
        self._committed: Session | None = None
        self._taking = True
        self._turned_away = False
        self._refusals = Refusals()
        self._second_chance = SECOND_CHANCE
        self.on_online = on_online
        self._filters: list[str] = []
        self._state_topics: set[str] = set()
        """Those of the filters that only discovered devices need, and that go in rounds."""
        self._rounds: Rounds | None = None
        self._inbox.subscribe_more = self._next_round
        self.follow(reader)

    def discover(self, devices: DeviceReader | None) -> None:
        """Read for these devices too, or for none, and fetch their discovery messages afresh."""
        self._inbox.devices = devices
        if self._session:
            self._session.bulky = self._discovery_filters
        self.follow(self._reader, [levels_of(each) for each in self._discovery_filters])

    @property
    def _discovery_filters(self) -> list[str]:
        return self._inbox.devices.discovery_filters if self._inbox.devices else []

    def follow(self, reader: PerceptReader, again: Sequence[Levels] = ()) -> None:
        """Change the subscriptions on the open connection, which loses no message at QoS 0."""
        self._reader, devices = reader, self._inbox.devices
        own = [*reader.filters, *map(levels_of, (self._marker, self._status))]
        own += map(levels_of, self._discovery_filters)
        states = devices.state_filters() if devices else []
        old, self._filters = set(self._filters), disjoint([*own, *states])
        self._state_topics = {"/".join(levels) for levels in set(states).difference(own)}
        renewed = overlapping(self._filters, again)
        wanted = [topic for topic in self._filters if topic not in old or topic in renewed]
        stale = sorted(old.difference(self._filters))
        if (session := self._session) is None or not (wanted or stale):
            return
        if not (session.is_ready and self._rounds):
            session.wire.close(_RESUBSCRIBING)
            return
        session.heard_all = session.heard_all or (self._settled and not self._inbox.in_backlog)
        # The stale filters stay on record, so that the next connection drops them for certain.
        self._receipts.subscribed(list(dict.fromkeys([*self._filters, *self._receipts.filters])))
        self._rounds.discard(stale)
        session.resubscribe(self._put_off_state_topics(self._rounds, wanted), stale)
        if devices and not self._rounds.running:
            self._rounds.await_marker()

    def _put_off_state_topics(self, rounds: Rounds, filters: list[str]) -> list[str]:
        """Returns the other filters. A wildcard may replace others, so it cannot wait."""
        later = {each for each in self._state_topics.intersection(filters) if not is_wild(each)}
        rounds.add(each for each in filters if each in later)
        return [each for each in filters if each not in later]

    @property
    def _settled(self) -> bool:
        return self._inbox.devices is None or bool(self._rounds and self._rounds.settled)

    def _next_round(self) -> bool:
        """Subscribe to more of the devices' topics. Returns whether there were any."""
        devices, rounds = self._inbox.devices, self._rounds
        if rounds is None or not (self._session and self._session.is_ready):
            return False
        if devices and devices.busy:  # The discovery messages that wait will name more.
            rounds.suspend()
            return True
        if devices and devices.changed:
            again, queries = devices.take_changes()
            self.follow(self._reader, again)
            rounds.add((), queries)
        more = rounds.advance()
        self._announce()
        return more

    def _resume_rounds(self) -> None:
        devices, rounds = self._inbox.devices, self._rounds
        if rounds is None or (devices and devices.busy):
            return
        if rounds.suspended:
            rounds.send_marker()
        elif devices and devices.changed and not rounds.running:
            self._next_round()

    def _on_silent_round(self) -> None:
        if self._inbox.empty:
            self._next_round()
        elif self._rounds:
            self._rounds.await_marker()

    async def run(self, wake: Callable[[], None], confirm: Confirm | None = None) -> None:
        """Stay connected until cancelled, then say ``offline`` and disconnect.

        Connecting takes the session from whoever has it, so each try first awaits ``confirm``.
        """
        self._wake = wake
        pause, reported = FIRST_PAUSE, None
        while True:
            if confirm:
                await confirm()
            try:
                connection = await self._connector.connect(self._receipts.fresh)
            except ConnectError as error:
                if error.event != reported:
                    self._log.error(error.event, cause=str(error), next="trying until it works")
                reported = error.event
                self._inbox.give_up_backlog()
            else:
                reported, began = None, monotonic()
                withheld = len(self._refusals.withheld)
                await self._serve(connection)
                lasted = monotonic() - began
                if lasted > LONGEST_PAUSE or len(self._refusals.withheld) > withheld:
                    pause = FIRST_PAUSE
            self._set_connected(False)
            # Jitter keeps a fleet from storming a broker that has just come back.
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)

    def take(self, messages: bool) -> Input | None:
        """The next input. With ``messages`` false, only one that is not a message."""
        self._taking = messages
        item = self._inbox.take(messages)
        if item is None:
            if self._inbox.devices:
                self._resume_rounds()
            self._apply_backpressure()
        return item

    def waiting(self) -> int:
        """How many messages are here. The broker sends only so many that are unacknowledged."""
        return self._inbox.waiting

    def queued(self) -> int:
        """With repeats, and the link's own messages."""
        return self._inbox.length

    def receipts(self) -> Changes:
        """The rows that record the messages taken since the last call."""
        self._inbox.drop_confirmed()
        return self._receipts.changes()

    def acknowledge(self) -> None:
        """Tell the broker that every message taken so far is committed."""
        self._inbox.acknowledge()
        self._committed = self._inbox.session
        self._resume_rounds()
        self._announce()
        self._apply_backpressure()

    def halt(self, now: Callable[[], float]) -> None:
        """The loop takes no messages until ``resume``. Note by this clock when they arrive."""
        self._inbox.halt(now)

    def resume(self) -> None:
        """After a stall: give a ``CaughtUp`` once all that the broker has held is taken."""
        self._inbox.resume()
        if session := self._session:
            session.marker = secrets.token_hex(8)
            if self._up:
                session.sender.publish(Publish(OWN, self._marker, session.marker))

    def publish(self, message: Publish) -> None:
        """Send a message, in order. Does nothing until the loop has heard that the link is up."""
        session = self._session
        if session is not None and session is self._inbox.session and not self._inbox.postponed:
            session.sender.publish(message)
            if not session.wire.reading:
                self._apply_backpressure()

    async def _serve(self, connection: Connection) -> None:
        receipts = self._receipts
        listener = Listener(
            self._on_subscribed,
            self._limit_warnings.only_qos_0,
            self._on_message,
            self._inbox.add_outcome,
            self._on_burst,
        )
        session = Session(connection, listener, self._max_payload, receipts.epoch, self._refusals)
        self._session, self._online_due, self._turned_away = session, False, False
        self.offers = Delivery(connection.qos, connection.retains)
        session_was = "resumed" if connection.resumed else "new"
        self._log.info("connected", mqtt="5" if connection.v5 else "3.1.1", session=session_was)
        self._limit_warnings.check(connection, had_session=not (receipts.fresh or self._embedded))
        self._inbox.connect(connection.resumed)
        current = set(self._filters)
        stale = [topic for topic in receipts.filters if topic not in current]
        receipts.subscribed(self._filters + stale)
        self._rounds = rounds = Rounds(session, self._marker, self._on_silent_round)
        session.bulky = self._discovery_filters
        session.subscribe(self._put_off_state_topics(rounds, self._filters), stale)
        timer = None
        if self._refusals.withheld:
            timer = asyncio.get_running_loop().call_later(self._second_chance, self._retry_withheld)
        try:
            cause = await asyncio.shield(session.wire.closed)
        except asyncio.CancelledError:
            await self._leave(session)
            raise
        finally:
            if timer:
                timer.cancel()
            rounds.stop()
            self._session = self._rounds = None
            session.wire.close("the agent has stopped")
        self._log.warning("lost the broker", cause=cause)
        if cause not in (SILENT, _RESUBSCRIBING) and not self._turned_away:
            self._blame(session, cause)
        session.sender.report_answered()

    def _retry_withheld(self) -> None:
        self._second_chance *= 4
        self._refusals.retry_withheld()
        if self._session is not None:
            self._session.wire.close(_RESUBSCRIBING)

    async def _leave(self, session: Session) -> None:
        # From here on nothing is kept or acknowledged: the broker holds it for the next start.
        self._session = None
        # If the broker is too slow, it sees the socket close and publishes the will instead.
        with suppress(TimeoutError):
            async with asyncio.timeout(GOODBYE):
                await session.say_goodbye(Publish(OWN, self._status, "offline", retain=True))

    def _blame(self, session: Session, cause: str) -> None:
        """Hold a lost connection against the request that may have ended it."""
        refusals, disconnect_code = self._refusals, session.disconnect_code
        request = session.just_refused or session.unanswered
        if request is None:
            refusals.set_suspect(None)
        elif cause == UNANSWERED and request.id not in (None, OWN):
            event = "the broker did not answer a message, which will be sent again"
            log.warning(event, topic=request.topic)
            refusals.window = 1
            self._inbox.add_outcome(Postponed(request.id or 0))
        elif disconnect_code in packets.PASSING:
            refusals.window = 1
        elif request.id is None and not (session.just_refused or session.wire.pongs):
            refusals.set_suspect(request)  # It may be hanging up on everything.
        else:
            clear = cause == UNANSWERED or disconnect_code not in (None, 0, *packets.UNEXPLAINED)
            if refusals.count_failure(request, clear):
                self._give_up(request, cause if clear else "it keeps hanging up on it")

    def _give_up(self, request: Request, cause: str) -> None:
        self._refusals.set_suspect(None)
        if request.id is None or request.id == OWN:
            self._refusals.withheld.add(request)
            self._limit_warnings.topic_refused(
                request.topic, request.topic == self._marker, request.id is None
            )
        else:
            cause += "; check its size limit and access rules"
            log.error("the broker refused a message", topic=request.topic, cause=cause)
            self._inbox.add_outcome(Refused(request.id))

    def _set_connected(self, up: bool) -> None:
        if up != self._up:
            self._up = up
            self._inbox.add_change(self._session if up else None)

    def _on_subscribed(self) -> None:
        if self._session is not None:
            self._receipts.subscribed(self._filters)
            self._set_connected(True)
            # The broker puts this behind all that it holds for us, so its return ends the backlog.
            self._session.sender.publish(Publish(OWN, self._marker, self._session.marker))
            if self._inbox.devices and self._rounds:
                self._rounds.await_marker()
            self._online_due = True
            self._announce()

    def _announce(self) -> None:
        # Only once the session is in the stored state will the next start resume it.
        due = self._online_due and self._settled
        if due and self._session is not None and self._session is self._committed:
            self._online_due = False
            if card := self.card:
                self._session.sender.publish(Publish(OWN, card.topic, card.payload, retain=True))
            self._session.sender.publish(Publish(OWN, self._status, "online", retain=True))
            self.on_online()

    def _on_message(self, message: Message) -> None:
        session = self._session
        if session is None:
            return
        if not self._up:  # A resumed session's backlog can come before the new subscriptions.
            self._set_connected(True)
        _, mid, topic, _ = message
        if mid:
            # After one is turned away all are, so that the broker sends them again in order.
            self._turned_away = self._turned_away or not self._inbox.add_message(session, message)
        elif not self._inbox.add_message(session, message):
            cause = "the agent is too far behind, and a broker does not hold messages at QoS 0"
            log.warning("message dropped", topic=topic, cause=cause)

    def _on_burst(self) -> None:
        self._apply_backpressure()
        if not self._inbox.empty:
            self._wake()

    def _apply_backpressure(self) -> None:
        """Read the socket only while there is room, so that the broker holds the backlog."""
        session = self._session
        if session is None:
            return
        # A full outbox stops the loop taking messages, and only reading on can empty it.
        in_flight = session.sender.in_flight
        stuck = not self._taking and (bool(in_flight) or not self._up)
        session.wire.set_reading(self._inbox.size < FULL or stuck or self._inbox.awaits_broker)
        if self._turned_away and self._inbox.size == 0 and not in_flight:
            session.wire.flush()
            session.wire.close("reconnecting, to be sent the messages for which there was no room")

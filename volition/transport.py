"""What carries messages to and from an agent: a broker link, a web server, a device's API.

A transport never calls into the agent. It queues what arrives and calls ``wake``, and the loop in
``agent/loop.py`` pulls from it. Each batch then goes through these calls, in this order:

1. ``take``, until it gives None or the batch is long enough.
2. ``receipts``, whose rows are committed together with what the messages changed.
3. ``acknowledge``, once that commit is durable. Only now may the sender be told.
4. ``publish``, for each message that the batch has decided to send.

Nothing is taken between steps 2 and 3, so ``acknowledge`` covers exactly what was taken before it.
All calls are made on the agent's event loop, and none but ``open`` and ``run`` may wait.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from volition.runtime.effects import Publish
from volition.runtime.inputs import Input
from volition.runtime.ports import Changes

if TYPE_CHECKING:
    from volition.percepts.device_settings import DevicesSettings
    from volition.percepts.reader import PerceptReader

Confirm: TypeAlias = Callable[[], Awaitable[None]]
"""Returns once this process is known still to own the agent, which in a fleet it may not."""


class Fault(NamedTuple):
    """Something that keeps a transport from hearing its messages."""

    problem: str
    """Its name in ``/health``, from ``console/health.py``."""
    cause: str


class Transport(Protocol):
    """Subclass it for the defaults. One that only listens needs just ``run`` and ``take``."""

    has_backlog: bool = False
    """Whether its peer keeps messages for an agent that is away, so that they may be old.

    The core dates whatever it takes before ``CaughtUp`` from when the agent last listened. So a
    transport with a backlog must answer ``resume`` with a ``CaughtUp``, and one without is asked
    for no messages until the others have caught up.
    """

    async def open(self, stack: AsyncExitStack) -> None:
        """Acquire what the agent must not start without, such as a port, or raise ``OSError``.
        ``stack`` releases it after the last commit."""
        return

    async def run(self, wake: Callable[[], None], confirm: Confirm | None = None) -> None:
        """Work until cancelled, calling ``wake`` when there is something to take.

        Returning or raising stops the agent, so a lost connection is retried in here. Await
        ``confirm`` before a step that would take a session away from another process.
        """

    def take(self, messages: bool) -> Input | None:
        """The next input. ``messages`` is false while the agent is paused, saturated or stopping:
        then give only reports, such as ``Delivered``, and let messages wait."""

    def receipts(self) -> Changes:
        """Rows that record the messages taken since the last call, to know a repeat by."""
        return {}

    def acknowledge(self) -> None:
        """Every message taken so far is committed."""
        return

    def halt(self, now: Callable[[], float]) -> None:
        """The loop takes no messages until ``resume``. Note by this clock when they arrive."""
        return

    def resume(self) -> None:
        """After a stall: give a ``CaughtUp`` once all that the peer has held is taken."""
        return

    def waiting(self) -> int:
        """How many messages have arrived and are yet to be taken."""
        return 0

    def queued(self) -> int:
        """As ``waiting``, but quick and rough. Give 0 to have each batch committed promptly."""
        return 0

    def faults(self) -> list[Fault]:
        """What is wrong with it now."""
        return []

    def carries(self, topic: str) -> bool:
        """Whether the agent's messages on a topic go here, rather than to its broker."""
        return False

    def publish(self, message: Publish) -> None:
        """Send a message, in order, and later give a ``Delivered`` with its id."""
        raise NotImplementedError


class Delivery(NamedTuple):
    """A way of publishing."""

    qos: int
    retain: bool


class DeviceReader(Protocol):
    """Reads the broker's messages for devices that announce their own topics."""

    discovery_filters: list[str]
    """Where they announce themselves. The broker may retain thousands of messages there."""

    @property
    def changed(self) -> bool:
        """Whether the state filters have changed, or ``take_changes`` has anything to give."""

    @property
    def busy(self) -> bool:
        """Whether it has put off discovery messages, to let others pass."""

    def read_waiting(self) -> Input | None:
        """The news in the next of those. Call it whenever no other message waits."""

    def state_filters(self) -> list[tuple[str, ...]]:
        """Every topic that a known device reports on."""

    def take_changes(self) -> tuple[list[tuple[str, ...]], list[tuple[str, str]]]:
        """The filters whose retained messages are wanted again, and the topic and payload of each
        message that asks a device for its state."""

    def read(
        self, topic: str, data: bytes | None, retained: bool, none_missed: bool, heard: Input | None
    ) -> Input | None:
        """What a message says of devices, together with what the percepts have ``heard`` in it."""

    def configure(self, settings: "DevicesSettings") -> Input | None:
        """Take up edited settings, and give the news that follows from them."""


class BrokerTransport(Transport, Protocol):
    """The transport to an agent's broker, which is also where it meets other agents.

    An agent has at most one. It carries each message that no other transport does, and it alone
    gives ``ConnectionChanged``, which is what ``bdi::connected`` and the outbox follow.
    """

    has_backlog: bool = True
    card: Publish | None = None
    """The agent's directory entry, which is published on each connection."""
    offers: Delivery | None = None
    """The best way of publishing that the broker takes, once it has been met."""

    def discover(self, devices: DeviceReader | None) -> None:
        """Read for these devices too, or for none, and fetch their discovery messages afresh."""

    def follow(self, reader: "PerceptReader", again: Sequence[tuple[str, ...]] = ()) -> None:
        """Subscribe to the reader's filters, as they are now. The broker sends what it retains for
        each new one, and for ``again``."""

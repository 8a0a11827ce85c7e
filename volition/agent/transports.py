"""An agent's transports, as the one source of messages that its loop sees."""

from collections import deque
from collections.abc import Callable, Sequence

from volition.runtime.inputs import CaughtUp, ConnectionChanged, Input
from volition.runtime.ports import Changes
from volition.transport import Fault, Transport


class Transports:
    """Takes from each in turn, so that a flood on one does not starve another."""

    def __init__(self, transports: Sequence[Transport]) -> None:
        self._turns = deque(transports)
        self.with_backlog = [transport for transport in transports if transport.has_backlog]
        self._behind: set[Transport] = set()
        """Those that owe a ``CaughtUp`` for a stall. The core is given only the last."""
        self._connecting: set[Transport] = set()
        """Those that owe one for a new connection, unless they lose it first."""

    def __bool__(self) -> bool:
        return bool(self._turns)

    def take(self, messages: bool, catching_up: bool) -> Input | None:
        """The next input. With ``messages`` false, only one that is not a message.

        While the core is catching up it dates each message as part of a backlog, and would take a
        new one for old. So the messages of a transport that has no backlog wait until then.
        """
        for transport in self._turns:
            item = transport.take(messages and (transport.has_backlog or not catching_up))
            if item is None:
                continue
            self._turns.rotate(-1)
            if type(item) is ConnectionChanged:
                (self._connecting.add if item.up else self._connecting.discard)(transport)
            elif type(item) is CaughtUp:
                self._behind.discard(transport)
                self._connecting.discard(transport)
                if self._behind or self._connecting:
                    return self.take(messages, catching_up)
            return item
        return None

    def add_receipts(self, changes: Changes) -> None:
        """Add each transport's record of what was taken to the batch that is to be committed."""
        for transport in self._turns:
            for table, rows in transport.receipts().items():
                changes.setdefault(table, {}).update(rows)

    def acknowledge(self) -> None:
        """The batch is committed. Each transport answers for the messages that it gave."""
        for transport in self._turns:
            transport.acknowledge()

    def waiting(self) -> int:
        """How many messages are yet to be taken. A peer may hold more."""
        return sum(transport.waiting() for transport in self._turns)

    def queued(self) -> int:
        """As ``waiting``, but quick and rough."""
        return sum(transport.queued() for transport in self._turns)

    def faults(self) -> list[Fault]:
        """What is wrong with them now."""
        return sorted(fault for transport in self._turns for fault in transport.faults())

    def halt(self, now: Callable[[], float]) -> None:
        """A stall begins."""
        for transport in self.with_backlog:
            transport.halt(now)

    def resume(self) -> None:
        """A stall has ended, so a ``CaughtUp`` is due once every backlog is in."""
        self._behind.update(self.with_backlog)
        for transport in self.with_backlog:
            transport.resume()

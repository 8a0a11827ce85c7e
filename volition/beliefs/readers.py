"""Which nodes of the proof trees depend on what."""

from collections.abc import Callable, Hashable, Sequence
from typing import Final

from volition.beliefs.base import Belief, Mask, Table, key_of
from volition.beliefs.proof_nodes import Node

MAX_READS: Final = 50_000
"""A node that makes more lookups than this depends on their whole tables instead."""


class Readers(dict[Hashable, dict[Node, None]]):
    """The nodes for each *read*: a lookup, as its table, mask and key, or else a signal."""

    def __init__(self, on_unread: Callable[[Hashable], None]) -> None:
        self._on_unread = on_unread
        """Told of each signal that has lost its last reader."""
        self._lookups: dict[tuple[Table, Mask], int] = {}
        """How many keys are read by each mask of each table."""

    def of(self, table: Table, belief: Belief) -> list[Node]:
        """The nodes whose lookups a belief may match. One that reads a table hears of its rules."""
        nodes = [] if belief.is_ground_fact else list(self.get(table, ()))
        for mask in table.watched:
            if (key := key_of(belief, mask) if mask else ()) is not None:
                if others := self.get((table, mask, key)):
                    nodes += others
                continue
            # A rule with a variable in one of these positions may match any key.
            for read, others in self.items():
                if isinstance(read, tuple) and read[:2] == (table, mask):
                    nodes += others
        return nodes

    def subscribe(self, node: Node, reads: Sequence[Hashable]) -> None:
        """Replace what a node depends on."""
        old = node.reads
        new = dict.fromkeys(reads if len(reads) <= MAX_READS else map(_whole_table, reads))
        node.reads = tuple(new)
        if node.reads != old:
            for read in new:
                self.add(read, node)
            for read in old:
                if read not in new:
                    self.remove(read, node)

    def add(self, read: Hashable, node: Node) -> None:
        """Note one of a node's ``reads``."""
        if (readers := self.get(read)) is not None:
            readers[node] = None
            return
        self[read] = {node: None}
        if type(read) is tuple and type(table := read[0]) is Table:
            # A table reports its changes for only as long as some condition reads it.
            self._lookups[read[:2]] = self._lookups.get(read[:2], 0) + 1
            table.watched[read[1]] = None

    def remove(self, read: Hashable, node: Node) -> None:
        """Forget one of a node's ``reads``."""
        readers = self[read]
        del readers[node]
        if readers:
            return
        del self[read]
        if not (type(read) is tuple and type(table := read[0]) is Table):
            self._on_unread(read)
        elif left := self._lookups.pop(kind := read[:2]) - 1:
            self._lookups[kind] = left
        else:
            del table.watched[read[1]]


def _whole_table(read: Hashable) -> Hashable:
    return (read[0], (), ()) if type(read) is tuple and type(read[0]) is Table else read

"""The cost of handling large terms, counted where the work is done.

One step of a query can sort a list, compare two deep terms or print a map, so steps alone do not
bound its time. The few loops that pass over a term's parts therefore ``charge`` for them, and every
built-in that is made of those loops pays for what it really does. The query that is running takes
the charge, and may answer by failing or by pausing; with no query, it is only added up.

A unit is the time to pass one cell of a list, about 40 ns. Counting, and not timing, keeps a
program's results the same on every machine.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Final, Protocol, TypeVar

T = TypeVar("T")

STEP: Final = 100
"""One step of a query."""
BUILD: Final = 15
"""Making, hashing or ordering one part of a term."""
PRINT: Final = 30
"""Printing or converting one part."""
CHARACTERS: Final = 64
"""This many characters are searched for one unit."""
COPIED: Final = 512
"""And this many copied or compared."""
SMALL: Final = 32
"""Up to this many parts cost nothing extra, so that usual terms are not slowed by the counting."""
BATCH: Final = 4096
"""Parts between two charges of a long loop."""


class Payer(Protocol):
    """The query that is running."""

    def pay(self, work: int) -> None:
        """Take a charge. This may raise a ``Failure``, or return only after a pause."""

    def note_new(self, collection: object) -> None:
        """The query has made a map, set or queue."""

    def note_change(self, collection: object) -> None:
        """The query is about to change a map, set or queue in place."""


class Meter:
    """All the work charged in this process. A difference tells whether a slice has been long."""

    __slots__ = ("total", "unpaid")

    def __init__(self) -> None:
        self.total = 0.0  # The interpreter compares floats faster than large integers.
        self.unpaid = 0
        """Charged with no payer. A compiled search pays it at each turn of its loops."""


METER: Final = Meter()
PAYER: Final[ContextVar[Payer | None]] = ContextVar("payer", default=None)


def charge(work: int) -> None:
    """Count some work, which has just been done or is about to be."""
    METER.total += work
    if (payer := PAYER.get()) is not None:
        payer.pay(work)
    else:
        METER.unpaid += work


@contextmanager
def free_of_charge() -> Iterator[None]:
    """For work that is not the query's own, and in which it must not be paused."""
    outer, before = PAYER.set(None), (METER.total, METER.unpaid)
    try:
        yield
    finally:
        PAYER.reset(outer)
        METER.total, METER.unpaid = before


def charge_text(text: str, each: int = CHARACTERS) -> None:
    """Count one pass over a string, at ``each`` characters for a unit."""
    if len(text) > SMALL * each:
        charge(len(text) // each)


def charged(items: Sequence[T], each: int) -> Iterable[T]:
    """The items, for a loop that does ``each`` units of work on every one."""
    return _in_batches(items, each) if len(items) > SMALL else items


def _in_batches(items: Sequence[T], each: int) -> Iterator[T]:
    for start in range(0, len(items), BATCH):
        batch = items[start : start + BATCH]
        charge(each * len(batch))
        yield from batch

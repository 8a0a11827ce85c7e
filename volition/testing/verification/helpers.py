"""The processes that search on further cores, and send what they find."""

import multiprocessing
import signal
import time
from collections.abc import Callable, Iterator
from queue import Empty
from typing import Any, Final, NamedTuple, Self

from volition.testing.verification.search import Found

START_AFTER: Final = 1.0
"""Seconds. A process takes about as long to start, so a shorter search does without."""


class News(NamedTuple):
    """What a helper has done since its last news."""

    found: list[Found]
    transitions: int
    ran: set[tuple[str, int]]
    """The plans that have run."""
    runs: tuple[Any, ...] = ()
    """For a project, each ``Run``."""


class Helpers:
    """Each calls ``work(*args, its number from 1)``. None outlives the ``with``."""

    def __init__(self, work: Callable[..., Iterator[News]], args: tuple[Any, ...], count: int):
        context = multiprocessing.get_context("spawn")
        self._start_at = time.monotonic() + START_AFTER
        self._news: Any = context.Queue() if count > 0 else None
        self._waiting = [
            context.Process(target=_send, args=(work, (*args, n), self._news), daemon=True)
            for n in range(1, count + 1)
        ]
        self._running: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for process in self._running:
            process.kill()
            process.join()

    def start_when_due(self) -> None:
        """Start them, if the search has gone on for long enough."""
        while self._waiting and time.monotonic() > self._start_at:
            process = self._waiting.pop()
            process.start()
            self._running.append(process)

    def news(self) -> Iterator[News]:
        """All that has come."""
        while self._running:
            try:
                yield self._news.get_nowait()
            except Empty:
                return


def _send(work: Callable[..., Iterator[News]], args: tuple[Any, ...], queue: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The first process ends this one.
    parent, sent = multiprocessing.parent_process(), set[object]()
    for news in work(*args):
        if not (parent and parent.is_alive()):
            queue.cancel_join_thread()
            return
        found = {each.fault: each for each in reversed(news.found) if each.fault not in sent}
        queue.put(news._replace(found=list(found.values()), ran=set(news.ran)))
        sent.update(found)

"""The other agents of a fleet, as those of one shard deal with them."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial

from volition.store.postgres import register
from volition.store.postgres.session import PAUSE, Session, patiently


class Peers:
    """The fleet's agents on one broker. Being started by one command, they trust each other."""

    def __init__(self, names: Iterable[str], session: Session) -> None:
        self.names = dict.fromkeys(names, False)
        self._session = session
        self._listening: set[str] = set()
        self._waiting: dict[str, list[Callable[[], None]]] = {}
        self._looking: asyncio.Task[None] | None = None

    def once_listening(self, name: str, send: Callable[[], None]) -> None:
        """Send in order, but not before the agent's first subscription: a broker would drop it."""
        if name in self._listening:
            send()
            return
        self._waiting.setdefault(name, []).append(send)
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look())

    async def _look(self) -> None:
        while self._waiting:
            asked = list(self._waiting)
            found = await patiently(partial(register.listening, self._session, asked))
            self._listening.update(found)
            for name in found:
                for send in self._waiting.pop(name):
                    send()
            if len(found) < len(asked):
                await asyncio.sleep(PAUSE / 5)

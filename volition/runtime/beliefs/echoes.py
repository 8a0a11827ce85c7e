"""Notices an agent that hears its own messages, and answers each with another."""

from typing import Final

from volition.runtime.context import Context
from volition.runtime.events import Cause

LOOP_LENGTH: Final = 100
LOOP_WINDOW: Final = 1000
"""Milliseconds within which a message on a topic that we published to is taken for our own."""
MAX_TOPICS: Final = 10_000


class Echoes:
    """Carries the count in ``Cause.echoes`` from a message that is sent to one that is heard."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._recent: dict[str, tuple[float, int]] = {}

    def note_sent(self, topic: str, cause: Cause) -> None:
        """A plan has published to a topic."""
        if len(self._recent) > MAX_TOPICS:
            self._recent.clear()
        self._recent[topic] = (self._context.now, cause.echoes + 1)

    def cause(self, topic: str) -> Cause:
        """The cause for what a message sets off. Warns of a loop."""
        echoes = self._count(topic) if topic in self._recent else 0
        return Cause(f"a message on {topic}", echoes)

    def _count(self, topic: str) -> int:
        sent, echoes = self._recent.pop(topic)
        if self._context.now - sent > LOOP_WINDOW:
            return 0
        if echoes % LOOP_LENGTH == 0:
            event = "the agent keeps answering its own messages in a loop"
            self._context.log("warning", event, topic=topic)
        return echoes

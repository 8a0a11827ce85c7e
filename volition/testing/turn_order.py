"""Turns in another order than the usual one, as if each agent had a thread of its own."""

from collections.abc import Sequence
from random import Random
from typing import Final, TypeVar

from volition.testing.virtual_host import VirtualHost

H = TypeVar("H", bound=VirtualHost)
_SPEEDS: Final = (1, 1, 0.5, 0.1)


class TurnOrder:
    """Each agent has a speed. Shuffling alone would never let one get far ahead of another."""

    def __init__(self, seed: int) -> None:
        self._draw = Random(f"turns {seed}")
        self._speeds: dict[str, float] = {}

    def pick(self, ready: Sequence[H]) -> list[H]:
        """Those that have a turn in this round, in order. The fastest always does."""
        draw, speeds = self._draw, self._speeds
        for host in ready:
            if host.name not in speeds:
                speeds[host.name] = draw.choice(_SPEEDS)
        fastest = max((speeds[host.name] for host in ready), default=1)
        chosen = [host for host in ready if draw.random() * fastest < speeds[host.name]]
        draw.shuffle(chosen)
        return chosen

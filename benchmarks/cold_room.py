"""The cold room's readings, for ``rooms.py``.

It uses only what the first release has, so that it can run there too. As a script, it prints the
cost of one run for each number of episodes that it reads.
"""

import random
import sys
import time
from pathlib import Path

from tests.harness import Agent, percept
from volition.runtime.inputs import Perceived, Reading

PLANS = (Path(__file__).parent / "agents/rooms/plans/main.asl").read_text()
PERCEPTS = {
    "temp": percept("temp(Room, T)", stale_after="30m"),
    "door": percept("door(Room, State)"),
}
EPISODE = [("temp", 4.5), ("temp", 5), ("door", "open"), ("temp", 7), ("temp", 9)]
EPISODE += [("door", "closed"), ("temp", 8.5), ("temp", 7), ("temp", 5.5), ("temp", 4)]
"""A room warms with its door open, is cooled once that closes, and recovers."""
AT_ONCE = 50
"""Rooms that go through their episodes side by side."""

Step = tuple[int, str, object]


def opening(rooms: int) -> list[Step]:
    """Every room is heard, and every tenth is too warm."""
    doors = [(room, "door", "closed") for room in range(rooms)]
    return doors + [(room, "temp", 4 if room % 10 else 9) for room in range(rooms)]


def group(rooms: int) -> list[Step]:
    """The episodes of some cold rooms. Each switches a compressor on and off."""
    chosen = random.sample([room for room in range(rooms) if room % 10], AT_ONCE)
    return [(room, *step) for step in EPISODE for room in chosen]


def reading(room: int, kind: str, value: object) -> Perceived:
    name = f"room{room}"
    return Perceived(kind, (Reading(PERCEPTS[kind], (name,), (name, value)),))


def site(rooms: int, more_plans: str = "") -> Agent:
    agent = Agent(PLANS + more_plans, actions=["compressor/3"], percepts=PERCEPTS.values())
    for step in opening(rooms):
        agent.feed(reading(*step))
    assert len(agent.intentions) == rooms // 10
    return agent


def cost(agent: Agent, rooms: int, episodes: int) -> float:
    """Microseconds of processor time for a reading."""
    groups = max(1, episodes // AT_ONCE)
    readings = [reading(*step) for _ in range(groups) for step in group(rooms)]
    sent, began = len(agent.published), time.process_time()
    for each in readings:
        agent.feed(each)
    seconds = time.process_time() - began
    assert len(agent.published) - sent == 2 * AT_ONCE * groups
    return seconds / len(readings) * 1e6


if __name__ == "__main__":
    random.seed(1)
    small = site(100)
    for line in sys.stdin:
        print(cost(small, 100, int(line)), flush=True)

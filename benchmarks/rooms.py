"""What a reading costs with 10,000 rooms under the cold-room rules, and with 100.

The cycle runs on the virtual clock, and makes the rows of a commit for each reading. Every room
has a temperature and a door, which the desire reads through a rule and a negation, and every
tenth is being cooled. The same readings go to both sizes, scattered over the rooms: temperatures
that cross the thresholds, and doors that open and close. The cost is CPU time, the best of
``--runs``. Time stands still meanwhile, so that only readings are measured.
"""

import argparse
import random
import time

from benchmarks.peers import print_table
from tests.harness import Agent, percept
from volition.runtime.inputs import Perceived, Reading

PLANS = """
    warm(Room) :- temp(Room, T) & T > 8.

    bdi::goal(cool(Room))[settle("15m")].
    bdi::wanted(cool(Room))   :- warm(Room) & not door(Room, "open").
    bdi::achieved(cool(Room)) :- temp(Room, T) & T <= 6.
    bdi::forbidden(compressor(Room, _, "ON")) :- not door(Room, "closed").

    @[finally(compressor(Room, "main", "OFF"))]
    +!cool(Room) <- compressor(Room, "main", "ON").

    @[finally(compressor(Room, "backup", "OFF"))]
    +!cool(Room) <- compressor(Room, "backup", "ON").
"""
TEMP = percept("temp(Room, T)", stale_after="30m")
DOOR = percept("door(Room, State)")
EPISODE = [(TEMP, 4.5), (TEMP, 5), (DOOR, "open"), (TEMP, 7), (TEMP, 9), (DOOR, "closed")]
EPISODE += [(TEMP, 8.5), (TEMP, 7), (TEMP, 5.5), (TEMP, 4)]
"""A room warms with its door open, is cooled once that closes, and recovers."""


def reading(room: int, kind: object, value: object) -> Perceived:
    name = f"room{room}"
    return Perceived(kind.topic, (Reading(kind, (name,), (name, value)),))


def site(rooms: int) -> Agent:
    agent = Agent(PLANS, actions=["compressor/3"], percepts=[TEMP, DOOR])
    for room in range(rooms):
        agent.feed(reading(room, DOOR, "closed"))
        agent.feed(reading(room, TEMP, 4 if room % 10 else 9))
    assert len(agent.intentions) == rooms // 10
    return agent


def cost(agent: Agent, rooms: int, episodes: int) -> float:
    """Microseconds a reading, with 50 rooms at a time going through their episodes."""
    cold = [room for room in range(rooms) if room % 10]
    groups = [random.sample(cold, 50) for _ in range(episodes // 50)]
    readings = [reading(room, *step) for group in groups for step in EPISODE for room in group]
    sent, began = len(agent.published), time.process_time()
    for each in readings:
        agent.feed(each)
    seconds = time.process_time() - began
    assert len(agent.published) - sent == 2 * 50 * len(groups)
    return seconds / len(readings) * 1e6


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=10_000)
    parser.add_argument("--episodes", type=int, default=2000, help="of 10 readings, in a run")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args(argv)
    random.seed(1)
    costs = []
    for rooms in (100, options.rooms):
        agent = site(rooms)
        costs.append(min(cost(agent, rooms, options.episodes) for _ in range(options.runs)))
    row = ("CPU µs a reading", *map(round, costs), f"{costs[1] / costs[0]:.2f}", "at most 1.5")
    print_table(("", "100 rooms", f"{options.rooms:,} rooms", "ratio", "target"), [row])

"""The three commitments in a world that changes at several speeds, on the virtual clock.

Holes open at random on a grid of 20 by 20, and close again. At speed 1 a hole opens every 10 to
30 s and lasts 60 to 180 s; speed 2 halves those times. A robot takes one step a second, wants to
reach the nearest hole, and must plan for a while before each trip. Only the goal's ``commit``
differs between the columns, and each meets the same holes. A figure is the share of the holes
that the robot reached while they were open.
"""

import argparse
import random
from dataclasses import dataclass
from itertools import count

from benchmarks.peers import print_table
from tests.harness import Agent, percept

COMMITMENTS = ("blind", "single_minded", "open_minded")
SPEEDS = (1, 2, 4, 8)
PLANNING_SECONDS = (0, 4)
SIDE = 20
PLANS = """
    bdi::goal(fill(Hole))[commit({commitment})].
    bdi::wanted(fill(Hole))     :- nearest(Hole) & not busy_with_another(Hole).
    bdi::achieved(fill(Hole))   :- reached(Hole).
    bdi::impossible(fill(Hole)) :- not hole(Hole, open).

    busy_with_another(Hole) :- heading(Other) & Other \\== Hole.

    @[finally({{ -heading(Hole) }})]
    +!fill(Hole) <-
        +heading(Hole);
        .wait({planning});
        while (true) {{ towards(Hole); .wait(1000) }}.
    -!fill(_).
"""


@dataclass(frozen=True)
class Hole:
    x: int
    y: int
    opens: float
    closes: float


def make_holes(number: int, speed: float) -> list[Hole]:
    chance, now, holes = random.Random(1), 0.0, []
    for _ in range(number):
        now += chance.uniform(10, 30) / speed
        place = chance.randrange(SIDE), chance.randrange(SIDE)
        holes.append(Hole(*place, now, now + chance.uniform(60, 180) / speed))
    return holes


class World:
    """The grid, which tells the robot of each change."""

    def __init__(self, holes: list[Hole], robot: Agent) -> None:
        self._holes, self._robot = holes, robot
        self._x = self._y = SIDE // 2
        self._open: set[int] = set()
        self._opened = self._filled = 0
        self._nearest: int | None = None

    def score(self) -> float:
        """Run until the last hole has closed."""
        for now in count():
            if news := [*self._move(), *self._open_and_close(now), *self._find_nearest()]:
                self._robot.perceive(*news)
            if self._opened == len(self._holes) and not self._open:
                break
            self._robot.advance(1000)
        return self._filled / len(self._holes)

    def _distance(self, id: int) -> int:
        return abs(self._holes[id].x - self._x) + abs(self._holes[id].y - self._y)

    def _move(self) -> list[str]:
        if not self._robot.published:
            return []
        id = int(self._robot.published[-1].removeprefix("towards(").removesuffix(")"))
        self._robot.published.clear()
        hole = self._holes[id]
        if hole.x != self._x:
            self._x += 1 if hole.x > self._x else -1
        elif hole.y != self._y:
            self._y += 1 if hole.y > self._y else -1
        if self._distance(id):
            return []
        self._filled += id in self._open
        self._open.discard(id)
        return [f"reached({id})", f"hole({id}, _)"]

    def _open_and_close(self, now: int) -> list[str]:
        closed = {id for id in self._open if self._holes[id].closes <= now}
        self._open -= closed
        news = [f"hole({id}, _)" for id in sorted(closed)]
        while self._opened < len(self._holes) and self._holes[self._opened].opens <= now:
            self._open.add(self._opened)
            news.append(f"hole({self._opened}, open)")
            self._opened += 1
        return news

    def _find_nearest(self) -> list[str]:
        before = self._nearest
        self._nearest = min(sorted(self._open), key=self._distance, default=None)
        if self._nearest == before:
            return []
        return [f"nearest({'_' if self._nearest is None else self._nearest})"]


def score(commitment: str, planning: int, holes: list[Hole]) -> float:
    # The extra half second puts the robot's steps between those of the world.
    plans = PLANS.format(commitment=commitment, planning=1000 * planning + 500)
    percepts = [percept("hole(Hole, State)"), percept("nearest(Hole)"), percept("reached(Hole)")]
    return World(holes, Agent(plans, actions=["towards/1"], percepts=percepts)).score()


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--holes", type=int, default=500)
    number = parser.parse_args(argv).holes
    worlds = {speed: make_holes(number, speed) for speed in SPEEDS}
    rows = (
        (f"{planning} s", speed, *(f"{score(c, planning, holes):.0%}" for c in COMMITMENTS))
        for planning in PLANNING_SECONDS
        for speed, holes in worlds.items()
    )
    print_table(("planning", "speed", *COMMITMENTS), rows)

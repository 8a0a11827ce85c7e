"""A robot on a grid. Start the agent, then: python simulator.py [PORT]"""

import asyncio
import cmath
import json
import sys
from contextlib import suppress
from math import degrees, radians

import aiomqtt

GRID = """\
################################
#                              #
#       ##           #         #
#  R    ##           #         #
#       ##    ###    #      T  #
#             ###              #
#             ###        ##    #
#                        ##    #
################################"""
TICK = 0.1


class World:
    """Places and headings are complex numbers: the column, plus the row times 1j."""

    def __init__(self, grid: str = GRID) -> None:
        rows = enumerate(grid.splitlines())
        self.cells = {complex(x, y): mark for y, row in rows for x, mark in enumerate(row)}
        places = {mark: place for place, mark in self.cells.items()}
        self.robot, self.target, self.heading = places["R"], places["T"], 1 + 0j
        self.bumps = 0

    def senses(self) -> dict[str, float]:
        distance, bearing = cmath.polar((self.target - self.robot) / self.heading)
        ranges = {"left": self._range(-45), "ahead": self._range(0), "right": self._range(45)}
        return {"bearing": round(degrees(bearing)), "distance": round(distance, 1), **ranges}

    def drive(self, turn: float, step: float) -> None:
        self.heading *= cmath.rect(1, radians(turn))
        if self._is_wall(place := self.robot + step * self.heading):
            self.bumps += 1
        else:
            self.robot = place
            self.cells[_cell(place)] = self.cells[_cell(place)].replace(" ", ".")

    def _range(self, angle: float) -> float:
        ray = self.heading * cmath.rect(1, radians(angle))
        return next((n / 10 for n in range(30) if self._is_wall(self.robot + ray * n / 10)), 3)

    def _is_wall(self, place: complex) -> bool:
        return self.cells.get(_cell(place), "#") == "#"

    def __str__(self) -> str:
        cells = self.cells | {_cell(self.robot): "@"}
        return "".join(mark if place.real else f"\n{mark}" for place, mark in cells.items())


def _cell(place: complex) -> complex:
    return complex(round(place.real), round(place.imag))


async def main(port: int = 1883) -> None:
    world = World()
    async with aiomqtt.Client("127.0.0.1", port) as client:
        await client.subscribe("robot/drive")
        while world.senses()["distance"] >= 1:
            await client.publish("robot/senses", json.dumps(world.senses()))
            with suppress(TimeoutError):
                command = await asyncio.wait_for(anext(client.messages), 1)
                world.drive(**json.loads(command.payload))
            if sys.stdout.isatty():
                print(f"\033[H\033[J{world}")
            await asyncio.sleep(TICK)
    print("" if sys.stdout.isatty() else world, f"\nArrived, with {world.bumps} bumps.")


if __name__ == "__main__":
    try:
        asyncio.run(main(*map(int, sys.argv[1:])))
    except aiomqtt.MqttError as error:
        sys.exit(f"{error}. Is the agent running?")

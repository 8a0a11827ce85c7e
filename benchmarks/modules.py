"""What a message costs with 200 modules and with 5, when one of them reads it.

Every module has a plan for the same percept, and answers its own room's readings with an action.
In one house they are uses of a library, told apart by a parameter, and in the other separate files.
The cost is CPU time from a message's bytes to its encoded rows and its effects. The broker and the
disk are left out, since they would add the same to both sides and flatter the ratio.
"""

import argparse
import time
from pathlib import Path

from benchmarks import rig
from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio
from volition.agent.definition import Definition
from volition.mind import Mind
from volition.runtime.effects import Publish
from volition.runtime.inputs import CaughtUp, ConnectionChanged, Delivered

SETTINGS = """
[broker]
url = "mqtt://127.0.0.1:1883"

[[percepts]]
topic = "temp/{Room}"
belief = "temp(Room, T)"
fields.T = { type = "number" }

[[actions]]
name = "heat(Room, T)"
topic = "heat/{Room}"
payload = "{T}"
"""


def uses_of_a_library(size: int) -> dict[str, str]:
    use = '[[modules]]\nuse = "heating"\nname = "r{0}"\nwith.room = "r{0}"\n'
    return {
        "agent.toml": SETTINGS + "".join(map(use.format, range(size))),
        "modules/heating.asl": "+temp(Room, T) : parameter(room, Room) <- heat(Room, T).",
        "modules/heating.toml": 'parameters.room = { type = "text", doc = "The room." }',
    }


def separate_files(size: int) -> dict[str, str]:
    plans = {f"modules/r{n}.asl": f'+temp("r{n}", T) <- heat("r{n}", T).' for n in range(size)}
    return {"agent.toml": SETTINGS, **plans}


class House:
    """An agent's core, driven as the daemon's loop drives it."""

    def __init__(self, folder: Path, files: dict[str, str], size: int) -> None:
        (folder / "modules").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        definition = Definition(folder)
        self._reader, self._size, self._sent = definition.config.reader, size, 0
        self._core = Mind(definition.read_plans(), definition.world, now=0, wall=0, seed=1)
        self._core.feed(ConnectionChanged(True))
        self._core.feed(CaughtUp())

    def cost(self, count: int) -> float:
        """CPU microseconds for each of this many messages, spread over the rooms."""
        core, answered, before = self._core, 0, time.process_time()
        for number in range(self._sent, self._sent + count):
            core.feed(self._reader.read(f"temp/r{number % self._size}", b"%d" % number))
            core.take_changes()
            for effect in core.take_effects():
                if isinstance(effect, Publish):
                    core.feed(Delivered((effect.id,)))
                    answered += 1
        self._sent += count
        assert answered == count
        return (time.process_time() - before) / count * 1e6


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=int, default=200)
    parser.add_argument("--count", type=int, default=2000, help="messages in a run")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args(argv)
    sizes, rows = (5, options.modules), []
    for files in (uses_of_a_library, separate_files):
        with rig.scratch() as folder:
            houses = [House(folder / f"house{n}", files(s), s) for n, s in enumerate(sizes)]
            runs = [[house.cost(options.count) for house in houses] for _ in range(options.runs)]
        few, many = zip(*runs, strict=True)
        name = files.__name__.replace("_", " ")
        costs = usual(few, ".0f"), usual(many, ".0f")
        rows.append((name, *costs, usual_ratio(many, few), "at most 1.5"))
    print_table(("CPU µs a message", *(f"{n} modules" for n in sizes), "ratio", "target"), rows)

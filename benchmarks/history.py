"""What the history costs the echo, and how fast a week of it can be read.

The echo is that of ``echo.py``, at a window of 100, with the history on and off by turns. Its cost
is the daemon's processor time for each message.

The week is a house of 100 sensors that sends ``--messages`` JSON payloads like Zigbee2MQTT's at
even intervals, one in ten of which switches a light on and later off. It is recorded on a virtual
clock, with a commit for each message, and then read by the real commands. Their figures are
processor time, start-up included. ``why --at`` is asked about the end of a segment, its worst case.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import rig
from benchmarks.load import Load
from benchmarks.peers import print_table
from benchmarks.spread import usual
from tests.history import house
from volition.runtime.ports import RECORDING, TABLES
from volition.store import file
from volition.store.memories import MEMORY_TABLES

PLANS = """
    +motion(Room) : temp(Room, T) & T < 25 <- light(Room, "on"); .wait(60000); light(Room, "off").
"""
WEEK = 7 * 86_400
ALL_TABLES = (*TABLES, RECORDING, *MEMORY_TABLES)


def echo_cost(folder: Path, enabled: bool, count: int) -> float:
    """Microseconds of processor time for a message."""
    agent = rig.copy_agent("echo", folder)
    with (agent / "agent.toml").open("a") as config:
        config.write(f"\n[history]\nenabled = {json.dumps(enabled)}\n")
    with rig.mosquitto(folder) as broker, rig.volition(agent, broker) as daemon:
        daemon.wait_until_ready()
        with Load(broker.port) as load:
            load.run(count // 4)
            before = daemon.cpu_seconds
            load.run(count, window=100)
            return (daemon.cpu_seconds - before) / count * 1e6


def record_week(folder: Path, messages: int) -> house.House:
    """Leave the state of a week that has just ended in a folder."""
    config = house.CONFIG.replace('"number"', '"number", path = "temperature"')
    home = house.House(folder, PLANS, config=config, start=(time.time() - WEEK - 60) * 1000)
    dice = random.Random(1)
    for number in range(messages):
        room = f"room{dice.randrange(100)}"
        payload = {
            "battery": dice.randrange(90, 100),
            "humidity": round(dice.uniform(40, 60), 2),
            "linkquality": dice.randrange(255),
            "temperature": round(dice.uniform(17, 26), 2),
            "voltage": dice.randrange(2900, 3100),
        }
        home.send(f"{'temp' if number % 10 else 'motion'}/{room}", json.dumps(payload))
        home.advance(WEEK / messages)
        home.deliver()
    (folder / ".volition").mkdir()
    with file.drafted({t: home.rows.get(t, {}) for t in ALL_TABLES}, folder) as draft:
        draft.rename(folder / ".volition" / "state.db")
    return home


def seconds(*args: object) -> float:
    """The processor time of a command, which must succeed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "volition", *map(str, args)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--count", type=int, default=20_000, help="of the echo; 0 skips it")
    parser.add_argument("--messages", type=int, default=200_000, help="in the week; 0 skips it")
    options = parser.parse_args(argv)
    rows = []

    def add(name: str, figures: list[float], target: str = "") -> None:
        rows.append((name, usual(figures), target))

    with rig.scratch() as folder:
        if options.count:
            pairs = [
                [echo_cost(folder, enabled, options.count) for enabled in (True, False)]
                for _ in range(options.runs)
            ]
            add("echo, µs a message with history", [on for on, _ in pairs])
            add("the same, against without", [on / off for on, off in pairs], "at most 1.10")
        if options.messages:
            agent = folder / "house"
            segments = record_week(agent, options.messages).history.tape.segments
            at = datetime.fromtimestamp(segments[-1].wall / 1000 - 5, UTC).isoformat()
            add("the week's state file, MB", [(agent / ".volition/state.db").stat().st_size / 1e6])
            commands = {
                ("replay, s", "under 60"): ("replay", agent),
                ("why --at, s", "under 2"): ("why", agent, 'motion("room1")', "--at", at),
                ("log of the last hour, s", ""): ("log", agent, "--since", "1h"),
            }
            for (name, target), command in commands.items():
                add(name, [seconds(*command) for _ in range(options.runs)], target)
    print_table(("", "measured", "target"), rows)

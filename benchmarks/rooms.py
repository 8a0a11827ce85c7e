"""What a reading costs under the cold room's rules: with many rooms, and beside an earlier commit.

The cycle runs on the virtual clock, and makes the rows of a commit for each reading. Every room
has a temperature and a door, which the desire reads through a rule and a negation, and every
tenth is being cooled. The same readings go to each size, scattered over the rooms: temperatures
that cross the thresholds, and doors that open and close. The cost is processor time. Time stands
still meanwhile, so that only readings are measured.

The aggregates' rows add one desire each to those rules. With ``--beside``, a commit is unpacked
into ``.cache`` and takes turns with this checkout, on the same plans and readings. With
``--daemon`` too, so do the two real daemons, through Mosquitto and with their default settings.
"""

import argparse
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from queue import SimpleQueue

import paho.mqtt.client as mqtt

from benchmarks import cold_room, rig
from benchmarks.cold_room import AT_ONCE, Step, cost, site
from benchmarks.peers import CACHE, print_table
from benchmarks.spread import usual, usual_ratio

HERE = CACHE.parent
AGGREGATES = {
    "`.count` of a rule": ".count(warm(_)) > .count(temp(_, _)) * 0.9",
    "`.count` for each of two groups": """.member(State, ["open", "closed"])
        & .count(door(Room, State) & temp(Room, T) & T > 3) > 1000000""",
    "`.findall` and `math.average`": """.findall(T * 1.01, temp(_, T), Ts)
        & .length(Ts) > 0 & math.average(Ts) > 20""",
    "`.count` that each room tests": "temp(Room, _) & .count(warm(_)) > 1000000",
    "`.max`": ".max(T, temp(_, T), Most) & Most > 20",
}
Run = Callable[[int], float]
"""From a number of episodes, to the microseconds that each of their readings took."""


def in_turns(first: Run, second: Run, episodes: int, runs: int) -> tuple[list[float], list[float]]:
    """The costs of each. Short turns keep a change in the machine's speed from favouring one."""
    turn = min(episodes, 4 * AT_ONCE)
    turns = episodes // turn
    first(AT_ONCE), second(AT_ONCE)
    rounds = [[(first(turn), second(turn)) for _ in range(turns)] for _ in range(runs)]
    ones, others = ([sum(pair[at] for pair in run) / turns for run in rounds] for at in (0, 1))
    return ones, others


def scaling(name: str, rooms: int, condition: str, options: argparse.Namespace) -> tuple[str, ...]:
    """A row that compares many rooms with 100."""
    desire = condition and f"bdi::wanted(call_for_help) :- {condition}."
    runs = (partial(cost, site(size, desire), size) for size in (100, rooms))
    few, many = in_turns(*runs, options.episodes, options.runs)
    costs = (usual(few, ".0f"), usual(many, ".0f"))
    return name, f"{rooms:,}", *costs, usual_ratio(many, few), "at most 1.5"


def unpacked(commit: str) -> Path:
    """The files of a commit of this repository."""
    git = partial(subprocess.check_output, cwd=HERE)
    folder = CACHE / f"commit-{git(['git', 'rev-parse', commit], text=True).strip()}"
    if not (ready := folder / ".ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-xC", folder], input=git(["git", "archive", commit]), check=True)
        ready.touch()
    return folder


@contextmanager
def cycle(checkout: Path) -> Iterator[Run]:
    """The cycle of a checkout, in a process of its own."""
    command = [sys.executable, "-P", cold_room.__file__]
    variables, pipe = os.environ | {"PYTHONPATH": str(checkout)}, subprocess.PIPE
    with subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, text=True) as worker:

        def run(episodes: int) -> float:
            print(episodes, file=worker.stdin, flush=True)
            return float(worker.stdout.readline())

        yield run


@contextmanager
def daemon(checkout: Path) -> Iterator[Run]:
    """The daemon of a checkout, with a broker of its own."""
    with ExitStack() as stack:
        folder = stack.enter_context(rig.scratch())
        broker = stack.enter_context(rig.mosquitto(folder))
        agent = rig.copy_agent("rooms", folder)
        command: list[object] = [sys.executable, "-P", "-m", "volition", "run", agent]
        variables = {"BROKER": broker.url, "PYTHONPATH": str(checkout)}
        process = stack.enter_context(rig.Process(command, agent / "log", "] ready ", **variables))
        process.wait_until_ready()

        commands: SimpleQueue[object] = SimpleQueue()
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.max_inflight_messages = 0
        client.on_message = lambda _client, _data, message: commands.put(message)
        client.connect("127.0.0.1", broker.port)
        client.subscribe("site/+/+/set", qos=1)
        client.loop_start()
        stack.callback(client.loop_stop)
        stack.callback(client.disconnect)

        def send(steps: list[Step], expected: int, retain: bool = False) -> int:
            for room, kind, value in steps:
                client.publish(f"site/room{room}/{kind}", str(value), qos=1, retain=retain)
            for _ in range(expected):
                commands.get(timeout=rig.PATIENCE)
            return len(steps)

        def run(episodes: int) -> float:
            before, groups = process.cpu_seconds, range(max(1, episodes // AT_ONCE))
            count = sum(send(cold_room.group(100), 2 * AT_ONCE) for _ in groups)
            return (process.cpu_seconds - before) / count * 1e6

        send(cold_room.opening(100), 10, retain=True)  # The daemon may not have subscribed yet.
        yield run


def beside(name: str, options: argparse.Namespace) -> tuple[str, ...]:
    """A row that compares this checkout with the other commit."""
    start = {"the cycle": cycle, "the daemon": daemon}[name]
    with start(unpacked(options.beside)) as other, start(HERE) as own:
        theirs, ours = in_turns(other, own, options.episodes, options.runs)
    return name, usual(theirs, ".0f"), usual(ours, ".0f"), usual_ratio(theirs, ours), "at least 2"


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=10_000)
    parser.add_argument("--devices", type=int, default=1000, help="rooms under an aggregate")
    parser.add_argument("--episodes", type=int, default=1000, help="of 10 readings, in a run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--beside", metavar="COMMIT", help="compare with this commit instead")
    parser.add_argument("--daemon", action="store_true", help="compare the real daemons too")
    options = parser.parse_args(argv)
    random.seed(1)
    if options.beside:
        names = ["the cycle", "the daemon"] if options.daemon else ["the cycle"]
        header = ("CPU µs a reading", options.beside, "this checkout", "times as fast", "target")
        print_table(header, (beside(name, options) for name in names))
        return
    cases = [("no aggregate", options.rooms, "")]
    cases += [(name, options.devices, condition) for name, condition in AGGREGATES.items()]
    header = ("CPU µs a reading", "rooms", "with 100", "with that many", "ratio", "target")
    print_table(header, (scaling(*case, options) for case in cases))

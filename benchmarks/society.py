"""Round trips between agents, and 100 agents in one process.

A round trip is one ``askOne`` and its answer, each waiting for the last. The peer is a pair of bare
MQTT clients that echo through the same broker at QoS 1, and that parse and store nothing.
"""

import argparse
import re
import sys
import time
from pathlib import Path

from benchmarks import rig
from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio
from tests.daemon import write_agent
from tests.mosquitto import Mosquitto

ASKER = """!go. +!go <-
    .send(oracle, askOne, v(_), _); Start = system.time;
    for (.range(_, 1, %d)) { .send(oracle, askOne, v(_), v(7)) };
    .print("took ", system.time - Start, " ms")."""
RELAY = """+token(0) : began(Start) <- .print("took ", system.time - Start, " ms").
+token(N) <- .send(%s, signal, token(N - 1))."""
STARTER = """!go. +!go <-
    .all_names(All); .send(All, askOne, true, _); +began(system.time); +token(%d)."""


def run(folder: Path, paths: list[Path]) -> tuple[float, float, float]:
    """Seconds until ready, seconds that the agents report, and the most megabytes."""
    command: list[object] = [sys.executable, "-m", "volition", "run", *paths]
    with rig.Process(command, folder / "log", "] ready ") as process:
        ready = process.wait_until_ready()
        process.wait_for(" ms\n")
        took = re.findall(r"took (\d+) ms", process.log.read_text())
        return ready, max(int(took[0]), 1) / 1000, process.peak_megabytes


def lone(folder: Path, name: str, source: str) -> Path:
    (path := folder / f"{name}.asl").write_text(source)
    return path


def bare_echo(broker: Mosquitto, count: int) -> float:
    with broker.client("ping") as echo, broker.client("pong") as asker:
        echo.paho.on_message = lambda client, _, message: client.publish("pong", message.payload, 1)
        began = time.perf_counter()
        for number in range(1, count + 1):
            asker.paho.publish("ping", "v(_)", 1)
            asker.wait_until(lambda number=number: len(asker.messages) == number)
        return time.perf_counter() - began


def round_trips(folder: Path, count: int) -> dict[str, float]:
    asker = ASKER % count
    files = [lone(folder, "oracle", "v(7)."), lone(folder, "asker", asker)]
    seconds = {"lone files, one process": run(folder, files)[1]}
    with rig.mosquitto(folder) as broker, broker.client("volition/+/status") as watcher:
        oracle = write_agent(
            folder / "oracle", "bdi::accepts(asker, _, _). v(7).", broker=broker.url
        )
        with rig.volition(oracle, broker):
            watcher.wait_for_status("oracle")
            stored = write_agent(folder / "asker", asker, broker=broker.url)
            seconds["folders, two processes, Mosquitto"] = run(folder, [stored])[1]
        seconds["bare MQTT clients"] = bare_echo(broker, count)
    return seconds


def ring(folder: Path, size: int, hops: int) -> tuple[float, float, float]:
    sources = [RELAY % f"a{(index + 1) % size}" for index in range(size)]
    sources[0] += STARTER % (hops - hops % size)
    return run(folder, [lone(folder, f"a{index}", text) for index, text in enumerate(sources)])


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="round trips")
    parser.add_argument("--agents", type=int, default=100)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args(argv)
    hops, trips, rings = 50 * options.agents, [], []
    for _ in range(options.runs):
        with rig.scratch() as folder:
            trips.append(round_trips(folder, options.count))
            rings.append(ring(folder, options.agents, hops))
    rates = {name: [options.count / seconds[name] for seconds in trips] for name in trips[0]}
    rows = (
        (name, usual(rate, ",.0f"), usual_ratio(rate, rates["bare MQTT clients"]))
        for name, rate in rates.items()
    )
    print_table(("between", "round trips a second", "of the bare clients'"), rows)
    ready, seconds, megabytes = zip(*rings, strict=True)
    print(
        f"\n{options.agents} lone agents in one process: ready in {usual(ready, '.1f')} s, "
        f"{usual(megabytes, '.0f')} MB, {usual((hops / each for each in seconds), ',.0f')} "
        "messages a second round a ring"
    )

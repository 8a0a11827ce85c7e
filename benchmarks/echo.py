"""The MQTT echo job, beside Node-RED.

Each side keeps the latest temperature of 100 devices and answers every message with its number,
at QoS 1 both ways through Mosquitto. Volition commits each message with ``synchronous=FULL`` and
keeps its trace and history; Node-RED holds everything in memory. The sides take turns, each time
in a new process that is first warmed up. Needs Linux and npm.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks import rig
from benchmarks.load import Load
from benchmarks.peers import CACHE, print_table
from benchmarks.spread import usual, usual_ratio
from tests.mosquitto import Mosquitto

NODE_RED = "4.1.18"
FIGURES = (
    ("messages/s, window 100", ",.0f", "at least 1.2"),
    ("messages/s, window 1,000", ",.0f", "at least 0.8"),
    ("CPU µs a message, window 100", ".0f", ""),
    ("p50 ms at 200/s", ".2f", "at most 0.46"),
    ("p99 ms at 200/s", ".2f", ""),
    ("peak memory, MB", ".0f", "at most 0.43"),
)


def volition(folder: Path, broker: Mosquitto) -> rig.Process:
    return rig.volition(rig.copy_agent("echo", folder), broker)


def node_red(folder: Path, broker: Mosquitto) -> rig.Process:
    program = CACHE / "node-red" / "node_modules" / "node-red" / "red.js"
    if not program.exists():
        if not shutil.which("npm"):
            raise SystemExit("Node-RED needs npm: sudo apt-get install npm")
        options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--silent"]
        install = ["npm", "install", "--prefix", CACHE / "node-red", f"node-red@{NODE_RED}"]
        subprocess.run([*install, *options], check=True)
    home = Path(tempfile.mkdtemp(dir=folder))
    shutil.copytree(Path(__file__).with_name("node-red"), home, dirs_exist_ok=True)
    command = ["node", program, "--no-telemetry", "--userDir", home]
    command += ["--settings", home / "settings.js", home / "echo.json"]
    return rig.Process(command, home / "log", "Connected to broker", BROKER_PORT=str(broker.port))


def measure(server: rig.Process, broker: Mosquitto, count: int) -> tuple[float, ...]:
    """The ``FIGURES`` of one process."""
    server.wait_until_ready()
    with Load(broker.port) as load:
        load.run(count // 4)
        before = server.cpu_seconds
        narrow = load.run(count, window=100)
        cost = (server.cpu_seconds - before) / count * 1e6
        paced = load.run(count // 40, rate=200)
        wide = load.run(count, window=1000)
    latencies = paced.milliseconds(0.5), paced.milliseconds(0.99)
    return narrow.rate, wide.rate, cost, *latencies, server.peak_megabytes


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--count", type=int, default=20_000, help="messages at each window")
    options = parser.parse_args(argv)
    runs: dict[object, list[tuple[float, ...]]] = {volition: [], node_red: []}
    for start in [volition, node_red] * options.runs:
        with (
            rig.scratch() as folder,
            rig.mosquitto(folder) as broker,
            start(folder, broker) as server,
        ):
            runs[start].append(measure(server, broker, options.count))
    sides = [zip(*side, strict=True) for side in runs.values()]
    rows = (
        (name, usual(ours, form), usual(theirs, form), usual_ratio(ours, theirs), target)
        for (name, form, target), ours, theirs in zip(FIGURES, *sides, strict=True)
    )
    print_table(("", "Volition", f"Node-RED {NODE_RED}", "ratio", "target"), rows)

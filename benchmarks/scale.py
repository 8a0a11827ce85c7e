"""What a message and a restart cost with many devices and waiting intentions, and with a tenth.

The real daemon does the echo job through Mosquitto. Every device has a belief with a timer, and
every tenth an intention that waits on it, for a condition or an event. Once all have been heard,
the cost is the daemon's CPU time for further messages, scattered over the devices. The daemon is
then killed, and a restart lasts from the command to ``ready``. Needs Linux.
"""

import argparse

from benchmarks import rig
from benchmarks.load import Load
from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio
from volition import store

FIGURES = (
    ("CPU µs a message", ".0f", "at most 1.5"),
    ("restart, s", ".2f", "at most 10"),
    ("peak memory, MB", ".0f", ""),
    ("state file, MB", ".1f", ""),
)


def measure(devices: int, count: int) -> tuple[float, ...]:
    """The ``FIGURES`` at one size."""
    with rig.scratch() as folder, rig.mosquitto(folder) as broker:
        agent = rig.copy_agent("scale", folder, devices // 10)
        with rig.volition(agent, broker) as daemon:
            daemon.wait_until_ready()
            with Load(broker.port, devices) as load:
                load.run(devices, window=1000)
                before = daemon.cpu_seconds
                load.run(count)
                cost = (daemon.cpu_seconds - before) / count * 1e6
            memory = daemon.peak_megabytes
        with rig.volition(agent, broker) as daemon:
            restart = daemon.wait_until_ready()
            daemon.stop()
        state = agent / ".volition" / "state.db"
        rows = store.read(state, ("readings", "intentions"))
        assert (len(rows["readings"]), len(rows["intentions"])) == (devices, devices // 10)
        return cost, restart, memory, state.stat().st_size / 2**20


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=100_000)
    parser.add_argument("--count", type=int, default=30_000, help="messages to measure")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args(argv)
    sizes = (options.devices // 10, options.devices)
    runs = [[measure(devices, options.count) for devices in sizes] for _ in range(options.runs)]
    figures = [zip(*size, strict=True) for size in zip(*runs, strict=True)]
    rows = (
        (name, usual(few, form), usual(many, form), usual_ratio(many, few), target)
        for (name, form, target), few, many in zip(FIGURES, *figures, strict=True)
    )
    titles = [f"{size:,} devices, {size // 10:,} intentions" for size in sizes]
    print_table(("", *titles, "ratio", "target"), rows)

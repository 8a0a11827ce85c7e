"""A reflex's latency in an idle agent, and among busy intentions and a hung tool.

The real daemon answers 100 messages a second through Mosquitto with a ``reactive`` plan. The time
runs from the publish to the answer, so it includes the commit. The busy intentions count for
ever, and their progress is committed too.
"""

import argparse
from operator import sub

from benchmarks import rig
from benchmarks.load import Load
from benchmarks.peers import print_table
from benchmarks.spread import usual

QUANTILES = {"p50": 0.5, "p99": 0.99, "worst": 1.0}


def measure(intentions: int, count: int, runs: int) -> list[list[float]]:
    """Milliseconds at each of the ``QUANTILES``, in each run."""
    with (
        rig.scratch() as folder,
        rig.mosquitto(folder) as broker,
        rig.volition(rig.copy_agent("reflex", folder, intentions), broker) as daemon,
    ):
        daemon.wait_for("loaded")
        with Load(broker.port) as load:
            load.run(100, rate=100)
            done = [load.run(count, rate=100) for _ in range(runs)]
    return [[run.milliseconds(q) for run in done] for q in QUANTILES.values()]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--intentions", type=int, default=10_000)
    parser.add_argument("--count", type=int, default=700, help="messages in a run")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args(argv)
    figures = [measure(n, options.count, options.runs) for n in (0, options.intentions)]
    rows = (
        (
            name,
            *(usual(each, ".1f") for each in (idle, busy, map(sub, busy, idle))),
            "at most 5" * (name == "p99"),
        )
        for name, idle, busy in zip(QUANTILES, *figures, strict=True)
    )
    loaded = f"{options.intentions:,} busy intentions and a hung tool"
    print_table(("ms", "idle", loaded, "difference", "target"), rows)

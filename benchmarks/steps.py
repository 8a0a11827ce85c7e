"""Durable tool steps a second, beside LangGraph and DBOS.

A run counts up by calling a trivial blocking function, and each result is stored before the next
call, in SQLite with WAL and ``synchronous=FULL``. Volition's tool has the default
``repeat="never"``. LangGraph's figure is the better of its two checkpointers. Each side is
warmed up and timed inside its own process.
"""

import argparse
import asyncio
import json
import os
import subprocess
import time
from pathlib import Path

from benchmarks import rig
from benchmarks.peers import print_table, python_with
from benchmarks.spread import usual, usual_ratio
from volition import Agent

TARGETS = {(1, 1000): 3, (100, 10): 15}
"""By the number of runs at once, and the steps in each."""
SHAPES = [(1, 10), *TARGETS]
"""The first is the warm-up."""
PEERS = {
    "langgraph": ("langgraph==1.3.6", "langgraph-checkpoint-sqlite"),
    "dbos": ("dbos==3.9.0",),
}
NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}


async def volition(folder: Path) -> list[float]:
    """Seconds for each of the ``SHAPES``."""
    seconds = []
    async with Agent(rig.copy_agent("steps", folder)) as agent:
        for runs, steps in SHAPES:
            began = time.perf_counter()
            outcomes = await asyncio.gather(
                *(agent.achieve("count", 0, steps) for _ in range(runs))
            )
            seconds.append(time.perf_counter() - began)
            assert all(outcomes), outcomes
    return seconds


def peer(name: str, folder: Path) -> list[float]:
    """Likewise."""
    script = Path(__file__).with_name(f"run_{name}.py")
    command = [python_with(name, *PEERS[name]), "-P", script, json.dumps(SHAPES)]
    output = subprocess.check_output(command, cwd=folder, env=os.environ | NO_TELEMETRY)
    return json.loads(output.splitlines()[-1])


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    rounds = []
    for _ in range(parser.parse_args(argv).runs):
        with rig.scratch() as folder:
            rounds.append([asyncio.run(volition(folder)), *(peer(name, folder) for name in PEERS)])
    rows = []
    for index, ((runs, steps), target) in enumerate(TARGETS.items(), 1):
        sides = zip(*rounds, strict=True)
        rates = [[runs * steps / seconds[index] for seconds in side] for side in sides]
        shown = [usual(side, ",.0f") for side in rates]
        ratio = usual_ratio(rates[0], map(max, *rates[1:]), ".1f")
        rows.append((f"{runs} of {steps:,}", *shown, ratio, f"at least {target}"))
    header = ("runs of steps", "Volition", "LangGraph", "DBOS", "ratio to the faster", "target")
    print_table(header, rows)

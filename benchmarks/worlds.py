"""Projects beside Jason: agents in a stepped grid world, and a ring of messages.

Both run the same plans from a ``.mas2j``, in real time. A figure is the processor time of a long
run less that of a short one, so it leaves out the start. Jason runs only if two variables are set:
``JASON`` is a command that takes a ``.mas2j``, and has the current folder on its class path, and
``JASON_JAVAC`` is a ``javac`` command with Jason on its class path, for the grid world.
"""

import argparse
import os
import resource
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from math import isqrt
from pathlib import Path

from benchmarks import jason, rig
from benchmarks.interpreter import Command, volition
from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio

FILES = Path(__file__).with_name("projects")


def grid(agents: int, actions: int, for_jason: bool) -> str:
    side, steps = isqrt(10 * agents) + 1, actions // agents
    world = f"Field({side}, {steps}, {agents})" if for_jason else f"field.Field({side}, {steps})"
    return f"MAS grid {{ environment: {world} agents: walker #{agents}; }}"


def ring(agents: int, hops: int, for_jason: bool) -> str:
    return f'MAS ring {{ agents: relay [beliefs="size({agents}), hops({hops})"] #{agents}; }}'


def seconds(command: Command, folder: Path, project: str) -> float:
    (file := folder / "run.mas2j").write_text(project)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    ran = subprocess.run(command(file), cwd=folder, capture_output=True, text=True, timeout=600)
    if "done" not in ran.stdout + ran.stderr:
        sys.exit(f"{ran.args[0]} did not finish:\n{ran.stdout[-2000:]}{ran.stderr[-2000:]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cost(
    command: Command, folder: Path, project: Callable[..., str], agents: int, count: int
) -> float:
    """Microseconds for each of ``count`` actions or messages."""

    def took(length: int) -> float:
        return seconds(command, folder, project(agents, length, command is not volition))

    short = 2 * agents
    return (took(short + count) - took(short)) / count * 1e6


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=100)
    parser.add_argument("--count", type=int, default=100_000, help="actions or messages in a run")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args(argv)
    on_jason = jason.is_named() and jason.project_command
    javac = shlex.split(os.environ.get("JASON_JAVAC", ""))
    agents, rows = options.agents, []
    with rig.scratch() as folder:
        shutil.copytree(FILES, folder, dirs_exist_ok=True)
        if on_jason and javac:
            subprocess.run([*javac, "-d", ".", "Field.java"], cwd=folder, check=True)
        jobs = (("action", grid, javac and on_jason), ("message", ring, on_jason))
        for name, project, peer in jobs:
            measure = partial(cost, folder=folder, project=project, count=options.count)
            ours, many, theirs = [], [], []
            for _ in range(options.runs):
                ours.append(measure(volition, agents=agents))
                many.append(measure(volition, agents=10 * agents))
                if peer:
                    theirs.append(measure(peer, agents=agents))
            beside = (usual(theirs, ".0f"), usual_ratio(ours, theirs)) if peer else ("not run", "")
            few = f"{name}, {agents} agents", usual(ours, ".0f")
            rows.append((*few, *beside, "at most 1 of Jason's"))
            growth = (usual(many, ".0f"), "", usual_ratio(many, ours))
            rows.append(
                (f"{name}, {10 * agents:,} agents", *growth, "at most 1.5 of the row above")
            )
    print_table(("for each", "µs", "Jason's µs", "ratio", "target"), rows)

"""The interpreter beside python-agentspeak, and against itself at ten times the size.

Each program in ``plans/`` runs as a process of its own. A rate is operations per second of CPU
time, net of the same program with no work to do, and the best of ``--runs``. The peer gets less
work, since it is slower, and both must print the right result.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import print_table, python_with

HERE = Path(__file__).parent
VOLITION = [sys.executable, "-m", "volition", "run"]


@dataclass(frozen=True)
class Workload:
    """A program, how much of it each side runs, and what it must print for a size."""

    name: str
    size: int
    peer_size: int
    target: int
    result: Callable[[int], int]
    operations: int = 1

    def source(self, size: int) -> str:
        text = (HERE / "plans" / f"{self.name}.asl").read_text()
        return re.sub(r"^size\(\d+\)\.", f"size({size}).", text, flags=re.MULTILINE)


def _sevens(size: int) -> int:
    return sum(n % 7 for n in range(1, size + 1))


def _found(size: int) -> int:
    return sum(n * 7919 % 20000 % 97 for n in range(1, size + 1))


def _routed(size: int) -> int:
    return sum(n * 37 % 100 * 5 + n % 97 // 20 + 1 for n in range(1, size + 1))


WORKLOADS = (
    Workload("tail_goals", 2_000_000, 100_000, 24, _sevens),
    Workload("belief_churn", 300_000, 30_000, 12, _sevens),
    Workload("first_arg_query", 300_000, 100, 2000, _found),
    Workload("plan_dispatch", 300_000, 3000, 140, _routed),
    Workload("many_intentions", 250, 10, 45, lambda size: 4000 * size, operations=2000),
)


def cpu_seconds(command: list[str], source: str, runs: int, expected: object = None) -> float:
    """The least CPU time that the command took on a program."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workload.asl")
        path.write_text(source)
        for _ in range(runs):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            done = subprocess.run([*command, path], capture_output=True, text=True, timeout=300)
            times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
            if done.returncode or (expected is not None and done.stdout.strip() != str(expected)):
                raise SystemExit(f"expected {expected}, but got:\n{done.stdout}{done.stderr}")
    return min(times)


def rate(command: list[str], workload: Workload, size: int, runs: int) -> float:
    """Operations per second."""
    idle = cpu_seconds(command, workload.source(0), runs, workload.result(0))
    busy = cpu_seconds(command, workload.source(size), runs, workload.result(size))
    return size * workload.operations / (busy - idle)


def beside_peer(runs: int) -> Iterator[tuple[str, ...]]:
    peer = [str(python_with("agentspeak", "agentspeak==0.2.2")), str(HERE / "run_agentspeak.py")]
    for workload in WORKLOADS:
        ours = rate(VOLITION, workload, workload.size, runs)
        theirs = rate(peer, workload, workload.peer_size, runs)
        figures = (ours, theirs, ours / theirs, workload.target)
        yield workload.name, *(f"{figure:,.0f}" for figure in figures)


def crowded(kind: str, count: int, size: int) -> str:
    """A loop that queries, dispatches and changes a belief, among many others of one kind."""
    counts = {"beliefs": 1, "plans": 1, "sleeping intentions": 1} | {kind: count}
    beliefs, plans, sleepers = counts.values()
    routes = "".join(f"+!route({n}).\n" for n in range(plans))
    return f"""{routes} !main.
    +!main <- for (.range(K, 1, {beliefs})) {{ +item(K - 1, K) }};
        for (.range(K, 1, {sleepers})) {{ !!sleep(K) }}; .wait(asleep({sleepers}));
        ?item(0, _); for (.range(K, 1, {plans})) {{ !route(K - 1) }}; !work({size}); .stopMAS.
    +!sleep(K) <- -+asleep(K); .wait({{+ring(K)}}, 1000000).
    +!work(0).
    +!work(N) <- ?item(N mod {beliefs}, _); !route(N mod {plans}); -+ring(0); !work(N - 1).
    """


def at_ten_times(runs: int, size: int = 200_000) -> Iterator[tuple[str, ...]]:
    for kind, few in (("beliefs", 10_000), ("plans", 200), ("sleeping intentions", 1000)):
        costs = [
            cpu_seconds(VOLITION, crowded(kind, count, size), runs)
            - cpu_seconds(VOLITION, crowded(kind, count, 0), runs)
            for count in (few, 10 * few)
        ]
        shown = [f"{cost / size * 1e6:.1f}" for cost in costs]
        yield f"{few:,} and {10 * few:,} {kind}", *shown, f"{costs[1] / costs[0]:.2f}"


def start_up(runs: int) -> float:
    """Seconds on the wall clock to run an empty program."""
    times = []
    for _ in range(runs + 2):
        began = time.perf_counter()
        subprocess.run([*VOLITION, HERE / "plans" / "empty.asl"], capture_output=True, check=True)
        times.append(time.perf_counter() - began)
    return min(times)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2)
    runs = parser.parse_args(argv).runs
    header = ("workload", "Volition", "python-agentspeak", "ratio", "target")
    print_table(header, beside_peer(runs))
    print()
    print_table(("among", "µs, few", "µs, many", "ratio"), at_ten_times(runs))
    print(f"\nAn empty program runs in {start_up(runs):.2f} s.")

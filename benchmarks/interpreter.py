"""The interpreter beside Jason, and against itself at ten times the size.

Each program in ``plans/`` runs as a process of its own, at a size and at three times that size.
The difference in elapsed time leaves out start-up and the JVM's warm-up. Elapsed time is used
because processor time would charge Jason for its compiler's and collector's threads.

Jason runs if the variable ``JASON`` names a command for it (see ``jason.py``). The sides take
turns. Each must print the right result: the one that a formula here gives, or else the program's
``.out`` at its own size, and the same as the other side at three times that.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import jason
from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio

PLANS = Path(__file__).with_name("plans")
SIZE = re.compile(r"^size\((\d+)\)\.", re.MULTILINE)
Command = Callable[[Path], list[str]]
"""From a program's file to the command that runs it."""


def volition(program: Path) -> list[str]:
    return [sys.executable, "-m", "volition", "run", str(program)]


def run(command: Command, source: str) -> tuple[float, list[str]]:
    """The seconds that a program took, and the lines that it printed."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workload.asl")
        path.write_text(source)
        words, began = command(path), time.perf_counter()
        done = subprocess.run(words, capture_output=True, text=True, timeout=300, cwd=folder)
        seconds = time.perf_counter() - began
    output = done.stdout + done.stderr
    if done.returncode:
        raise SystemExit(f"{words[0]} failed:\n{output}")
    if command is volition:
        return seconds, done.stdout.splitlines()
    # Jason prints on either stream, among lines of its own, and puts the agent's name first.
    return seconds, re.findall(r"^\[workload\] (.*)$", output, re.MULTILINE)


@dataclass
class Workload:
    """A program, how much of it each side runs, and how many times faster we mean to be."""

    name: str
    size: int
    jason_size: int
    target: float
    results: dict[int, list[str]]
    """What it must print, by size. For a size that is not here, the first run sets the answer."""

    def source(self, size: int) -> str:
        return SIZE.sub(f"size({size}).", (PLANS / f"{self.name}.asl").read_text())

    def seconds(self, command: Command, size: int) -> float:
        seconds, printed = run(command, self.source(size))
        if printed != self.results.setdefault(size, printed):
            raise SystemExit(f"{self.name} at {size}: {printed}, not {self.results[size]}")
        return seconds

    def cost(self, command: Command, size: int) -> float:
        """Microseconds for each unit of size."""
        short, long = self.seconds(command, size), self.seconds(command, 3 * size)
        return (long - short) / (2 * size) * 1e6


def _sevens(size: int) -> int:
    return sum(n % 7 for n in range(1, size + 1))


def _found(size: int) -> int:
    return sum(n * 7919 % 20000 % 97 for n in range(1, size + 1))


def _routed(size: int) -> int:
    return sum(n * 37 % 100 * 5 + n % 97 // 20 + 1 for n in range(1, size + 1))


def _in_need(size: int) -> int:
    rooms = (n % 50 for n in range(1, size + 1))
    return sum(1 for r in rooms if r % 25 > (20 if r % 2 else 8) and r % 7 and r % 11)


KERNELS = {
    "tail_goals": (_sevens, 2_000_000, 2_000_000, 1),
    "belief_churn": (_sevens, 300_000, 300_000, 1.2),
    "first_arg_query": (_found, 300_000, 600, 1000),
    "plan_dispatch": (_routed, 200_000, 50_000, 8),
    "many_intentions": (lambda n: 4000 * n, 100, 100, 3),
    "rule_context": (_in_need, 200_000, 100_000, 5),
    "rule_recursion": (lambda n: 30 * n, 1500, 1000, 2),
}
"""Programs that each do one thing: the result for a size, our size, Jason's, and the target."""


def workloads() -> Iterator[Workload]:
    """The kernels, and then the ordinary programs, which should be level with Jason."""
    for name, (result, ours, theirs, target) in KERNELS.items():
        results = {n: [str(result(n))] for size in (ours, theirs) for n in (size, 3 * size)}
        yield Workload(name, ours, theirs, target, results)
    for out in sorted(PLANS.glob("*.out")):
        size = int(SIZE.findall(out.with_suffix(".asl").read_text())[0])
        yield Workload(out.stem, size, size, 1, {size: out.read_text().splitlines()})


def beside_jason(workload: Workload, runs: int) -> tuple[str, ...]:
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(workload.cost(volition, workload.size))
        if jason.is_named():
            theirs.append(workload.cost(jason.command, workload.jason_size))
    beside = (usual(theirs), usual_ratio(theirs, ours)) if theirs else ("not run", "")
    return workload.name, usual(ours), *beside, f"at least {workload.target:,}"


def crowded(kind: str, count: int, size: int) -> str:
    """A loop that queries, dispatches and changes a belief, among many others of one kind."""
    counts = {"beliefs": 1, "plans": 1, "sleeping intentions": 1} | {kind: count}
    beliefs, plans, sleepers = counts.values()
    routes = "".join(f"+!route({n}).\n" for n in range(plans))
    return f"""{routes} !main.
    +!main <- for (.range(K, 1, {beliefs})) {{ +item(K - 1, K) }};
        for (.range(K, 1, {sleepers})) {{ !!sleep(K) }}; .wait(asleep({sleepers}));
        ?item(0, _); for (.range(K, 1, {plans})) {{ !route(K - 1) }};
        Began = system.time; !work({size}); .print(system.time - Began); .stopMAS.
    +!sleep(K) <- -+asleep(K); .wait({{+ring(K)}}, 1000000).
    +!work(0).
    +!work(N) <- ?item(N mod {beliefs}, _); !route(N mod {plans}); -+ring(0); !work(N - 1).
    """


def at_ten_times(runs: int, size: int = 200_000) -> Iterator[tuple[str, ...]]:
    def cost(kind: str, count: int) -> float:
        _, (milliseconds,) = run(volition, crowded(kind, count, size))
        return float(milliseconds) / size * 1000

    for kind, count in (("beliefs", 10_000), ("plans", 200), ("sleeping intentions", 1000)):
        pairs = [(cost(kind, count), cost(kind, 10 * count)) for _ in range(runs)]
        few, many = zip(*pairs, strict=True)
        name = f"{count:,} and {10 * count:,} {kind}"
        yield name, usual(few, ".1f"), usual(many, ".1f"), usual_ratio(many, few)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    known = {workload.name: workload for workload in workloads()}
    parser.add_argument("--only", nargs="+", choices=known, help="run just these programs")
    options = parser.parse_args(argv)
    rows = (beside_jason(known[name], options.runs) for name in options.only or known)
    print_table(("program", "µs a unit of size", "Jason's", "times as fast", "target"), rows)
    if options.only:
        return
    print()
    print_table(("among", "µs, few", "µs, many", "ratio"), at_ten_times(options.runs))
    empty = (PLANS / "empty.asl").read_text()
    print(f"\nAn empty program runs in {usual(run(volition, empty)[0] for _ in range(5))} s.")

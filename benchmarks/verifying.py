"""How many seeded faults ``verify`` finds, beside a plain random search, and how fast it goes.

The faults in ``faults.toml`` are edits of the examples and shipped modules. Both searches run on
one core, and are timed by processor time, from loading the agent to having a story. The random one
is given the inputs that ``verify`` works out, and takes 30 of them on each fresh ``VirtualAgent``.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.peers import print_table
from benchmarks.spread import usual
from benchmarks.subjects import EXAMPLES, MODULES, write_host
from volition.plans.loader import SHIPPED
from volition.testing import Verdict, VirtualSociety, run_scenario, verify
from volition.testing.verification.model import AgentsModel
from volition.testing.verification.rewindable_life import RewindableLife
from volition.testing.verification.search import BreadthFirst, NoveltyFirst, random_walks

ROOMS = 300
WAITS = ("1s", "1m", "5m", "10m", "30m", "1h")


class OutOfTime(Exception):
    pass


def mutants(root: Path) -> Iterator[tuple[str, Path]]:
    faults = tomllib.loads(Path(__file__).with_name("faults.toml").read_text("utf-8"))
    for subject, edits in faults.items():
        for number, (name, old, new) in enumerate(edits, 1):
            folder = root / f"{subject}{number}"
            if subject in MODULES:
                (write_host(folder, subject) / "modules").mkdir()
                for suffix in ("toml", "asl"):
                    file = Path(shutil.copy(SHIPPED / f"{subject}.{suffix}", folder / "modules"))
            else:
                shutil.copytree(EXAMPLES / subject, folder, ignore=shutil.ignore_patterns(".*"))
                file = folder / "plans" / name
            text = file.read_text("utf-8")
            assert old in text, f"{subject} no longer has {old}"
            file.write_text(text.replace(old, new, 1), "utf-8")
            yield f"{subject} {number}", folder


def by_verify(folder: Path, seconds: float) -> tuple[float | None, bool]:
    """The time to a story, if there is one, and whether that is a false report."""
    began = time.process_time()

    def watch(verdict: Verdict) -> None:
        if verdict.ok and time.process_time() - began > seconds:
            raise OutOfTime

    try:
        fault = verify(folder, seconds=3600, progress=watch).fault
    except OutOfTime:
        return None, False
    took = time.process_time() - began
    if fault is None:
        return None, False
    (story := folder / "story.toml").write_text(fault.scenario, "utf-8")
    try:
        run_scenario(story)
    except AssertionError:
        return took if took <= seconds else None, False
    return None, True


def at_random(folder: Path, seconds: float) -> float | None:
    began, draw = time.process_time(), Random(0)
    worlds = AgentsModel([folder]).narrow.values()
    sources = [source.moves for world in worlds for source in world.sources]
    sources += [[(s,) for s in each] for world in worlds for each in world.scripts.values()]
    while time.process_time() - began < seconds:
        society = VirtualSociety([folder])
        steps = [step for world in worlds for step in world.opening]
        steps += [draw.choice(draw.choice(sources))[0] for _ in range(30)]
        try:
            for step in steps:
                getattr(society[step.agent], step.verb)(step.subject, **step.options)
                if draw.random() < 0.3:
                    society.advance(draw.choice(WAITS))
        except AssertionError:
            return time.process_time() - began
    return None


def speed(transitions: int) -> float:
    began = time.process_time()
    verdict = verify(EXAMPLES / "coldroom", transitions=transitions)
    return verdict.transitions / (time.process_time() - began)


def speed_alone(search: Callable[[RewindableLife], Iterator[object]], transitions: int) -> float:
    life = RewindableLife(AgentsModel([EXAMPLES / "coldroom"]), notes_commits=search is orderly)
    began = time.process_time()
    deque(islice(search(life), transitions), maxlen=0)
    return life.transitions / (time.process_time() - began)


def orderly(life: RewindableLife) -> Iterator[object]:
    return BreadthFirst(life).run()


SEARCHES = {
    "breadth-first": orderly,
    "novelty": lambda life: NoveltyFirst(life).run(),
    "walks": lambda life: random_walks(life, "0"),
}


def write_large(folder: Path, rooms: int) -> Path:
    """The cold room, with a table of rooms that each have limits and plans of their own."""
    shutil.copytree(EXAMPLES / "coldroom", folder, ignore=shutil.ignore_patterns(".*"))
    lines = []
    for n in range(rooms):
        lines += [f'stock("r{n}", shelf{shelf}, {n + shelf}).' for shelf in range(10)]
        lines.append(f'+door("r{n}", "open") : stock("r{n}", _, _) <- -+opened("r{n}").')
    (folder / "plans" / "rooms.asl").write_text("\n".join(lines), "utf-8")
    return folder


def peak_memory(folder: Path, seconds: float) -> float:
    """Megabytes of the command, on one core."""
    options = ["--for", f"{seconds}s", "--cores", "1", "--json"]
    command = [sys.executable, "-m", "volition", "verify", str(folder), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        json.load(process.stdout)  # A run with no verdict has no figure.
        return os.wait4(process.pid, 0)[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def one_run(options: argparse.Namespace) -> dict[str, float]:
    """Each row's figure."""
    times, false = {"verify": [], "a plain random search": []}, 0
    with TemporaryDirectory() as root:
        for name, folder in mutants(Path(root)):
            if name.startswith(options.only):
                took, is_false = by_verify(folder, options.seconds)
                both = took, at_random(folder, options.seconds)
                false += is_false
                for found, seconds in zip(times.values(), both, strict=True):
                    found += [] if seconds is None else [seconds]
                shown = ("missed" if t is None else f"{t:.1f} s" for t in both)
                print("{}: verify {}, random {}".format(name, *shown), flush=True)
        memory = peak_memory(write_large(Path(root) / "large", ROOMS), options.memory)
    rows = {}
    for search, found in times.items():
        rows[f"faults that {search} finds"] = len(found)
        rows[f"median ms until {search} finds one"] = median(found or [0]) * 1000
    rows["false reports"] = false
    rows["transitions a second, cold room"] = speed(options.transitions)
    for name, search in SEARCHES.items():
        rows[f"the same, {name} alone"] = speed_alone(search, options.transitions // 2)
    rows[f"peak MB, {ROOMS} rooms with 10 facts and a plan each"] = memory
    return rows


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10, help="for each fault and search")
    parser.add_argument("--only", default="", help="the faults whose name starts so")
    parser.add_argument("--transitions", type=int, default=10_000, help="for the speed")
    parser.add_argument("--memory", type=float, default=30, help="seconds, on a large agent")
    options = parser.parse_args(argv)
    runs = [one_run(options) for _ in range(options.runs)]
    rows = ((name, usual((run[name] for run in runs), ",.0f")) for name in runs[0])
    print_table(("", "measured"), rows)

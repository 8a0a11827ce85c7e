"""Search on tasks of the International Planning Competitions, beside pyperplan and Fast Downward.

python -m benchmarks.planning.ipc TASKS [--peers PYTHON] [--numbers 3 6 9 12] [--domains ...]

TASKS is a folder with DOMAIN/domain.pddl and DOMAIN/taskNN.pddl, such as ``benchmarks`` in
pyperplan's repository. PYTHON has ``pyperplan`` and ``up-fast-downward`` installed. Times are
processor seconds, and each peer's time on a one-step task is taken off as its start-up.
"""

import argparse
import asyncio
import math
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.planning.pddl import Task
from benchmarks.spread import usual
from volition.llm.planner import Planner
from volition.mind import Mind
from volition.plans.loader import load_text
from volition.plans.vocabulary import Signature, Vocabulary
from volition.runtime.builtins import standard
from volition.runtime.effects import RequestPlan
from volition.runtime.ports import World
from volition.terms.model import split_list, struct

DOMAINS = "blocks gripper logistics miconic depot satellite rovers zenotravel"
SECONDS = 10
TRIVIAL = (
    "(define (domain d) (:predicates (p) (q)) "
    "(:action a :parameters () :precondition (and (p)) :effect (and (q))))",
    "(define (problem t) (:domain d) (:objects o) (:init (p)) (:goal (and (q))))",
)


def volition(domain, problem):
    """The seconds and the plan's length, or None."""
    task = Task(domain, problem)
    signatures = {
        name: Signature(name, {f"arg{n}": {} for n in range(len(action.parameters))})
        for name, action in task.actions.items()
    }
    world = World("bench", Vocabulary(standard([]), signatures))
    started = time.process_time()
    core = Mind(load_text(task.program, "task.asl"), world, now=0, wall=0, seed=1, durable=False)
    request = RequestPlan(1, struct("solve"), tuple(signatures))
    answer = asyncio.run(Planner(search_seconds=SECONDS).think(request, core))
    seconds = time.process_time() - started
    if answer.failure:
        return None
    steps = [(step.functor.name, step.args) for step in split_list(answer.value)[0]]
    assert task.is_solved_by(steps), f"an invalid plan for {problem}"
    return seconds, len(steps)


def peer(command, plan_file):
    """A function like ``volition`` for another planner."""

    def run(domain, problem, start_up=0.0):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(domain, f"{folder}/domain.pddl")
            shutil.copy(problem, f"{folder}/task.pddl")
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(
                [*command, "domain.pddl", "task.pddl"],
                cwd=folder,
                capture_output=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (SECONDS + 1,) * 2),
            )
            seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before - start_up
            plan = Path(folder, plan_file)
            if not plan.exists() or seconds > SECONDS:
                return None
            return max(seconds, 0), plan.read_text().count("\n(") + 1

    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in "ab"]
        for file, text in zip(files, TRIVIAL, strict=True):
            file.write_text(text)
        start_up = statistics.median(run(*files)[0] for _ in range(3))
    return lambda domain, problem: run(domain, problem, start_up)


def peers(python):
    find = "import importlib.util as u; print(u.find_spec('up_fast_downward').origin)"
    package = Path(subprocess.check_output([python, "-c", find], text=True).strip()).parent
    downward = [python, str(package / "downward/fast-downward.py"), "--alias", "lama-first"]
    return {
        "pyperplan": peer([python, "-m", "pyperplan", "-s", "gbf", "-H", "hff"], "task.pddl.soln"),
        "lama-first": peer(downward, "sas_plan"),
    }


def run_all(planners, options):
    """Each planner's seconds for each task, which are infinite where it found no plan."""
    times = {name: [] for name in planners}
    for domain in options.domains:
        for number in options.numbers:
            line, folder = f"{domain:>11} {number:2}", options.tasks / domain
            for name, planner in planners.items():
                result = planner(folder / "domain.pddl", folder / f"task{number:02}.pddl")
                times[name].append(result[0] if result else math.inf)
                outcome = "{:5.2f} s {:4} steps".format(*result) if result else "unsolved"
                line += f"   {name} {outcome:18}"
            print(line, flush=True)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--numbers", type=int, nargs="+", default=[3, 6, 9, 12])
    parser.add_argument("--domains", nargs="+", default=DOMAINS.split())
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    planners = {"volition": volition} | (peers(options.peers) if options.peers else {})
    runs = [run_all(planners, options) for _ in range(options.runs)]
    for name in planners:
        solved = usual((sum(map(math.isfinite, run[name])) for run in runs), ".0f")
        seconds = usual(statistics.median(run[name]) for run in runs)
        print(f"{name}: {solved} of {len(runs[0][name])} solved, in a median of {seconds} s")


if __name__ == "__main__":
    main()

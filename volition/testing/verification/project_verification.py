"""Sharing a project's runs among the cores, and saying exactly which were made."""

import itertools
from collections.abc import Callable, Iterator
from typing import Final

from volition.terms.durations import show_duration
from volition.testing.verification.helpers import Helpers, News
from volition.testing.verification.project_model import ProjectModel
from volition.testing.verification.project_runs import ProjectLife, Run, project_runs
from volition.testing.verification.steps import Step
from volition.testing.verification.unperceived import unperceived
from volition.testing.verification.verdict import Verdict, counted
from volition.testing.verification.verification import Bounds, Verification

SEEDS_PER_CORE: Final = 1_000_000


class ProjectVerification(Verification):
    """Each core has a stretch of seeds."""

    def __init__(self, model: ProjectModel, bounds: Bounds) -> None:
        self._model, self._life, self._teller = model, ProjectLife(model), ProjectLife(model)
        super().__init__(bounds, [self._life], self._teller)
        self._runs: list[Run] = []

    def search(self, helpers: Helpers, progress: Callable[[Verdict], None]) -> None:
        self._check_written_steps()
        self._life.between_rounds = helpers.start_when_due
        seeds = itertools.count(self._bounds.seed + 1)
        for found in project_runs(self._life, seeds, self._runs, self._bounds.transitions):
            self._note(found)
            for news in helpers.news():
                self._runs += news.runs
                self._hear(news)
            progress(self._count())
            if self._is_over:
                return

    def help(self, number: int) -> Iterator[News]:
        life, runs, before = self._life, self._runs, 0
        seeds = itertools.count(self._bounds.seed + 1 + number * SEEDS_PER_CORE)
        for found in project_runs(life, seeds, runs):
            yield News(found, life.transitions - before, life.ran, (runs.pop(),))
            before = life.transitions

    def _check_written_steps(self) -> None:
        life, model = self._teller, self._model

        def start() -> None:
            life.begin()
            life.take((*model.opening, Step(model.first, "advance", "0s")))

        if model.settings.writes_moves:
            moves = [move for source in model.sources for move in source.moves]
            moves += [(step,) for outcomes in model.scripts for step in outcomes]
            distinct = {repr(move[0][1:]): move for move in moves}
            self._check_moves(start, distinct.values(), model.places[()])

    def _count(self) -> Verdict:
        self._verdict.seeds = sorted(run.seed for run in self._runs)
        return super()._count()

    def conclude(self) -> Verdict:
        verdict, model, runs = super().conclude(), self._model, self._runs
        verdict.warnings += map(str, unperceived(model, self._life.perceived))
        verdict.inputs = [*self._runs_made(), *self._inputs()]
        verdict.not_covered.append("other seeds, and other orders and times of turns and inputs")
        if cut := [run.elapsed for run in runs if not run.has_ended]:
            whose = counted(len(cut), "run")
            verdict.not_covered.append(f"the rest of {whose}, cut off after {_span(cut)}")
        verdict.not_covered += [
            f"the properties of {name} while it never rests, since only then are they judged"
            for name in sorted({name for run in runs for name in run.busy})
        ]
        return verdict

    def _runs_made(self) -> Iterator[str]:
        runs = self._runs
        yield f"seeds: {_ranges(self._verdict.seeds)}, a run for each"
        if ended := [run.elapsed for run in runs if run.has_ended]:
            yield f"time: {counted(len(ended), 'run')} came to an end, after {_span(ended)}"
        shuffled = sum(run.is_shuffled for run in runs)
        others = f", but shuffled in {counted(shuffled, 'run')}" if shuffled else ""
        yield f"turns: in the order of volition run{others}"
        if disturbed := sum(run.is_disturbed for run in runs):
            yield f"from outside: some of what follows, at random, in {counted(disturbed, 'run')}"

    def _inputs(self) -> Iterator[str]:
        if not any(run.is_disturbed for run in self._runs):
            return
        model = self._model
        for names, world in model.worlds:
            whose = ", ".join(names) if len(names) < 6 else f"{names[0]} to {names[-1]}"
            yield from (f"{whose}: {line}" for line in world.summary(set(world.scripts)))
        yield from (f"steps: {s.summary}" for s in model.sources if s.name == "steps")
        if model.asks_approval:
            yield "approvals: yes, no and silence"


def _span(lengths: list[float]) -> str:
    ends = dict.fromkeys(show_duration(round(pick(lengths))) for pick in (min, max))
    return " to ".join(ends)


def _ranges(numbers: list[int]) -> str:
    """Such as ``1 to 8, 10``."""
    stretches = itertools.groupby(enumerate(numbers), lambda each: each[1] - each[0])
    groups = [[number for _, number in stretch] for _, stretch in stretches]
    return ", ".join(f"{g[0]} to {g[-1]}" if g[1:] else str(g[0]) for g in groups)

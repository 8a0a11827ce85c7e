"""The three searches of agents that are no project's, and how they share the time and the cores."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from math import inf
from typing import Final

from volition.testing.scenario import START
from volition.testing.verification.helpers import Helpers, News
from volition.testing.verification.life import OutOfTime
from volition.testing.verification.model import AgentsModel
from volition.testing.verification.rewindable_life import RewindableLife
from volition.testing.verification.search import (
    BreadthFirst,
    Found,
    NoveltyFirst,
    opening,
    random_walks,
)
from volition.testing.verification.verdict import Verdict
from volition.testing.verification.verification import Bounds, Verification

TURN: Final = 200
TURN_SECONDS: Final = 0.1
HEAD_START: Final = 2.5
"""Turns before the first walk, so that a short story is found as the shortest."""
LAST_WALKS: Final = 1000
"""Transitions of walks after every state is covered, since they have inputs of their own."""


class AgentVerification(Verification):
    """The searches take turns in the middle of their work, so each has agents of its own."""

    def __init__(self, model: AgentsModel, bounds: Bounds) -> None:
        self._model = model
        self._orderly = RewindableLife(model, notes_commits=True)
        self._curious, self._walking = RewindableLife(model), RewindableLife(model)
        self._teller = RewindableLife(model)
        super().__init__(bounds, (self._orderly, self._curious, self._walking), self._teller)
        self._breadth = BreadthFirst(self._orderly)

    def search(self, helpers: Helpers, progress: Callable[[Verdict], None]) -> None:
        with suppress(OutOfTime):
            self._check_written_steps()
            self._search(helpers, progress)

    def _search(self, helpers: Helpers, progress: Callable[[Verdict], None]) -> None:
        orderly, novel = self._breadth.run(), NoveltyFirst(self._curious).run()
        walks = random_walks(self._walking, f"{self._bounds.seed}")

        def take(search: Iterator[list[Found]], turns: float) -> bool:
            has_moved = False
            for found in () if self._is_over else self._share(search, turns):
                has_moved = True
                self._note(found)
                helpers.start_when_due()
                if self._is_over:
                    break
            for news in helpers.news():
                self._hear(news)
            progress(self._count())
            return has_moved

        take(orderly, HEAD_START)
        while not self._is_over and not self._breadth.is_complete:
            # Only this process can cover every state, so it leaves the rest to any helpers.
            if not self._helped:
                take(novel, 2)
                take(walks, 1)
            if not take(orderly, 1):
                take(walks, 1)
        if self._model.walks_go_further:
            take(islice(walks, LAST_WALKS), inf)

    def _share(self, search: Iterator[list[Found]], turns: float) -> Iterator[list[Found]]:
        """A search's next transitions. One can take a thousand times as long as another, so turns
        go by the clock, unless the verdict must be repeatable."""
        if (most := self._bounds.transitions) < inf:
            yield from islice(search, int(min(most, turns * min(TURN, most / 10))) + 1)
            return
        end = time.process_time() + turns * TURN_SECONDS
        for found in search:
            yield found
            if time.process_time() > end:
                return

    def help(self, number: int) -> Iterator[News]:
        """Each has its own walks, and tries inputs in its own order, so other states are novel."""
        seed = f"{self._bounds.seed} {number}"
        novel, walks = NoveltyFirst(self._curious, seed).run(), random_walks(self._walking, seed)
        while True:
            for search, life in [(novel, self._curious)] * 2 + [(walks, self._walking)]:
                before = life.transitions
                found = [each for batch in self._share(search, 1) for each in batch]
                yield News(found, life.transitions - before, life.ran)

    def _check_written_steps(self) -> None:
        life, model = self._teller, self._model
        written = [name for name, settings in model.settings.items() if settings.writes_moves]
        if not written or any(f.kind != "failure" for f in life.take(opening(life, model.narrow))):
            return
        born = life.snapshot()
        for name in written:
            moves = (move for source in model.narrow[name].sources for move in source.moves)
            self._check_moves(born.restore, moves, model.places[name][()])

    def _count(self) -> Verdict:
        verdict = super()._count()
        verdict.states, verdict.depth = len(self._breadth.seen), max(0, self._breadth.depth)
        return verdict

    def conclude(self) -> Verdict:
        verdict, model = super().conclude(), self._model
        lines: dict[str, list[str]] = {}
        for name, world in model.narrow.items():
            called = {tool for agent, tool in self._breadth.called if agent == name}
            for line in [*world.summary(called), *self._bounds_of(name)]:
                lines.setdefault(line, []).append(name)
            whose = f"{name}: " if len(model.narrow) > 1 else ""
            verdict.not_covered += [whose + gap for gap in world.gaps(called)]
            if model.clocks[name].computes_times:
                verdict.not_covered.append(f"{whose}the times of a bdi::between that are computed")
            if model.clocks[name].reads_system_time:
                verdict.not_covered.append(f"{whose}system.time: waits that no timer ends")
        for line, names in lines.items():
            is_for_all = len(names) == len(model.narrow)
            verdict.inputs.append(line if is_for_all else f"{', '.join(names)}: {line}")
        if len(model.narrow) > 1 or model.creates:
            verdict.inputs.append(f"turns: a cycle each, in one order{self._others('shuffle')}")
        if any(clocks.period for clocks in model.clocks.values()):
            start = f"{model.start or START:%a %Y-%m-%d %H:%M}"
            verdict.inputs.append(f"start: {start}{self._others('start')}")
        if model.creates:
            verdict.inputs.append("created agents: no inputs, and no kills but their creator's")
        for name in model.chance:
            verdict.not_covered.append(f"{name}: it follows one seed{self._others('seed')}")
        if self._breadth.is_cut:
            verdict.not_covered.append("some outcomes of steps that call many tools")
        verdict.complete = self._breadth.is_complete and verdict.ok and not verdict.not_covered
        return verdict

    def _others(self, variation: str) -> str:
        """The helpers' stories are not counted."""
        count = (self._walking.variations + self._curious.variations)[variation]
        return f", and others in {count:,} of the deeper stories" if count else ""

    def _bounds_of(self, name: str) -> Iterator[str]:
        settings, agents = self._model.settings[name], self._model.agents
        yield "time: to the next timer or boundary, or just short of it"
        if settings.kills:
            yield "kills: at rest, and between any two commits"
        if any(d.config and d.config.models for d, _ in agents if d.world.name == name):
            yield "models: always unavailable"
        if any(d.world.devices for d, _ in agents if d.world.name == name):
            slowly = ", and slowly in some walks" if self._model.wide[name].slowing else ""
            yield f"devices: they obey at once{slowly}"
        if settings.outages:
            yield "outages: of the broker, and of the agent while time passes"
        elif any(d.config for d, _ in agents if d.world.name == name):
            yield "outages: none, so messages come one at a time, to an agent at rest"
        yield from (f"never: {text}" for text in settings.never)

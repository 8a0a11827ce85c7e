"""Searching a project, by runs from the start.

Its environment is any Python at all, so a state can be neither recognised nor taken back. Nor is
that much of a loss: the environment makes the inputs, and its seed decides them. So each run has a
seed of its own, and some have goals from outside, other outcomes of tools, or another order of
turns.

Nothing says how long a run should be, and many projects never end. Runs are therefore cut off by
the sequence 1, 1, 2, 1, 1, 2, 4, ... of Luby, Sinclair and Zuckerman, which gives each length about
the same share of the work.
"""

from collections.abc import Callable, Iterable, Iterator
from math import ceil, inf
from random import Random
from typing import Final, NamedTuple

from volition.terms.model import Struct
from volition.testing.project_process import ProjectProcess
from volition.testing.verification.life import Fault, Life, OutOfTime
from volition.testing.verification.model import properties_of
from volition.testing.verification.project_model import ProjectModel
from volition.testing.verification.search import Found
from volition.testing.verification.steps import SEED, Move, Step, wait

ROUNDS: Final = 10_000
"""The least that a run gets before it is cut off."""
LONGEST: Final = 30 * 24 * 3_600_000
"""Milliseconds that a run lasts after its last input."""
MAX_PERCEPTS: Final = 20_000
_BUSY: Final = 2000
"""An agent that has had a turn in this many rounds in a row is taken never to rest."""


class Run(NamedTuple):
    """What one run covered."""

    seed: int
    elapsed: float
    has_ended: bool
    is_shuffled: bool
    is_disturbed: bool
    """Whether it had any input from outside, or an unusual outcome of a tool."""
    busy: tuple[str, ...]
    """The agents with properties that never came to rest towards its end."""


class _CutOff(Exception):
    pass


class ProjectLife(Life):
    """Each life is a new run. A transition is one round of turns."""

    model: ProjectModel
    process: ProjectProcess

    def __init__(self, model: ProjectModel) -> None:
        super().__init__(model)
        self.rounds = 4 * ROUNDS
        """How many a life may take."""
        self.is_cut_off = False
        self.between_rounds: Callable[[], None] = lambda: None
        self.perceived: set[Struct] = set()
        self.last_active = 0.0
        """When an agent last had a turn, in milliseconds since the start."""
        self._last_round = 0
        self._is_made = False
        self._turns: dict[str, int] = {}
        """For each agent that has work, the round since which it has had some."""

    def begin(self) -> None:
        self._is_made = self.is_cut_off = False

    def _vary(self, seed: int, shuffle: bool = False) -> None:
        process = ProjectProcess(self.model.project, self.model.start, seed, shuffle=shuffle)
        process.is_traced = False
        self._watch(process)
        self._is_made, self._turns, self.last_active = True, {}, 0
        self._last_round = self.transitions + self.rounds

    def _do(self, step: Step) -> None:
        if not self._is_made and step.verb != SEED:
            self._vary(1)
        try:
            if not self.is_cut_off:
                super()._do(step)
        except _CutOff:
            self.is_cut_off = True

    def _between_rounds(self) -> None:
        if self.transitions >= self._last_round:
            raise _CutOff
        super()._between_rounds()
        self.between_rounds()
        self.transitions += 1
        if self.process.ready:
            self.last_active = self.process.elapsed
        turns, now, stage = self._turns, self.transitions, self.process.stage
        self._turns = {host.name: turns.get(host.name, now) for host in self.process.ready}
        if stage and stage.is_stale and len(self.perceived) < MAX_PERCEPTS:
            self.perceived.update(*map(stage.perceived, stage.agents))

    def take_stock(self) -> list[Fault]:
        """At the end of a run, note the plans that ran, and return any faults that are unread."""
        for host in self.process.hosts.values():
            if host.core:
                host.note_plans()
        if stage := self.process.stage:
            self.perceived.update(*map(stage.perceived, stage.agents))
        return self.take(())

    @property
    def has_ended(self) -> bool:
        """Whether the run has stopped, or nothing more can happen by itself."""
        return self.process.exit_code is not None or self.process.clock.next_due == inf

    @property
    def busy(self) -> tuple[str, ...]:
        """The agents whose properties have not been judged for a long time."""
        hosts, early = self.process.hosts, self.transitions - _BUSY
        names = [name for name, since in self._turns.items() if since < early]
        return tuple(name for name in names if properties_of(hosts[name].program))


def luby(n: int) -> int:
    """The nth of 1, 1, 2, 1, 1, 2, 4, 1, ..., from n = 1."""
    while n & (n + 1):
        n -= (1 << (n.bit_length() - 1)) - 1
    return (n + 1) // 2


def project_runs(
    life: ProjectLife, seeds: Iterable[int], runs: list[Run], most: float = inf
) -> Iterator[list[Found]]:
    """Yields after each run, which it adds to ``runs``. It ends after ``most`` transitions."""
    length = 0.0
    for number, seed in enumerate(seeds, 1):
        if life.transitions >= most:
            return
        life.rounds = int(min(ROUNDS * luby(number), most - life.transitions))
        story = _Story(life, seed, is_plain=number == 1)
        try:
            story.play(length)
        except OutOfTime:
            story.note(life.take_stock())
            runs.append(story.covered(has_ended=False))
            yield story.found
            return
        story.note(life.take_stock())
        runs.append(story.covered(has_ended=not life.is_cut_off and life.has_ended))
        length = life.last_active
        yield story.found


class _Story:
    """One run. A plain one is what ``volition run`` does with that seed."""

    def __init__(self, life: ProjectLife, seed: int, is_plain: bool) -> None:
        self._life, self._seed = life, seed
        self._draw = draw = Random(f"inputs {seed}")
        model = life.model
        self._is_shuffled = bool(model.settings.shuffle) and not is_plain and draw.random() < 0.7
        self._inputs = 0 if is_plain else draw.choice((0, 0, 1, 1, 2, 3, 6, 12))
        self._is_disturbed = False
        self._steps: list[Step] = []
        self._since = 0.0
        """When the latest step began."""
        self._is_over = False
        self.found: list[Found] = []

    def play(self, length: float) -> None:
        """The inputs are spread over about ``length``, or over its beginning."""
        life, draw, first = self._life, self._draw, self._life.model.first
        life.begin()
        options = {"shuffle": True} if self._is_shuffled else {}
        self._take((Step(first, SEED, self._seed, options), *life.model.opening))
        self._disturb(self._scripts())
        self._take((Step(first, "advance", "0s"),))
        has_inputs = life.model.sources or life.model.scripts or life.model.asks_approval
        spread = max(length, 1000) * draw.choice((0.1, 1, 1, 2)) / (self._inputs or 1)
        for _ in range(self._inputs if has_inputs else 0):
            self._take((wait(first, draw.random() * spread),))
            self._disturb(self._scripts())
            moves = list(life.answers())
            if life.model.sources and (not moves or draw.random() < 0.3):
                moves = list(draw.choice(life.model.sources).moves)
            if moves := list(filter(life.allows, moves)):
                self._disturb(draw.choice(moves))
        self._take((wait(first, LONGEST),))

    def _scripts(self) -> Move:
        draw, tools = self._draw, self._life.model.scripts
        return tuple(draw.choice(each) for each in tools if self._inputs and draw.random() < 0.4)

    def _disturb(self, move: Move) -> None:
        self._is_disturbed |= self._take(move)

    def _take(self, move: Move) -> bool:
        life = self._life
        if not move or self._is_over:
            return False
        self._steps += move
        self._since = life.process.elapsed if move[0].verb == "advance" else 0
        self.note(life.take(move))
        self._is_over |= life.is_cut_off or life.process.exit_code is not None
        return True

    def note(self, faults: list[Fault]) -> None:
        """Each story ends with its fault, which is usually in the middle of a wait."""
        *before, last = self._steps
        for fault in dict.fromkeys(faults):
            if last.verb == "advance" and last.subject != "0s":
                last = wait(last.agent, ceil(self._life.fault_times[fault] - self._since))
            self.found.append(Found(fault, [*before, last]))
            self._is_over |= fault.kind != "failure"

    def covered(self, has_ended: bool) -> Run:
        life = self._life
        elapsed, varied = life.last_active, (self._is_shuffled, self._is_disturbed)
        return Run(self._seed, elapsed, has_ended, *varied, life.busy)

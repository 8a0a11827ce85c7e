"""What the verification of agents and that of a project share: bounds, findings and the verdict."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from volition.plans.loader import SHIPPED
from volition.plans.program import LoadError, Place, Problem
from volition.settings import Mistake
from volition.terms.printer import brief
from volition.testing.verification.helpers import Helpers, News
from volition.testing.verification.life import FATAL, Fault, Life, OutOfTime
from volition.testing.verification.search import Found
from volition.testing.verification.steps import Move
from volition.testing.verification.stories import tell
from volition.testing.verification.verdict import Verdict

MAX_FAILURES: Final = 5


class Bounds(NamedTuple):
    """The times are by ``time.monotonic``."""

    began: float
    deadline: float
    transitions: float
    seed: int


class Verification(ABC):
    """The ``searching`` lives count towards the bounds, and ``telling`` shortens stories."""

    def __init__(self, bounds: Bounds, searching: Sequence[Life], telling: Life) -> None:
        self._bounds, self._searching, self._telling = bounds, searching, telling
        self._verdict = Verdict(properties=telling.model.properties)
        self._told: set[Fault] = set()
        self._unconfirmed: set[Fault] = set()
        self._helped = 0
        for life in (*searching, telling):
            life.deadline = bounds.deadline

    @abstractmethod
    def search(self, helpers: Helpers, progress: Callable[[Verdict], None]) -> None:
        """Until a fault is found, a bound is reached, or nothing is left to try."""

    @abstractmethod
    def help(self, number: int) -> Iterator[News]:
        """Search as the helper with this number, in place of ``search``."""

    @property
    def _transitions(self) -> int:
        return sum([life.transitions for life in self._searching]) + self._helped

    @property
    def _is_over(self) -> bool:
        bounds = self._bounds
        is_spent = self._transitions >= bounds.transitions or time.monotonic() >= bounds.deadline
        return is_spent or self._verdict.fault is not None

    def _hear(self, news: News) -> None:
        self._helped += news.transitions
        self._telling.ran |= news.ran
        self._note(news.found)

    def _note(self, found: list[Found]) -> None:
        verdict = self._verdict
        for each in found:
            is_fatal = each.fault.kind in FATAL
            is_old = each.fault in self._told or len(verdict.failures) >= MAX_FAILURES
            if verdict.fault or (is_old and not is_fatal):
                continue
            self._told.add(each.fault)
            try:
                finding = tell(self._telling, each, self._bounds.deadline)
            except OutOfTime:
                where = each.fault.place or each.fault.agent
                verdict.not_covered.append(f"a failure at {where}, with no time left for its story")
                continue
            if finding and is_fatal:
                verdict.fault = finding
            elif finding:
                verdict.failures.append(finding)
            elif is_fatal:
                self._unconfirmed.add(each.fault)

    def _check_moves(self, back: Callable[[], object], moves: Iterable[Move], at: Place) -> None:
        """A mistake in verify.toml shows when a step that was made from it is first taken."""
        life = self._telling
        with suppress(OutOfTime):
            for move in moves:
                back()
                try:
                    life.take(move if life.allows(move) else ())
                except ValueError as error:
                    advice = error.advice if isinstance(error, Mistake) else ""
                    raise LoadError([Problem(at, str(error), advice)]) from None

    def _count(self) -> Verdict:
        self._verdict.transitions = self._transitions
        self._verdict.seconds = time.monotonic() - self._bounds.began
        return self._verdict

    def conclude(self) -> Verdict:
        """The verdict, once the search is over."""
        verdict, model = self._count(), self._telling.model
        verdict.warnings = list(map(str, model.warnings))
        ran = set().union(*(life.ran for life in (*self._searching, self._telling)))
        plans = {
            (clause.place.source.name, clause.place.line): brief(clause.term.args[1]).strip("{ }")
            for program in model.programs
            for clause in program.clauses
            if clause.kind == "plan" and not Path(clause.place.source.name).is_relative_to(SHIPPED)
        }
        verdict.plans_never_reached = [
            "{}:{} {}".format(*where, text) for where, text in plans.items() if where not in ran
        ]
        verdict.not_covered += [
            f"a {fault.kind} at {fault.place or fault.agent}, whose story passed as a scenario"
            for fault in sorted(self._unconfirmed, key=repr)
        ]
        return verdict

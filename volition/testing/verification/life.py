"""The agents under verification: one test, whose steps are moves and whose journals show faults."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Final

from volition.mind import Mind
from volition.plans.bdi import PENDING, VIOLATION
from volition.plans.vocabulary import action_name
from volition.runtime.intentions.claims import DEADLOCK
from volition.terms.printer import show
from volition.testing.journal import Entry
from volition.testing.missed_plans import MissedPlans
from volition.testing.society import Member
from volition.testing.verification.model import ASSUMED, Model
from volition.testing.verification.steps import SEED, Move, Step
from volition.testing.virtual_host import VirtualHost
from volition.testing.virtual_process import BROKEN_WORLD, RESTLESS, VirtualProcess

FATAL: Final = ("violation", "restless", "deadlock", "environment")
_LOGGED: Final = {
    VIOLATION: "violation",
    DEADLOCK: "deadlock",
    BROKEN_WORLD: "environment",
    "an intention failed": "failure",
    "a finally failed": "failure",
    "a condition cannot be evaluated": "failure",
    "a context cannot be evaluated": "failure",
}
_PLACE: Final = re.compile(r" (?:at|plan)=(\S+:\d+)")


class OutOfTime(Exception):
    """The deadline has passed in the middle of a move."""


@dataclass(frozen=True)
class Fault:
    """Two that are equal are the same mistake, though perhaps in another room."""

    kind: str
    """One of ``FATAL``; ``failure``; or ``excluded``, for what the world never does."""
    agent: str
    event: str = ""
    place: str = ""


class _Unobserved(MissedPlans):
    def attach(self, core: Mind) -> None:
        """Only the scenario that confirms a story needs its reasons."""


class _Player(Member):
    def _account(self, headline: str) -> str:
        return headline


class Life(ABC):
    """``take`` makes a move, and ``begin`` goes back to before the start."""

    process: VirtualProcess

    def __init__(self, model: Model) -> None:
        self.model = model
        self.ran: set[tuple[str, int]] = set()
        """The plans that have run in any life."""
        self.calls: list[tuple[str, str]] = []
        """The agent and tool of each call in the latest move."""
        self.fault_times: dict[Fault, float] = {}
        """When each fault of the latest move came, in milliseconds since the start."""
        self.transitions = 0
        self.deadline = inf
        """By ``time.monotonic``. A move can take any time, so it is looked at in every round."""
        self._members: dict[str, Member] = {}

    @abstractmethod
    def begin(self) -> None:
        """Go back to before the start."""

    @abstractmethod
    def _vary(self, seed: int, shuffle: bool = False) -> None:
        """As the keys of these names do in a scenario."""

    def _watch(self, process: VirtualProcess) -> None:
        self.process, process.between_rounds = process, self._between_rounds
        self._members = {name: _Player(process, host) for name, host in process.hosts.items()}
        process.on_new_host = self._quieten
        for host in process.hosts.values():
            self._quieten(host)

    def _quieten(self, host: VirtualHost) -> None:
        """Leave out what only the account of a failure reads."""
        host.ran, host.missed = self.ran, _Unobserved(self.process.clock)
        host.journal.is_terse = True
        host.world = replace(host.world, limits=replace(host.world.limits, trace=0))

    def _between_rounds(self) -> None:
        self.check_deadline()

    def check_deadline(self) -> None:
        """Raises ``OutOfTime``."""
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def take(self, move: Move) -> list[Fault]:
        """Make a move, and return what went wrong, the gravest first.

        Raises ``ValueError`` for a step that cannot be taken, and ``OutOfTime``.
        """
        self.calls, self.fault_times = [], {}
        faults: list[Fault] = []
        for step in move:
            try:
                self._do(step)
            except AssertionError as error:
                if not error.args:
                    raise
                if RESTLESS in str(error).partition("\n")[0]:
                    faults = [Fault("restless", self.model.first)]
                elif not (faults := list(self._read_journals())):
                    raise ValueError(str(error)) from None
                break
        faults += self._read_journals()
        if len(faults) > 1:
            faults.sort(key=lambda f: (f.kind != "excluded", f.kind not in FATAL))
        return faults

    def _do(self, step: Step) -> None:
        if step.verb == SEED:
            self._vary(step.subject, **step.options)
            return
        method = getattr(self._members[step.agent], step.verb)
        if step.subject is True:
            method()
        elif isinstance(step.subject, dict):
            method(**step.subject)
        else:
            method(step.subject, **step.options)

    def _read_journals(self) -> Iterator[Fault]:
        for name, host in self.process.hosts.items():
            for entry in host.journal:
                if entry.kind == "call" and entry.term:
                    self.calls.append((name, action_name(entry.term.functor)))
                elif entry.kind == "log" and (fault := _fault(name, entry)):
                    self.fault_times.setdefault(fault, entry.time)
                    yield fault
            host.journal.clear()

    def answers(self) -> Iterator[Move]:
        """A yes and a no to each request for approval."""
        for name in self._members:
            core = self.process.hosts[name].running_core
            entries = core.base.table(PENDING).rows if core else {}
            for what in dict.fromkeys(show(entry.args[1]) for entry in entries):
                yield from ((Step(name, verb, what),) for verb in ("approve", "reject"))

    def allows(self, move: Sequence[Step]) -> bool:
        """Nobody can hand anything to an agent that is down."""
        step = move[0]
        is_heard = step.verb in ("send", "device", "advance")
        return is_heard or self.process.hosts[step.agent].running_core is not None


def _fault(agent: str, entry: Entry) -> Fault | None:
    level, _, text = entry.text.partition(": ")
    for event, kind in _LOGGED.items() if level in ("warning", "error") else ():
        if text.startswith(event):
            if f"property={ASSUMED}" in text:
                return Fault("excluded", agent)
            place = _PLACE.search(text)
            return Fault(kind, agent, event, place[1] if place else "")
    return None

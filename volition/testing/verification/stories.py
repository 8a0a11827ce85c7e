"""From the steps that led to a fault to a short scenario, which is run to see that it fails."""

import os
import time
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Final

from volition.config.places import Places
from volition.plans.program import LoadError, Source
from volition.terms.durations import parse_duration
from volition.testing.runner import play
from volition.testing.scenario_file import scenario_from
from volition.testing.society import VirtualSociety
from volition.testing.verification.life import Fault, Life, OutOfTime
from volition.testing.verification.search import Found
from volition.testing.verification.steps import Step, scenario_text, wait
from volition.testing.virtual_process import BROKEN_WORLD, RESTLESS

MAX_REPLAYED: Final = 20_000
"""Steps that shortening one story may take."""
MAX_RESTLESS: Final = 3
"""Each replay of an agent that never rests takes seconds."""
GRACE: Final = 1.0
"""Seconds."""
_TITLES: Final = {
    "violation": "no property is violated",
    "restless": "the agent comes to rest",
    "deadlock": "claims do not deadlock",
    "environment": "the environment makes no mistake",
    "failure": "no failure goes unhandled",
}


@dataclass(frozen=True)
class Finding:
    """A fault, with the story that shows it."""

    kind: str
    """``violation``, ``restless``, ``deadlock``, ``environment`` or ``failure``."""
    headline: str
    scenario: str
    """The text of a scenario file that fails."""
    account: str
    """What ``volition test`` says of it: what happened, and what the agent believed and did."""


def tell(life: Life, found: Found, deadline: float) -> Finding | None:
    """None if the story does not fail as a scenario, in a fresh test with none of our shortcuts.

    Shortening ends at the ``deadline``, except that a fault which ends the search gets ``GRACE``.
    Any other gets that for its scenario instead, and then raises ``OutOfTime``.
    """
    is_last = found.fault.kind != "failure"
    life.deadline = max(deadline, time.monotonic() + GRACE) if is_last else deadline
    short = _Shortener(life, found.fault).shorten(found.steps)
    life.deadline = inf if is_last else deadline + GRACE
    return _confirm(life, found.fault, short) or _confirm(life, found.fault, found.steps)


class _Shortener:
    def __init__(self, life: Life, fault: Fault) -> None:
        self._life, self._fault = life, fault
        self._called: set[tuple[str, str]] = set()
        """The agent and tool of each call in the latest replay."""
        # A failure ends no search, so its story must not use up the time.
        self._budget = MAX_REPLAYED // 40 if fault.kind == "failure" else MAX_REPLAYED

    def shorten(self, steps: list[Step]) -> list[Step]:
        """Leave out ever smaller stretches, as in delta debugging, and then simplify each step."""
        first = (_with_waits_joined, self._without_unused_scripts)
        for simpler in (*first, *(_without_stretches, _simplified) * 2):
            steps = self._while_it_fails(steps, simpler)
        return steps

    def _without_unused_scripts(self, steps: list[Step]) -> Iterator[list[Step]]:
        if any(step.verb == "tool" for step in steps) and self._failing(steps):
            used = [s for s in steps if s.verb != "tool" or (s.agent, s.subject) in self._called]
            yield from [used] if len(used) < len(steps) else []

    def _while_it_fails(
        self, steps: list[Step], simpler: Callable[[list[Step]], Iterator[list[Step]]]
    ) -> list[Step]:
        while self._budget > 0:
            try:
                found = next(filter(None, map(self._failing, simpler(steps))), None)
            except OutOfTime:
                found = None
            if found is None:
                break
            steps = found
        return steps

    def _failing(self, steps: list[Step]) -> list[Step] | None:
        """The steps up to the fault, if they still lead to it."""
        if self._budget <= 0:
            return None
        self._budget -= 20
        self._life.begin()
        self._called.clear()
        for at, step in enumerate(steps):
            before = self._life.transitions
            try:
                faults = self._life.take((step,))
            except ValueError:  # Such as a yes to a question that is no longer asked.
                return None
            self._budget -= self._life.transitions - before
            self._called.update(self._life.calls)
            if any(fault.kind == "restless" for fault in faults):
                self._budget -= MAX_REPLAYED // MAX_RESTLESS
            if faults and faults[0].kind == "excluded":
                return None
            if self._fault in faults:
                return steps[: at + 1]
            if any(fault.kind != "failure" for fault in faults):
                return None
        return None


def _with_waits_joined(steps: list[Step]) -> Iterator[list[Step]]:
    """All at once, since a search waits from timer to timer, and each replay takes time."""
    joined: list[Step] = []
    for step in steps:
        if joined and joined[-1].verb == step.verb == "advance":
            length = parse_duration(joined.pop().subject) + parse_duration(step.subject)
            step = wait(step.agent, length)
        joined.append(step)
    if len(joined) < len(steps):
        yield joined


def _without_stretches(steps: list[Step]) -> Iterator[list[Step]]:
    size = max(1, len(steps) // 2)
    while size:
        for at in range(0, len(steps), size):
            yield steps[:at] + steps[at + size :]
        size //= 2


def _simplified(steps: list[Step]) -> Iterator[list[Step]]:
    for at, step in enumerate(steps):
        before, after = steps[:at], steps[at + 1 :]
        for extra in (key for key in step.options if key in ("every", "shuffle", "start")):
            fewer = {key: value for key, value in step.options.items() if key != extra}
            yield [*before, step._replace(options=fewer), *after]
        if step.verb != "advance":
            continue
        length = parse_duration(step.subject)
        later = next((n for n, other in enumerate(after) if other.verb == "advance"), None)
        if later is not None:  # Wait once, before or after what lies between.
            both = wait(step.agent, length + parse_duration(after[later].subject))
            yield [*before, *after[:later], both, *after[later + 1 :]]
            yield [*before, both, *after[:later], *after[later + 1 :]]
        for unit in (60_000, 1000):
            if rest := length % unit:
                rounded = filter(None, (length - rest, length - rest + unit))
                yield from ([*before, wait(step.agent, each), *after] for each in rounded)
                break


def _confirm(life: Life, fault: Fault, steps: list[Step]) -> Finding | None:
    model = life.model
    # What a created agent logs is in its creator's journal too.
    listed = [definition.world.name for definition, _ in model.agents]
    culprit = fault.agent if fault.agent in listed else model.first
    if fault.kind in ("deadlock", "failure"):
        steps = [*steps, Step(culprit, "forbid", {"log": fault.event})]
    elif steps[-1].verb == "advance":
        steps = [*steps[:-1], steps[-1]._replace(agent=culprit)]
    home = model.home
    is_alone = len(model.agents) == 1 and model.agents[0][0].folder is not None
    agents = [] if is_alone else [Path(os.path.relpath(p, home)).as_posix() for p in model.paths]
    text = scenario_text(_TITLES[fault.kind], steps, model.start, agents)
    try:
        scenario, places = scenario_from(tomllib.loads(text), Places(text, Source("story", text)))
        varied = scenario.model_dump(include={"start", "seed", "shuffle"})
        society = VirtualSociety(model.paths, tools=model.tools, **varied)
        society._process.between_rounds = life.check_deadline
        play(scenario, places, society[model.first], society)
    except LoadError:
        return None
    except AssertionError as error:
        headline, _, account = str(error).partition(": ")[2].partition("\n")
        if fault.kind in ("deadlock", "failure") and "is forbidden" in headline:
            line, _, account = account.partition("\n")
            return Finding(fault.kind, line.partition(": ")[2], text, account)
        if fault.kind == "environment" and BROKEN_WORLD in headline:
            cause = account.strip().partition("\n")[0].replace(": error: ", ": ")
            return Finding(fault.kind, f"{headline} {cause}", text, account)
        if {"violation": "is violated", "restless": RESTLESS}.get(fault.kind, "\n") in headline:
            return Finding(fault.kind, headline, text, account)
    return None

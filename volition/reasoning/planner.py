"""Answers the cycle's requests for plans and options, by the cheapest means that works."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Final

import structlog

from volition.reasoning.budget import Budget
from volition.reasoning.client import Model, Request, count_tokens, first_answer
from volition.reasoning.problem import Problem
from volition.reasoning.settings import BudgetSettings, ModelSettings
from volition.reasoning.slices import OutOfTime, Slices
from volition.runtime.effects import Think
from volition.runtime.inputs import Returned
from volition.runtime.repertoire import Repertoire
from volition.runtime.simulation import Simulation
from volition.runtime.verifying import Rejected
from volition.terms.errors import Failure
from volition.terms.model import Struct, make_list

if TYPE_CHECKING:
    from volition.runtime.core import Core

__all__ = ["Planner"]

SEARCH_SECONDS: Final = 10
REPAIRS: Final = 2
"""How often a faulty plan goes back to the model that wrote it."""
REPAIR_TOKENS: Final = 400
"""The room that a prompt leaves for a faulty plan and its fault."""

log = structlog.get_logger()


class Planner:
    """Search first, then the models in order. It reads the core, and changes nothing in it."""

    def __init__(
        self,
        models: Sequence[ModelSettings] = (),
        mission: str = "",
        budget: Budget | None = None,
        *,
        search_seconds: float = SEARCH_SECONDS,
    ) -> None:
        self.budget = budget or Budget(BudgetSettings.model_construct())
        self._models = [Model(settings, self.budget) for settings in models]
        self._mission = mission
        self._seconds = search_seconds

    async def start(self) -> None:
        """Load the models' SDK now, rather than beside a running agent."""
        for model in self._models:
            await model.load()

    async def close(self) -> None:
        """Close the connections to the models."""
        for model in self._models:
            await model.close()

    async def think(self, effect: Think, core: Core) -> Returned:
        """A list of steps, or a failure. Cancel the task to stop the work."""
        return await _returned(effect.id, partial(self._plan, effect, core))

    async def _plan(self, think: Think, core: Core) -> Returned:
        slices, started = Slices(self._seconds), monotonic()
        simulation = Simulation(core.solver, core.world.vocabulary, slices.pace)
        plans = [plan.term for plan in core.library.plans]
        problem = Problem(
            think, simulation, Repertoire(think.allowed, core.world, core.base, plans)
        )
        steps, author, cause = None, "search", "the declared effects lead to no plan"
        try:
            steps = await slices.run(problem.search)
        except OutOfTime:
            cause = f"the search found no plan in {self._seconds:g} s"
        except Failure as failure:
            cause = f"the action model cannot be evaluated: {failure.message}"
        if steps is None and (problem.settled or not self._models):
            more = "" if problem.settled else ", and agent.toml lists no [[models]]"
            raise Failure("no_option", cause + more)
        if steps is None:
            ask = partial(self._ask_for_plan, problem, slices, think.goal.functor.name)
            steps, author = await first_answer(self._models, ask)
        return Returned(think.id, make_list(steps))

    async def _ask_for_plan(
        self, problem: Problem, slices: Slices, purpose: str, model: Model
    ) -> tuple[list[Struct], str]:
        room = model.prompt_tokens - min(REPAIR_TOKENS, model.prompt_tokens // 4)
        prompt = await slices.run(partial(problem.prompt, self._mission, room))
        if prompt is None:
            raise Failure("no_option", "none of the listed steps can be used")
        opening, schema = prompt
        messages, faults = opening, []
        while True:
            reply = await model.ask(Request(messages, purpose, schema))
            try:
                steps = await slices.run(partial(problem.accept, reply))
            except Rejected as rejected:
                # A model that makes the same mistake twice will make it a third time.
                if len(faults) == REPAIRS or rejected.message in faults:
                    raise Rejected(f"its plan was rejected: {rejected.message}") from None
                faults.append(rejected.message)
                complaint = f"That plan cannot run: {rejected.message}. Give a corrected one."
                spare = model.prompt_tokens - room - count_tokens(complaint) - 5
                faulty = reply.text.encode()[: max(0, 3 * spare)].decode(errors="ignore")
                messages = [
                    *opening,
                    {"role": "assistant", "content": faulty},
                    {"role": "user", "content": complaint},
                ]
                continue
            if not steps:
                raise Failure("no_option", "it knows no plan")
            return steps, f"model {model.name}"


async def _returned(id: int, work: Callable[[], Awaitable[Returned]]) -> Returned:
    try:
        return await work()
    except Failure as failure:
        return Returned(id, failure=failure)
    except OutOfTime:
        return Returned(id, failure=Failure("no_option", "checking an answer took too long"))
    except RecursionError:
        return Returned(
            id, failure=Failure("limit_exceeded", "the rules nest too deep to plan with")
        )

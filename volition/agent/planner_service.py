"""Answering the cycle's requests for plans and options, each in a task beside the loop."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Final

import structlog

from volition.agent.loop import Loop
from volition.planning.repertoire import Subgoal
from volition.plans.vocabulary import Signature
from volition.runtime.effects import Cancel, RequestGoals, RequestPlan
from volition.runtime.inputs import CallResult
from volition.runtime.ports import Rows, Store
from volition.terms.errors import Failure
from volition.terms.model import Struct, split_list, struct

if TYPE_CHECKING:
    from volition.config import Config
    from volition.llm.client import Model
    from volition.llm.planner import Planner

TO_ANSWER: Final = struct("declined", "")
"""What ``interpret`` gives if no goal fits, but a model can answer the text in words."""


class PlannerService:
    """Loads the planner at start for an agent with models, and for any other on first use."""

    def __init__(self, config: Config | None, loop: Loop, store: Store | None, rows: Rows) -> None:
        self._config = config
        self._loop = loop
        self._commit = store.commit if store else None
        self._usage = rows.get("usage")
        self._planner: Planner | None = None
        self.models: Sequence[Model] = ()
        self._tasks: dict[int, asyncio.Task[None]] = {}

    async def open(self) -> None:
        """Do the slow imports before the agent runs."""
        if self._config and self._config.models:
            planner = await self._load()
            self.models = planner.models
            await planner.start()

    def start(self, effect: RequestPlan | RequestGoals) -> None:
        """Begin work on a request."""
        self._tasks[effect.id] = asyncio.create_task(self._think(effect))

    def cancel(self, effect: Cancel) -> None:
        """Stop work on one request."""
        if task := self._tasks.pop(effect.id, None):
            task.cancel()

    def listed(self) -> Mapping[str, Signature]:
        """What ``[ask] tools`` names."""
        allowed = self._config.ask.tools if self._config else ()
        listed = self._loop.core.acquisition.repertoire(allowed).signatures
        for name in set(allowed) - listed.keys():
            raise ValueError(f"[ask] tools lists {name}, which is no tool, action or goal")
        return listed

    async def goals(self, text: str, allowed: tuple[str, ...]) -> list[Struct]:
        """What a model makes of a request, as for a ``RequestGoals``. Raises ``Failure``."""
        returned = await self._answer(RequestGoals(0, text, allowed))
        if returned.failure:
            raise returned.failure
        return [part for part in split_list(returned.value or 0)[0] if type(part) is Struct]

    async def interpret(self, text: str) -> list[Struct]:
        """As ``goals``, with all those of ``[ask]``. Nothing is adopted."""
        from volition.llm.english.clauses import is_question

        listed = self.listed()
        are_goals = [isinstance(signature, Subgoal) for signature in listed.values()]
        if not any(are_goals) or is_question(text):
            return [TO_ANSWER]
        try:
            found = await self.goals(text, tuple(listed))
        except Failure as failure:
            raise ValueError(failure.message) from None
        # With no tool to carry out an order, a model could only claim to have done so.
        if found[0].functor.name == "declined":
            return found if all(are_goals) else [TO_ANSWER]
        return [answer for answer in found if answer.functor.name == "proposal"]

    def spending(self) -> dict[str, dict[str, float]]:
        """What each model's finished calls have used."""
        return self._planner.budget.settled() if self._planner else {}

    async def record(self, calls: Mapping[str, Any]) -> None:
        """Count the calls of ``volition teach``. Raises ``ValueError``."""
        try:
            await (self._planner or await self._load()).budget.record(calls)
        except Failure as failure:
            raise ValueError(failure.message) from None

    async def close(self) -> None:
        """Abandon the open requests, which a restart makes again."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self._planner:
            await self._planner.close()

    async def _think(self, effect: RequestPlan | RequestGoals) -> None:
        self._loop.post(await self._answer(effect))
        self._tasks.pop(effect.id, None)

    async def _answer(self, effect: RequestPlan | RequestGoals) -> CallResult:
        try:
            planner = self._planner or await self._load()
            return await planner.think(effect, self._loop.core)
        except Exception as error:  # Without an answer, the goal would wait for ever.
            structlog.get_logger().exception("the planner failed")
            failure = Failure("no_option", f"the planner raised {error!r}")
            return CallResult(effect.id, failure=failure)

    async def _load(self) -> Planner:
        await asyncio.to_thread(import_module, "volition.llm.planner")
        await asyncio.to_thread(import_module, "volition.llm.routing")
        from volition.llm.budget import Budget
        from volition.llm.planner import Planner
        from volition.llm.privacy import Privacy
        from volition.llm.routing import Router

        if self._planner is None and (config := self._config):
            budget = Budget(config.budget, self._usage, self._commit)
            core = self._loop.core
            router = Router(config.routes, Privacy(core.solver, core.world.vocabulary))
            self._planner = Planner(config.models, config.mission, budget, admit=router.admit)
        self._planner = self._planner or Planner()
        return self._planner

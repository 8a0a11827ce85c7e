"""Answering the cycle's requests for plans, each in a task beside the loop."""

from __future__ import annotations

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from volition.runtime.effects import Cancel, Think
from volition.runtime.loop import Loop

if TYPE_CHECKING:
    from volition.config import Config
    from volition.reasoning.planner import Planner


class Thinking:
    """Loads the planner at start for an agent with models, and for any other on first use."""

    def __init__(self, config: Config | None, loop: Loop) -> None:
        self._config = config
        self._loop = loop
        self._planner: Planner | None = None
        self._tasks: dict[int, asyncio.Task[None]] = {}

    async def open(self) -> None:
        """Do the slow imports before the agent runs."""
        if self._config and self._config.models:
            await (await self._load()).start()

    def start(self, effect: Think) -> None:
        """Begin to think."""
        self._tasks[effect.id] = asyncio.create_task(self._think(effect))

    def cancel(self, effect: Cancel) -> None:
        """Stop thinking about one request."""
        if task := self._tasks.pop(effect.id, None):
            task.cancel()

    async def close(self) -> None:
        """Abandon the open requests, which a restart makes again."""
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self._planner:
            await self._planner.close()

    async def _think(self, effect: Think) -> None:
        planner = self._planner or await self._load()
        self._loop.post(await planner.think(effect, self._loop.core))
        self._tasks.pop(effect.id, None)

    async def _load(self) -> Planner:
        await asyncio.to_thread(import_module, "volition.reasoning.planner")
        from volition.reasoning.budget import Budget
        from volition.reasoning.planner import Planner

        if self._planner is None:
            config = self._config
            self._planner = (
                Planner(config.models, config.mission, Budget(config.budget))
                if config
                else Planner()
            )
        return self._planner

"""Records ``teach``'s model calls in the agent's state, where ``volition usage`` finds them."""

import asyncio
import json
from typing import Final

from volition.agent.location import AgentLocation
from volition.console.client import Absent, ConsoleError, request
from volition.llm.budget import Budget
from volition.llm.settings import BudgetSettings
from volition.runtime.ports import Changes, StoreError

PURPOSE: Final = "teach"


class UsageRecorder:
    """A state has one writer. So a running agent is handed the rows, and counts them at once."""

    def __init__(self, location: AgentLocation, store: str | None) -> None:
        self._location, self._store = location, store
        self._state = location.state(store)

    def budget(self, limits: BudgetSettings) -> Budget:
        """One that knows of all the calls so far."""
        return Budget(limits, (self._state.read(["usage"]) or {}).get("usage"), self._commit)

    async def _commit(self, changes: Changes) -> None:
        # A budget also folds old calls into totals. That is left to the agent, which does the same.
        rows = {key: json.loads(row) for key, row in changes["usage"].items() if row}
        calls = {key: row for key, row in rows.items() if "at" in row}
        try:
            await asyncio.to_thread(
                request, self._location, "/usage/record", {"calls": calls}, store=self._store
            )
        except Absent:
            async with self._state.open() as stopped:
                await stopped.commit({"usage": {k: json.dumps(row) for k, row in calls.items()}})
        except ConsoleError as error:
            raise StoreError(str(error)) from None

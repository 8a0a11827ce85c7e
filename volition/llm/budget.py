"""The stored account of model calls, and the limits on them."""

import asyncio
import json
import re
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

from volition.llm.settings import BudgetSettings, ModelSettings
from volition.runtime.ports import Changes, StoreError
from volition.terms.errors import Failure

__all__ = ["Budget", "Charge", "summarise"]

HOUR: Final = 3600
DAY: Final = 86_400
FIGURES: Final = ("calls", "input_tokens", "output_tokens", "cost", "seconds")

Commit: TypeAlias = Callable[[Changes], Awaitable[None]]


@dataclass
class Charge:
    """The tokens of one call: an estimate until the server says better."""

    input_tokens: int
    output_tokens: int = 0

    def cost(self, model: ModelSettings) -> float:
        """What these tokens cost on a model."""
        return (
            self.input_tokens * model.input_price + self.output_tokens * model.output_price
        ) / 1e6


class Budget:
    """Keeps the ``usage`` table: a row for each call of the last day, and totals of older ones."""

    def __init__(
        self,
        limits: BudgetSettings,
        rows: Mapping[str, str] | None = None,
        commit: Commit | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._limits = limits
        self._rows: dict[str, dict[str, Any]] = {k: json.loads(v) for k, v in (rows or {}).items()}
        self._commit = commit
        self._clock = clock
        self._slots = asyncio.Semaphore(limits.concurrent_calls)
        self._unsaved: set[str] = set()
        self._under_way: set[str] = set()

    def usage(self) -> dict[str, Any]:
        """What ``volition usage`` shows."""
        return _summary(list(self._rows.values()))

    def settled(self) -> dict[str, dict[str, float]]:
        """The totals by model, without calls under way, whose cost is still an upper bound."""
        rows = [row for key, row in self._rows.items() if key not in self._under_way]
        names = {row["model"] for row in self._rows.values()}
        return {name: _add([row for row in rows if row["model"] == name]) for name in sorted(names)}

    @asynccontextmanager
    async def call(self, model: ModelSettings, purpose: str, tokens: int) -> AsyncIterator[Charge]:
        """Wait for a turn and pay for one call, or raise ``budget_exceeded``."""
        async with self._slots:
            self._fold_old_calls()
            # The most that it can cost is stored first, so neither a kill nor calls made side
            # by side can get past the limits.
            most = Charge(tokens, self._longest_reply(model)).cost(model)
            self._check(most)
            key, started = uuid.uuid4().hex, time.monotonic()
            row = self._rows[key] = dict.fromkeys(FIGURES, 0)
            row.update(model=model.name, purpose=purpose, at=self._clock())
            row.update(calls=1, input_tokens=tokens, cost=most)
            charge = Charge(tokens)
            self._under_way.add(key)
            try:
                await self._save(key)
                yield charge
            finally:
                self._under_way.remove(key)
                row.update(vars(charge), cost=charge.cost(model))
                row.update(seconds=round(time.monotonic() - started, 3))
                await self._save(key)

    async def record(self, calls: Mapping[str, Any]) -> None:
        """Count calls that another process has made for this agent. Raises ``ValueError``."""
        for key, row in calls.items():
            if not (re.fullmatch("[0-9a-f]{32}", key) and _is_a_call(row)):
                raise ValueError("that is not the record of a call")
        self._rows.update(calls)
        for key in calls:
            await self._save(key)

    def _longest_reply(self, model: ModelSettings) -> int:
        """Some servers bill thinking beyond ``max_tokens``, so the last day's calls count too."""
        own = (row for row in self._rows.values() if "at" in row and row["model"] == model.name)
        return max([model.max_tokens, *(row["output_tokens"] for row in own)])

    def _check(self, cost: float) -> None:
        limits, hour_ago = self._limits, self._clock() - HOUR
        today = [row for row in self._rows.values() if "at" in row]
        if sum(row["at"] > hour_ago for row in today) >= limits.calls_per_hour:
            message = f"[budget] calls_per_hour = {limits.calls_per_hour} is used up"
            raise Failure("budget_exceeded", message)
        if cost and cost + sum(row["cost"] for row in today) > limits.cost_per_day:
            message = f"this call could pass [budget] cost_per_day = {limits.cost_per_day:g}"
            raise Failure("budget_exceeded", message)

    def _fold_old_calls(self) -> None:
        day_ago = self._clock() - DAY
        for key in [key for key, row in self._rows.items() if row.get("at", day_ago) < day_ago]:
            old = self._rows.pop(key)
            names = {"model": old["model"], "purpose": old["purpose"]}
            total = json.dumps(list(names.values()))
            self._rows[total] = names | _add([old, self._rows.get(total, {})])
            self._unsaved |= {key, total}

    async def _save(self, key: str) -> None:
        self._unsaved.add(key)
        keys, rows = set(self._unsaved), self._rows
        if self._commit:
            try:
                await self._commit(
                    {"usage": {k: json.dumps(rows[k]) if k in rows else None for k in keys}}
                )
            except StoreError as error:
                raise Failure("model_unavailable", f"its use cannot be recorded: {error}") from None
        self._unsaved -= keys


def _is_a_call(row: object) -> bool:
    if not isinstance(row, dict) or row.keys() != {"model", "purpose", "at", *FIGURES}:
        return False
    are_figures = all(type(row[n]) in (int, float) and 0 <= row[n] < 1e15 for n in ("at", *FIGURES))
    return are_figures and type(row["model"]) is type(row["purpose"]) is str


def summarise(rows: Mapping[str, str]) -> dict[str, Any]:
    """The totals of a stored ``usage`` table, with breakdowns by model and by purpose."""
    return _summary([json.loads(row) for row in rows.values()])


def _summary(rows: list[dict[str, Any]]) -> dict[str, Any]:
    def by(field: str) -> dict[str, Any]:
        names = sorted({row[field] for row in rows})
        return {name: _add([row for row in rows if row[field] == name]) for name in names}

    latest = sorted((row for row in rows if "at" in row), key=lambda row: row["at"])
    return _add(rows) | {"models": by("model"), "purposes": by("purpose"), "latest": latest}


def _add(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {figure: round(sum(row.get(figure, 0) for row in rows), 9) for figure in FIGURES}

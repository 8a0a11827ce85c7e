"""Prometheus metrics and a health check. They hold counts only, so they need no token."""

import asyncio
import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Final

from volition.agent.running import Agent, NotRunning
from volition.console.inspecting import Inspector, counts
from volition.console.server import Page, Refusal, Routes

PATIENCE_SECONDS: Final = 3
_GAUGES: Final = {
    "beliefs": "Facts believed.",
    "desires": "Declared goals that are wanted or pursued.",
    "intentions": "Intentions under way.",
    "events": "Events waiting for a plan.",
    "pending": "Requests waiting for a person.",
    "outbox": "Messages that the broker has yet to take.",
}
_COUNTERS: Final = {
    "message": ("messages", "Messages that a percept has read."),
    "action": ("actions", "Actions and tool calls."),
    "forbidden": ("forbidden", "Actions that a guard has forbidden."),
    "failed": ("failures", "Failed intentions, and failed plans for declared goals."),
    "adopted": ("goals_adopted", "Declared goals adopted."),
    "achieved": ("goals_achieved", "Declared goals achieved."),
    "given up": ("goals_given_up", "Declared goals given up."),
    "dropped": ("goals_dropped", "Declared goals dropped."),
}
_SPENDING: Final = ("calls", "input_tokens", "output_tokens", "cost")


def monitoring_routes(agent: Agent) -> Routes:
    """``GET /metrics`` and ``GET /health``."""

    async def metrics(_: dict[str, Any]) -> Page:
        try:
            text = await _metrics(agent)
        except (NotRunning, ValueError) as error:
            raise Refusal(str(error), HTTPStatus.SERVICE_UNAVAILABLE) from None
        return Page(text.encode(), "text/plain; version=0.0.4; charset=utf-8")

    async def health(_: dict[str, Any]) -> Page:
        word = await _health(agent)
        status = HTTPStatus.OK if word in ("ok", "paused") else HTTPStatus.SERVICE_UNAVAILABLE
        return Page(json.dumps({"status": word}).encode(), status=status)

    return {"GET /metrics": metrics, "GET /health": health}


async def _health(agent: Agent) -> str:
    try:
        loop = agent.internals[1]
        # This goes through the whole loop, so a store that cannot be written shows too.
        await asyncio.wait_for(loop.committed(), PATIENCE_SECONDS)
    except NotRunning:
        return "stopping"
    except TimeoutError:
        return "stuck"
    if loop.core.world.has_broker and not loop.core.intake.connected:
        return "disconnected"
    return "paused" if loop.paused else "ok"


async def _metrics(agent: Agent) -> str:
    definition, loop = agent.internals
    core, lines = loop.core, list[str]()

    def add(name: str, doc: str, values: Mapping[str, float]) -> None:
        kind = "counter" if name.endswith("_total") else "gauge"
        lines.extend((f"# HELP volition_{name} {doc}", f"# TYPE volition_{name} {kind}"))
        for model, value in values.items():
            labels = f"agent={_quoted(agent.name)}" + (f",model={_quoted(model)}" if model else "")
            lines.append(f"volition_{name}{{{labels}}} {value}")

    add("connected", "Whether the broker link is up.", {"": int(core.intake.connected)})
    add("paused", "Whether an operator has paused the agent.", {"": int(loop.paused)})
    for name, value in counts(core).items():
        add(name, _GAUGES[name], {"": value})
    for kind, (name, doc) in _COUNTERS.items():
        add(f"{name}_total", doc, {"": core.trace.totals[kind]})
    if definition.config and definition.config.models:
        models = (await Inspector(agent).thinking())["usage"]["models"]
        for figure in _SPENDING:
            doc = f"The {figure.replace('_', ' ')} of each model."
            add(f"model_{figure}_total", doc, {name: m[figure] for name, m in models.items()})
    return "\n".join([*lines, ""])


def _quoted(label: str) -> str:
    return '"{}"'.format(label.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))

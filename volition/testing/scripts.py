"""Stand-ins for tools and models. Neither is really called unless a test says so."""

import asyncio
from collections import deque
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Final, TypeVar

from volition.agent.definition import Definition
from volition.mind import Mind
from volition.runtime.effects import Call, RequestGoals, RequestPlan
from volition.runtime.inputs import CallResult
from volition.terms.durations import show_duration
from volition.terms.errors import Failure
from volition.terms.model import Term
from volition.terms.printer import brief
from volition.tools.toolbox import Toolbox

T = TypeVar("T")
WANTS_A_MODEL: Final = "agent.toml lists no [[models]]"
"""How a planner without models says that it would have asked one."""


@dataclass(frozen=True)
class Script:
    """An outcome, and how many milliseconds it takes."""

    value: Term | None = None
    fails: str | None = None
    real: bool = False
    takes: float = 0


class Scripts:
    """Answers the cycle's calls and requests. Each answer comes with the time that it takes."""

    def __init__(self, definition: Definition) -> None:
        self._tools = definition.tools
        self.has_models = bool(definition.config and definition.config.models)
        self.tools: dict[str, Script] = {}
        self.plans: deque[Script] = deque()
        self.goals: deque[Script] = deque()

    def attach(self, core: Mind) -> None:
        """The agent has started with this core."""

    def call(self, call: Call) -> tuple[float, CallResult]:
        """Check a call's arguments as the daemon would, and follow the tool's script."""
        tool, script = self._tools[call.name], self.tools.get(call.name)
        try:
            tool.arguments(call.args)
        except Failure as failure:
            return 0, CallResult(call.id, failure=failure)
        if script is None and tool.signature.result is not None:
            raise AssertionError(
                f"the agent called {call.name}({','.join(map(brief, call.args))}), which has no "
                "script. Say what this tool returns, or that it is real, before that step."
            )
        script = script or Script()
        if (timeout := tool.policy.timeout) is not None and script.takes > timeout:
            error = "action_failed" if tool.policy.repeatable else "outcome_unknown"
            message = f"{call.name} timed out after {show_duration(timeout)}"
            return timeout, CallResult(call.id, failure=Failure(error, message))
        if script.real:
            return script.takes, _finish(self._really(call))
        return _follow(script, call.id, "action_failed")

    async def _really(self, call: Call) -> CallResult:
        ended: asyncio.Future[CallResult] = asyncio.get_running_loop().create_future()
        Toolbox([self._tools[call.name]], ended.set_result).start(call)
        return await ended

    def think(self, think: RequestPlan, core: Mind) -> tuple[float, CallResult]:
        """Really search. Only if that leaves the goal to a model is its next plan used."""
        from volition.llm.planner import Planner

        searched = _finish(Planner().think(think, core))
        if self.has_models and searched.failure and WANTS_A_MODEL in searched.failure.message:
            return _next(self.plans, think.id)
        return 0, searched

    def consider(self, consider: RequestGoals) -> tuple[float, CallResult]:
        """The model's next proposal of goals."""
        return _next(self.goals, consider.id)


def _next(answers: deque[Script], id: int) -> tuple[float, CallResult]:
    silence = Script(fails="the test has scripted no answer for the model")
    return _follow(answers.popleft() if answers else silence, id, "model_unavailable")


def _follow(script: Script, id: int, error: str) -> tuple[float, CallResult]:
    failure = None if script.fails is None else Failure(error, script.fails)
    return script.takes, CallResult(id, script.value, failure, "a scripted model")


def _finish(work: Coroutine[Any, Any, T]) -> T:
    """On another thread if, as in an async test, an event loop is running on this one."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        with closing(asyncio.new_event_loop()) as loop:
            return loop.run_until_complete(work)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()

"""Running tool calls beside the cycle, so that each holds up only its own intention."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING, Final

from volition.runtime.effects import Call
from volition.runtime.inputs import CallResult
from volition.terms.durations import show_duration
from volition.terms.errors import Failure
from volition.tools.declaration import KEY
from volition.tools.exits import contain_exits

if TYPE_CHECKING:
    from volition.tools.schema import Tool

MAX_THREADS: Final = 1000
"""How many calls of one sync tool run at once. Further calls of that tool wait their turn."""
IDLE_SECONDS: Final = 30
QUICK_SECONDS: Final = 0.0003
"""If a tool's last call took less, the event loop waits this long for its next. Being woken through
the loop's socket would cost more than the whole of such a call."""
MAX_MESSAGE: Final = 2000


class Toolbox:
    """Starts calls, and reports the end of each one once, on the event loop."""

    def __init__(self, tools: Iterable[Tool], report: Callable[[CallResult], None]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._threads = {name: _Threads(name) for name in self._tools}
        self._report = report
        self._loop = asyncio.get_running_loop()
        self._open: dict[int, asyncio.TimerHandle | None] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._outcomes: SimpleQueue[CallResult] = SimpleQueue()
        self._collecting = False
        """Whether the event loop will look at the outcomes without being woken."""
        self._is_quick: dict[str, bool] = {}
        if any(tool.is_async for tool in self._tools.values()):
            contain_exits(self._loop)

    def start(self, call: Call) -> None:
        """Begin a call."""
        tool = self._tools.get(call.name)
        self._open[call.id] = None
        if tool is None:
            self._end(_failed(call, f"there is no longer a tool named {call.name}"))
            return
        if (timeout := tool.policy.timeout) is not None:
            self._open[call.id] = self._loop.call_later(timeout / 1000, self._expire, tool, call)
        if tool.is_async:
            self._tasks[call.id] = self._loop.create_task(self._await(tool, call))
            return
        try:
            self._threads[tool.name].submit(partial(copy_context().run, self._run, tool, call))
        except RuntimeError as error:
            self._end(_failed(call, f"{call.name} was not called: {error}"))
            return
        if self._is_quick.get(tool.name) and not self._collecting:
            self._collecting = True
            self._loop.call_soon(self._await_outcome)

    def close(self) -> None:
        """Abandon the calls that are still running. A restart applies their repeat policy."""
        for pending in (*self._open.values(), *self._tasks.values()):
            if pending:
                pending.cancel()
        self._open.clear()

    def _run(self, tool: Tool, call: Call) -> None:
        if call.id not in self._open:  # It timed out while it waited for a thread.
            return
        KEY.set(call.key)
        began = monotonic()
        try:
            outcome = CallResult(call.id, tool.result(tool.function(*tool.arguments(call.args))))
        except BaseException as error:  # Not even sys.exit in a tool ends more than its step.
            outcome = _raised(call, error)
        self._is_quick[tool.name] = monotonic() - began < QUICK_SECONDS
        self._outcomes.put(outcome)
        # Waking the loop costs a switch of threads, so calls that end together share one.
        if not self._collecting:
            self._collecting = True
            with suppress(RuntimeError):  # The event loop has closed.
                self._loop.call_soon_threadsafe(self._collect)

    def _await_outcome(self) -> None:
        with suppress(Empty):
            self._end(self._outcomes.get(timeout=QUICK_SECONDS))
        self._collect()

    def _collect(self) -> None:
        self._collecting = False
        while not self._outcomes.empty():
            self._end(self._outcomes.get())

    async def _await(self, tool: Tool, call: Call) -> None:
        KEY.set(call.key)
        try:
            value = await tool.function(*tool.arguments(call.args))
            outcome = CallResult(call.id, tool.result(value))
        except BaseException as error:
            outcome = _raised(call, error)
        del self._tasks[call.id]
        self._end(outcome)

    def _expire(self, tool: Tool, call: Call) -> None:
        error = "action_failed" if tool.policy.repeatable else "outcome_unknown"
        message = f"{call.name} timed out after {show_duration(tool.policy.timeout or 0)}"
        self._end(CallResult(call.id, failure=Failure(error, message)))
        if task := self._tasks.get(call.id):
            task.cancel()

    def _end(self, outcome: CallResult) -> None:
        if outcome.call in self._open:
            if timer := self._open.pop(outcome.call):
                timer.cancel()
            self._report(outcome)


def _failed(call: Call, message: str) -> CallResult:
    return CallResult(call.id, failure=Failure("action_failed", message[:MAX_MESSAGE]))


def _raised(call: Call, error: BaseException) -> CallResult:
    if isinstance(error, Failure):
        return CallResult(call.id, failure=Failure(error.error, error.message[:MAX_MESSAGE]))
    message = type(error).__name__
    with suppress(Exception):
        if detail := str(error):
            message += f": {detail}"
    return _failed(call, message)


class _Threads:
    """Reused daemon threads. The standard pool would make exit wait for a call that hangs.

    While jobs wait there is always a spare thread, and the one that takes a job starts the next
    spare. So a burst of quick calls needs few threads, and the loop never waits to start many.
    """

    def __init__(self, name: str) -> None:
        self._name = f"tool-{name}"
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._threads = self._spare = 0

    def submit(self, job: Callable[[], None]) -> None:
        with self._lock:
            self._keep_a_spare()
            self._jobs.put(job)

    def _keep_a_spare(self) -> None:
        if not self._spare and self._threads < MAX_THREADS:
            threading.Thread(target=self._work, name=self._name, daemon=True).start()
            self._threads += 1
            self._spare += 1

    def _work(self) -> None:
        while job := self._next_job():
            job()
            with self._lock:
                self._spare += 1

    def _next_job(self) -> Callable[[], None] | None:
        """None ends a thread that has been idle for long."""
        while True:
            try:
                job = self._jobs.get(timeout=IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if self._jobs.empty():
                        self._threads -= 1
                        self._spare -= 1
                        return None
            else:
                with self._lock:
                    self._spare -= 1
                    if not self._jobs.empty():
                        with suppress(RuntimeError):  # Then the others wait for a free thread.
                            self._keep_a_spare()
                return job

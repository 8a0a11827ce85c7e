import asyncio
import datetime
import enum
import threading
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from volition import idempotency_key, tool
from volition.runtime.effects import Call
from volition.terms.convert import from_python, to_python
from volition.terms.model import struct
from volition.tools import toolbox
from volition.tools.schema import Tool
from volition.tools.toolbox import Toolbox


class ToolCaller:
    def __init__(self, *functions):
        self.results = asyncio.Queue()
        self.box = Toolbox(map(Tool, functions), self.results.put_nowait)
        self.ids = count()

    def start(self, name, *args):
        id = next(self.ids)
        self.box.start(Call(id, name, tuple(map(from_python, args)), f"key-{id}"))
        return id

    async def next(self):
        return await asyncio.wait_for(self.results.get(), 20)


async def call(function, *args):
    caller = ToolCaller(function)
    caller.start(function.__name__, *args)
    return await caller.next()


def echo_of(hint):
    def echo(value):
        return repr(value)

    echo.__annotations__ = {"value": hint}
    return echo


class Mode(enum.Enum):
    ECO = "eco"


@dataclass
class Point:
    x: int


class Weather(BaseModel):
    day: datetime.date
    at: Point


def test_the_signature_comes_from_the_hints_and_the_docstring():
    @tool(repeat="safe", timeout="1m30s")
    def forecast(city: Annotated[str, Field(description="Where")], days: int = 1) -> float:
        """Tomorrow's temperature."""
        return 3.5

    made = Tool(forecast)
    assert made.signature.parameters == {
        "city": {"type": "string", "description": "Where"},
        "days": {"type": "integer", "default": 1},
    }
    assert made.signature.doc == "Tomorrow's temperature."
    assert made.signature.result == {"type": "number"}
    assert list(made.signature.arities) == [1, 2, 3]
    assert (made.policy.repeatable, made.policy.timeout) == (True, 90_000)
    assert forecast("Oslo") == 3.5


@pytest.mark.parametrize(
    ("hint", "given", "received"),
    [
        (str, struct("oslo"), "oslo"),
        (str, struct("true"), "true"),
        (bool, struct("true"), True),
        (float, 4, 4.0),
        (int, 4.0, 4),
        (int, "12", 12),
        (int | None, None, None),
        (list[int], [1, 2], [1, 2]),
        (Mode, struct("eco"), Mode.ECO),
        (Point, {"x": 1}, Point(1)),
        (datetime.date, "2027-03-28", datetime.date(2027, 3, 28)),
    ],
)
async def test_an_argument_arrives_as_its_hint_says(hint, given, received):
    assert (await call(echo_of(hint), given)).value == repr(received)


@pytest.mark.parametrize(
    ("hint", "given"),
    [(int, "x"), (int, 1.5), (int, "012"), (bool, "yes"), (bool, 1), (Literal["ON"], "on")],
)
async def test_a_wrong_argument_fails_the_step_and_is_named(hint, given):
    failure = (await call(echo_of(hint), given)).failure
    assert failure.error == "action_failed"
    assert "echo: argument value" in failure.message


async def test_models_and_dataclasses_come_back_as_maps():
    async def weather() -> list[Weather]:
        return [Weather(day=datetime.date(2027, 1, 2), at=Point(3))]

    assert to_python((await call(weather)).value) == [{"day": "2027-01-02", "at": {"x": 3}}]


@pytest.mark.parametrize("value", [object(), float("nan")])
async def test_a_result_that_no_term_can_hold_fails_the_step(value):
    def odd():
        return value

    assert "a plan cannot hold" in (await call(odd)).failure.message


@pytest.mark.parametrize("error", [OSError("no route"), SystemExit(3), asyncio.CancelledError()])
async def test_whatever_a_tool_raises_only_fails_its_step(error):
    def plain():
        raise error

    async def awaited():
        raise error

    for function in (plain, awaited):
        failure = (await call(function)).failure
        assert failure.error == "action_failed"
        assert type(error).__name__ in failure.message and str(error) in failure.message


@pytest.mark.parametrize(
    ("repeat", "error"), [("safe", "action_failed"), ("never", "outcome_unknown")]
)
async def test_a_timeout_is_reported_once_by_the_repeat_policy(repeat, error):
    release = threading.Event()

    @tool(repeat=repeat, timeout="20ms")
    def plain():
        release.wait(20)

    @tool(repeat=repeat, timeout="20ms")
    async def awaited():
        await asyncio.Event().wait()

    caller = ToolCaller(plain, awaited, echo_of(int))
    for name in ("plain", "awaited"):
        caller.start(name)
        assert (await caller.next()).failure.error == error
    release.set()
    assert caller.start("echo", 1) == (await caller.next()).call


async def test_hung_calls_hold_up_no_other_call(monkeypatch):
    monkeypatch.setattr(toolbox, "MAX_THREADS", 80)
    release = threading.Event()

    def fetch(hang: bool):
        return hang and release.wait(60)

    caller = ToolCaller(fetch, echo_of(int))
    for _ in range(70):
        caller.start("fetch", True)
    assert caller.start("fetch", False) == (await caller.next()).call
    for _ in range(30):
        caller.start("fetch", True)
    assert caller.start("echo", 1) == (await caller.next()).call
    release.set()
    assert len({(await caller.next()).call for _ in range(100)}) == 100


async def test_each_call_reads_its_own_idempotency_key():
    def plain():
        return idempotency_key()

    async def awaited():
        await asyncio.sleep(0)
        return idempotency_key()

    caller = ToolCaller(plain, awaited)
    ids = [caller.start(name) for name in ("plain", "awaited") * 3]
    results = [await caller.next() for _ in ids]
    assert {r.call: r.value for r in results} == {id: f"key-{id}" for id in ids}
    with pytest.raises(RuntimeError):
        idempotency_key()


async def test_a_call_to_a_tool_that_is_gone_fails_cleanly():
    caller = ToolCaller()
    caller.start("retired")
    assert "no longer a tool named retired" in (await caller.next()).failure.message


async def test_a_method_can_be_a_tool():
    class Pump:
        @tool(repeat="safe")
        def start(self, speed: int) -> str:
            return f"at {speed}"

    assert Tool(Pump().start).policy.repeatable
    assert (await call(Pump().start, 3)).value == "at 3"


async def test_a_tool_that_has_been_quick_holds_nothing_up_when_it_hangs(monkeypatch):
    monkeypatch.setattr(toolbox, "QUICK_SECONDS", 0.2)
    released = threading.Event()

    def work(hangs: bool) -> bool:
        return hangs and released.wait(20)

    caller = ToolCaller(work)
    for _ in range(3):
        assert caller.start("work", False) == (await caller.next()).call
    hung = caller.start("work", True)
    await asyncio.sleep(0.01)
    assert caller.start("work", False) == (await caller.next()).call
    released.set()
    result = await caller.next()
    assert (result.call, to_python(result.value)) == (hung, True)

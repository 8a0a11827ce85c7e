"""What the control API can ask of an agent."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from http import HTTPStatus
from typing import Any, TypeVar

from volition.agent.agent import Agent, NotRunning, Outcome
from volition.console.history import HistoryQueries
from volition.console.inspector.lists import Lists
from volition.console.inspector.paging import SHOWN, Query
from volition.console.inspector.status import Status
from volition.console.inspector.traces import WholeTrace
from volition.console.inspector.why import Why
from volition.console.page_files import PAGES
from volition.console.questions import Questions
from volition.console.server import Routes
from volition.console.teaching import Proposals
from volition.http_server import Refusal
from volition.mind import Mind
from volition.plans.program import LoadError
from volition.runtime.ports import StoreError

T = TypeVar("T")


def routes(agent: Agent) -> Routes:
    """The routes of the control API.

    An order is answered ``{"succeeded": ..., "reason": ...}`` once its effect is committed. The
    answers to questions, requests in words and memory are in docs/control-api.md.
    """

    async def manage(body: dict[str, Any]) -> Outcome:
        await agent.manage(_field(body, "order", str))
        return Outcome(True)

    async def goal(body: dict[str, Any]) -> Outcome:
        if _field(body, "wait", bool, False):
            return await agent.achieve(_field(body, "goal", str))
        await agent.adopt(_field(body, "goal", str))
        return Outcome(True)

    async def believe(body: dict[str, Any]) -> Outcome:
        old, new = (_field(body, key, str) if key in body else None for key in ("remove", "add"))
        if old is None and new is None:
            raise Refusal('"add" or "remove" must be given, as str')
        await agent.revise(old, new)
        return Outcome(True)

    async def device(body: dict[str, Any]) -> Outcome:
        id, key = _field(body, "id", str), _field(body, "key", str, "state")
        if "value" not in body:
            raise Refusal('"value" must be given')
        if agent.running_loop().core.entities is None:
            raise Refusal("this agent has no devices; add [devices] to agent.toml, and restart it")
        return await agent.achieve("dev::ensure", id, *[key] * (key != "state"), body["value"])

    async def memory(body: dict[str, Any]) -> dict[str, Any]:
        if agent.memory is None:
            raise Refusal("this agent has no memory; add [memory] to agent.toml, and restart it")
        method, args = _field(body, "method", str), _field(body, "args", list)
        return {"result": await agent.memory.perform(method, args)}

    async def record_usage(body: dict[str, Any]) -> Outcome:
        await agent.record_usage(_field(body, "calls", dict))
        return Outcome(True)

    async def modules(_: dict[str, Any]) -> list[dict[str, Any]]:
        return agent.running_loop().present().modules.view()

    questions = Questions(agent.ask, agent.query)
    history, proposals = HistoryQueries(agent), Proposals(agent)

    async def question(body: dict[str, Any]) -> dict[str, Any]:
        flags = (_field(body, name, bool, False) for name in ("continue", "confirm"))
        return await questions.put(_field(body, "text", str), *flags)

    return {
        "POST /question": _route(question),
        "POST /question/confirm": _route(
            lambda body: questions.confirm(_field(body, "id", str), _field(body, "yes", bool))
        ),
        "POST /question/news": _route(lambda body: questions.news(_field(body, "id", str))),
        "POST /teach": _route(lambda body: proposals.propose(_field(body, "text", str))),
        "POST /teach/install": _route(lambda body: proposals.install(_field(body, "id", str))),
        "POST /usage/record": _route(record_usage),
        "POST /memory": _route(memory),
        **_inspector(agent),
        "POST /history": _route(history.timeline),
        "POST /history/series": _route(history.series),
        "POST /history/why": _route(history.why),
        "POST /ask": _route(lambda body: agent.interpret(_field(body, "text", str))),
        "POST /forget": _route(lambda body: agent.forget_plan(_field(body, "id", str))),
        "POST /manage": _route(manage),
        "POST /modules": _route(modules),
        "POST /enable": _route(lambda body: agent.enable(_field(body, "module", str))),
        "POST /disable": _route(lambda body: agent.disable(_field(body, "module", str))),
        "POST /goal": _route(goal),
        "POST /believe": _route(believe),
        "POST /device": _route(device),
        "POST /approve": _route(lambda body: agent.approve(_field(body, "id", int))),
        "POST /reject": _route(lambda body: agent.reject(_field(body, "id", int))),
        "POST /drop": _route(lambda body: agent.drop(_field(body, "id", int))),
    }


def _inspector(agent: Agent) -> Routes:
    """The inspector's page, and the routes from which it fetches what it shows."""

    def core() -> Mind:
        return agent.running_loop().present()

    config, store = agent.definition.config, agent.storage
    assert config is not None and store is not None
    trace = WholeTrace(core, store)
    lists, reasons = Lists(core, store, trace), Why(core, trace)
    status = Status(agent.running_loop, config, lambda: agent.reload_refused)

    def page(body: dict[str, Any]) -> Awaitable[object]:
        offset, limit = _field(body, "offset", int, 0), _field(body, "limit", int, SHOWN)
        query = Query(_field(body, "search", str, ""), offset, limit)
        return lists.page(_field(body, "of", str), query)

    def why(body: dict[str, Any]) -> Awaitable[object]:
        if "goal" in body:
            return reasons.term(_field(body, "goal", str))
        return reasons.entry(_field(body, "n", int, 0), _field(body, "id", int, 0))

    async def overview(_: dict[str, Any]) -> object:
        return status.basics() | lists.overview()

    async def pause(body: dict[str, Any]) -> object:
        agent.running_loop().pause(_field(body, "paused", bool))
        return {}

    async def step(_: dict[str, Any]) -> object:
        await agent.running_loop().step()
        return {}

    return {
        **PAGES,
        "POST /status": _route(lambda body: status.read()),
        "POST /list": _route(page),
        "POST /overview": _route(overview),
        "POST /beliefs": _route(lambda body: lists.first_beliefs(_field(body, "search", str, ""))),
        "POST /thinking": _route(lambda body: lists.thinking()),
        "POST /why": _route(why),
        "POST /pause": _route(pause),
        "POST /step": _route(step),
    }


def _route(
    act: Callable[[dict[str, Any]], Awaitable[object]],
) -> Callable[[dict[str, Any]], Awaitable[object]]:
    async def answer(body: dict[str, Any]) -> object:
        try:
            outcome = await act(body)
            return asdict(outcome) if isinstance(outcome, Outcome) else outcome
        except (LoadError, ValueError) as error:
            raise Refusal(str(error)) from None
        except (NotRunning, StoreError) as error:
            raise Refusal(str(error), HTTPStatus.SERVICE_UNAVAILABLE) from None

    return answer


def _field(body: dict[str, Any], name: str, kind: type[T], default: T | None = None) -> T:
    value = body.get(name, default)
    if type(value) is not kind:
        raise Refusal(f'"{name}" must be given, as {kind.__name__}')
    return value

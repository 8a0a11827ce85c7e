"""An agent with its parts plugged in, and what a program can ask of it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import structlog

from volition.agent import logs
from volition.agent.assembly import Assembly, Parts
from volition.agent.definition import Definition
from volition.agent.local_transport import LocalEndpoint, LocalNetwork, Peers
from volition.agent.location import AgentLocation, location_at
from volition.agent.loop import Loop
from volition.agent.reloader import Reloader
from volition.beliefs.builtins import Builtin
from volition.plans.parser import parse_term
from volition.plans.program import Program
from volition.runtime.effects import RequestOutcome
from volition.runtime.inputs import (
    Adopt,
    Answer,
    Believe,
    Drop,
    Forget,
    Input,
    Managed,
    Replace,
    SwitchModule,
)
from volition.runtime.modules import versions_in
from volition.social.lifecycle import ORDERS
from volition.social.messages import is_name
from volition.store import Storage
from volition.terms.convert import from_python, to_python
from volition.terms.errors import Failure
from volition.terms.model import Functor, Struct
from volition.terms.printer import show
from volition.terms.unification import variables
from volition.transport import BrokerTransport

T = TypeVar("T")


class NotRunning(RuntimeError):
    """The agent has not been started, or stopped before it could answer."""


@dataclass(frozen=True)
class Outcome:
    """How a goal or a request ended. True if it succeeded."""

    succeeded: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return self.succeeded


@dataclass(frozen=True)
class Placement:
    """What a fleet settles for an agent that, on its own, would see to these itself."""

    storage: Storage | None = None
    """Its state, already open. The fleet also releases it."""
    starts_broker: bool = True
    peers: Peers | None = None
    on_online: Callable[[], None] = lambda: None


class Agent:
    """An agent folder or a lone plan file, which runs inside ``async with``.

    Making one reads and checks its files, and raises ``LoadError`` if they have mistakes.
    ``tools`` adds tools, internal actions and functions to those of ``tools.py``, ``output`` gets
    what plans print, and ``watch`` reloads plan files when they are saved. ``name`` names a lone
    file's agent. With ``dry_run`` it starts from a new state that is thrown away, and only logs
    what it would publish or call. ``store`` is the URL of a PostgreSQL database for its state.

    A belief or goal is given as a name and Python values, as in ``believe("temp", room, 4.5)``.
    Values are never parsed. A name alone is read as AgentSpeak, as in ``forget("temp(_, _)")``,
    so it must not be built from untrusted text.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        tools: Iterable[Callable[..., Any] | Builtin] = (),
        output: Callable[[str], object] = lambda text: print(text, end="", flush=True),
        watch: bool = True,
        name: str | None = None,
        dry_run: bool = False,
        store: str | None = None,
    ) -> None:
        if not structlog.is_configured():
            logs.configure()
        self.location = location = (
            path if isinstance(path, AgentLocation) else location_at(Path(path))
        )
        if name is not None and not (is_name(name) and location is None):
            raise ValueError("only a lone plan file can be given a name, and one without /, + or #")
        self.store_url = store
        """Not public API."""
        definition = Definition(location or Path(path), tools, name=name, last_good=self._last_good)
        self.name = definition.world.name
        self.folder = definition.folder
        self.output = output
        self.memory = definition.features.memory if definition.features else None
        broker = definition.config and definition.config.broker
        self.hosts = (broker.url.host, broker.url.port) if broker and broker.embedded else None
        """Where it starts an embedded broker. Set it to None if another agent does that."""
        self.dry_run = dry_run
        self.storage: Storage | None = None
        """Its open state. Whoever sets this before the start also releases it."""
        self._assembly = Assembly
        if dry_run:
            from volition.agent.dry_run import DryRunAssembly

            self._assembly = DryRunAssembly
        self._reloader = Reloader(definition, watch)
        self._resources = AsyncExitStack()
        self._parts: Parts | None = None
        self._life: asyncio.Task[int] | None = None
        self._stop_wanted = False
        self._tickets = count(1)
        self._outcomes: dict[int, asyncio.Future[Outcome]] = {}

    def _last_good(self) -> dict[str, str]:
        """The modules' stored versions. They are read only if a module does not load."""
        rows = self.location and self.location.state(self.store_url).read(["meta"])
        return versions_in(rows["meta"]) if rows else {}

    async def __aenter__(self) -> Self:
        await self.start_at(self.join(LocalNetwork(), Placement()), Placement())
        return self

    def join(self, network: LocalNetwork, placement: Placement) -> LocalEndpoint:
        """Take an address among other agents. Not public API."""
        return LocalEndpoint(
            self.name,
            self.definition.config,
            network,
            bypass_broker=self.dry_run,
            peers=placement.peers,
            on_online=placement.on_online,
        )

    async def start_at(self, endpoint: LocalEndpoint, placement: Placement) -> None:
        """Start, as ``async with`` does, at an address from ``join``. Not public API."""
        if self._life is not None:
            raise RuntimeError("an Agent runs once; make another to start again")
        with structlog.contextvars.bound_contextvars(agent=self.name):
            async with AsyncExitStack() as stack:
                assembly = self._assembly(self.definition, endpoint, stack)
                self.storage = self.storage or placement.storage
                if self.location and not self.storage:
                    self.storage = await assembly.open_store(self.location, self.store_url)
                parts = await assembly.assemble(
                    self.program, self.storage, lambda text: self.output(text), self._finish
                )
                if self.hosts and placement.starts_broker:
                    await assembly.host_broker(*self.hosts)
                services = [self._reloader.run(endpoint.reload), *(run() for run in parts.services)]
                main = parts.loop.run(parts.host)
                self._life = asyncio.create_task(_run_together(main, *services))
                self._parts, self._resources = parts, stack.pop_all()
        if self._stop_wanted:
            parts.loop.stop()

    async def __aexit__(self, *_: object) -> None:
        async with self._resources:
            self.stop()
            assert self._life is not None
            await self._life

    def stop(self) -> None:
        """Begin to stop. The agent first waits up to 2 s for deliveries and tool calls."""
        self._stop_wanted = True
        if self._parts:
            self._parts.loop.stop()

    async def wait(self) -> int:
        """Wait until the agent has stopped, by ``stop`` or ``.stopMAS``, and give its exit code."""
        if self._life is None:
            raise NotRunning(f"{self.name} has not been started")
        return await asyncio.shield(self._life)

    def reload(self) -> None:
        """Read the plans and ``agent.toml`` again. After a mistake in them, nothing changes."""
        self._reloader.request()

    async def believe(self, name: str, *values: object) -> None:
        """Add a belief, and return once it is committed."""
        await self._tell(Believe(_ground(_literal(name, values))))

    async def forget(self, name: str, *values: object) -> None:
        """Remove every belief that matches, and return once that is committed."""
        await self._tell(Believe(_literal(name, values), holds=False))

    async def adopt(self, name: str, *values: object) -> None:
        """Hand over a goal, and return once it is committed."""
        await self._tell(Adopt(_literal(name, values)))

    async def achieve(self, name: str, *values: object) -> Outcome:
        """Hand over a goal, and wait for its end. Cancelling the wait does not drop the goal."""
        return await self._ask(lambda ticket: Adopt(_literal(name, values), ticket))

    async def approve(self, id: int) -> Outcome:
        """Say yes to an entry of ``bdi::pending``."""
        return await self._ask(lambda ticket: Answer(id, True, ticket))

    async def reject(self, id: int) -> Outcome:
        """Say no to an entry of ``bdi::pending``."""
        return await self._ask(lambda ticket: Answer(id, False, ticket))

    async def drop(self, id: int) -> Outcome:
        """End an intention."""
        return await self._ask(lambda ticket: Drop(id, ticket))

    async def disable(self, module: str) -> Outcome:
        """End a module's intentions and stop its events, until ``enable``. Its guards stay."""
        return await self._ask(lambda ticket: SwitchModule(module, False, ticket))

    async def enable(self, module: str) -> Outcome:
        """Have a disabled module run again."""
        return await self._ask(lambda ticket: SwitchModule(module, True, ticket))

    async def forget_plan(self, id: str) -> Outcome:
        """Remove a learned plan."""
        return await self._ask(lambda ticket: Forget(id, ticket))

    async def interpret(self, text: str) -> dict[str, Any]:
        """The ``goals`` that a model finds in a request, or why it is ``declined``. None is
        adopted. Raises ``ValueError`` if no model can answer."""
        self.running_loop()
        task = asyncio.ensure_future(self._started.planner.interpret(text))
        try:
            answers = await self._while_running(task)
        finally:
            task.cancel()
        if answers[0].functor.name == "declined":
            return {"goals": [], "declined": answers[0].args[0]}
        return {"goals": [{"goal": show(a.args[0]), "reason": a.args[1]} for a in answers]}

    async def manage(self, order: str) -> None:
        """``suspend`` lets other agents' messages wait, until ``resume``. ``stop`` ends this agent
        alone."""
        if order not in ORDERS:
            raise ValueError(f"an order is one of {', '.join(ORDERS)}")
        await self._tell(Managed(order))

    async def ask(
        self,
        text: str,
        *,
        resume: bool = False,
        step: Callable[[str], object] = lambda line: None,
        confirm: Callable[[str], Awaitable[bool]] | None = None,
    ) -> str:
        """Answer a question, or carry out a request with what ``[ask]`` lists, and give the report.

        ``resume`` goes on from the last text, and ``step`` hears of each tool call. ``confirm`` is
        asked about what a model made of the words; without it, no goal is started. Raises
        ``ValueError`` if there is no answer or anything is left undone, with the report.
        """
        self.running_loop()
        module = await asyncio.to_thread(import_module, "volition.agent.ask.assistant")
        assistant = module.Assistant(self, self._started.planner, step, confirm)
        task = asyncio.ensure_future(assistant.respond(text, resume))
        try:
            return str(await self._while_running(task))
        finally:
            task.cancel()

    def query(self, condition: str) -> list[dict[str, Any]]:
        """The answers to a condition such as ``"temp(Room, T) & T > 8"``, by variable name."""
        loop = self._started.loop
        formula = parse_term(condition)
        named = {var.name: var for var in variables(formula) if not var.name.startswith("_")}
        template = Struct(Functor.of("answer", len(named)), tuple(named.values()))
        solver = loop.present().solver
        try:
            solver.refuel()
            answers = cast(list[Struct], solver.answers(template, formula))
        except Failure as failure:
            raise ValueError(failure.message) from None
        return [dict(zip(named, map(to_python, answer.args), strict=True)) for answer in answers]

    def running_loop(self) -> Loop:
        """The loop of an agent that runs and is not stopping, or ``NotRunning``. Not public API."""
        if self._parts is None or self._parts.loop.stopping:
            raise NotRunning(f"{self.name} is not running")
        return self._parts.loop

    @property
    def definition(self) -> Definition:
        """What its files said when they last had no mistake. Not public API."""
        return self._reloader.definition

    @property
    def program(self) -> Program:
        """The latest plans that had no mistake. Not public API."""
        return self._reloader.program

    @property
    def link(self) -> BrokerTransport | None:
        """The transport to its broker. Not public API."""
        return self._started.link

    @property
    def reload_refused(self) -> bool:
        """Whether the last edit of the plans had a mistake. Not public API."""
        return self._reloader.is_refused

    def spending(self) -> dict[str, dict[str, float]]:
        """What each model's finished calls have used. Not public API."""
        return self._started.planner.spending()

    async def record_usage(self, calls: dict[str, Any]) -> None:
        """Count model calls that another process has made for this agent. Not public API."""
        self.running_loop()
        await self._started.planner.record(calls)

    async def revise(self, old: str | None, new: str | None) -> None:
        """Remove the facts that match ``old`` and add ``new``, at once. Not public API."""
        pattern = None if old is None else _literal(old, ())
        belief = None if new is None else _ground(_literal(new, ()))
        if any(literal and literal.functor.ns == "dev" for literal in (pattern, belief)):
            raise ValueError("only a device can change a belief in dev::")
        await self._tell(Replace(pattern, belief))

    async def _tell(self, item: Input) -> None:
        loop = self.running_loop()
        loop.post(item)
        await self._while_running(loop.committed())

    async def _ask(self, request: Callable[[int], Input]) -> Outcome:
        ticket = next(self._tickets)
        self.running_loop().post(request(ticket))
        self._outcomes[ticket] = asyncio.get_running_loop().create_future()
        try:
            return await self._while_running(self._outcomes[ticket])
        finally:
            del self._outcomes[ticket]

    def _finish(self, effect: RequestOutcome) -> None:
        if (outcome := self._outcomes.get(effect.ticket)) and not outcome.done():
            outcome.set_result(Outcome(effect.succeeded, effect.reason))

    @property
    def _started(self) -> Parts:
        if self._parts is None:
            raise NotRunning(f"{self.name} has not been started")
        return self._parts

    async def _while_running(self, future: asyncio.Future[T]) -> T:
        assert self._life is not None
        await asyncio.wait((future, self._life), return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            raise NotRunning(f"{self.name} stopped before it could answer")
        return future.result()


async def _run_together(main: Coroutine[Any, Any, int], *services: Coroutine[Any, Any, Any]) -> int:
    """Run until ``main`` returns. A service ends only by a fault, which then ends them all."""
    tasks = [asyncio.create_task(job) for job in (main, *services)]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return int(ended.pop().result())
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def _literal(name: str, values: tuple[object, ...]) -> Struct:
    term = parse_term(name)
    if type(term) is not Struct or not term.functor.is_predicate:
        raise ValueError(f'{name[:100]} is not a literal, such as cool("a")')
    functor = term.functor
    if functor.ns == "bdi":
        raise ValueError("only plan files can declare anything in bdi::")
    try:
        args = (*term.args, *map(from_python, values))
        functor = Functor.of(functor.name, len(args), functor.ns, functor.negated)
        return Struct(functor, args, term.annots)
    except Failure as failure:
        raise ValueError(failure.message) from None


def _ground(belief: Struct) -> Struct:
    for var in variables(belief):
        raise ValueError(f"a belief cannot hold the variable {var.name}; put text in double quotes")
    return belief

"""Plugging the store, the link and the tools into the loop."""

import asyncio
import json
import secrets
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import structlog

from volition.agent.definition import Definition
from volition.agent.layout import STATE
from volition.agent.thinking import Thinking
from volition.plans.program import Program
from volition.runtime.clock import Clock
from volition.runtime.core import Core
from volition.runtime.effects import Call, Cancel, Consider, Log, Think
from volition.runtime.loop import Loop
from volition.runtime.ports import Rows
from volition.store import SqliteStore, damaged
from volition.tools.running import Toolbox

if TYPE_CHECKING:
    from volition.brokers.link import MqttLink

log = structlog.get_logger()


class Parts:
    """Makes what an agent's definition calls for. ``stack`` releases it all afterwards."""

    def __init__(self, definition: Definition, stack: AsyncExitStack) -> None:
        self._definition = definition
        self._stack = stack
        self.services: list[Callable[[], Coroutine[Any, Any, None]]] = []
        """What must run beside the loop, for as long as it does."""

    async def assemble(self, program: Program) -> Loop:
        """A loop that carries on from the stored state."""
        store = await self._store()
        rows = await asyncio.to_thread(store.load) if store else {}
        try:
            clock = Clock(rows.get("meta", {}).get("clock"))
            link = self.link = await self._link(rows)
            core = Core(
                program,
                self._definition.world,
                rows if any(rows.values()) else None,
                now=clock.now(),
                wall=clock.wall(),
                seed=secrets.randbits(63),
                durable=store is not None,
            )
        except json.JSONDecodeError as error:
            assert store is not None
            raise damaged(store.path, "one of its rows is not JSON") from error
        loop = Loop(core, clock, store, link)
        thinking = self.thinking = Thinking(self._definition.config, loop, store, rows)
        self._stack.push_async_callback(thinking.close)
        await thinking.open()
        if store and (abilities := self._definition.abilities):
            await abilities.connect(core, store, thinking.models, self._stack)
        toolbox = Toolbox(self._definition.tools.values(), loop.post)
        self._stack.callback(toolbox.close)
        loop.handlers |= {Call: toolbox.start, Log: _log}
        loop.handlers |= {Think: thinking.start, Consider: thinking.start, Cancel: thinking.cancel}
        if link:
            self.services.append(partial(link.run, loop.wake))
        return loop

    async def host_broker(self, host: str, port: int) -> None:
        """Start an embedded broker. Raises ``OSError`` if the address cannot be used."""
        embedded = await asyncio.to_thread(import_module, "volition.brokers.embedded")
        try:
            await self._stack.enter_async_context(embedded.embedded_broker(host, port))
        except embedded.EmbeddedBrokerError as error:
            raise OSError(str(error)) from None

    async def _store(self) -> SqliteStore | None:
        if self._definition.folder is None:
            return None
        store = await asyncio.to_thread(SqliteStore, self._definition.folder / STATE)
        self._stack.callback(store.close)
        return store

    async def _link(self, rows: Rows) -> "MqttLink | None":
        config = self._definition.config
        if config is None or config.broker is None:
            return None
        module = await asyncio.to_thread(import_module, "volition.brokers.link")
        link: MqttLink = module.MqttLink(
            config.broker, config.name, config.reader, rows["receipts"]
        )
        return link


def _log(effect: Log) -> None:
    getattr(log, effect.level)(effect.event, **effect.fields)

"""Opening a running agent to its operators."""

import asyncio
import shlex
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path

import structlog

from volition.agent.running import Agent
from volition.console.monitoring import monitoring_routes
from volition.console.routes import routes
from volition.console.server import listen, serve

log = structlog.get_logger()


async def open_to_operators(agent: Agent, folder: Path, stack: AsyncExitStack) -> None:
    """Serve the control API, the inspector and what ``agent.toml`` adds, until ``stack`` closes."""
    address = await stack.enter_async_context(serve(folder, routes(agent)))
    # The link holds the token, and logs are read by more people than may control the agent.
    command = f"volition inspect {shlex.quote(str(folder))}"
    log.info("inspector", agent=agent.name, address=address, for_the_link=command)
    config = agent.internals[0].config
    if config and config.monitoring:
        host, port = config.monitoring.host, config.monitoring.port
        try:
            await stack.enter_async_context(listen(host, port, monitoring_routes(agent)))
        except OSError as error:
            advice = "give each agent a free port of its own in [monitoring]"
            raise OSError(f"cannot listen on {host}:{port} ({error.strerror}); {advice}") from None
    if config and config.home_assistant and config.broker:
        module = await asyncio.to_thread(import_module, "volition.console.home_assistant")
        task = asyncio.create_task(module.Device(agent, config.home_assistant).run(config.broker))
        stack.push_async_callback(_cancel, task)


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task], timeout=1)

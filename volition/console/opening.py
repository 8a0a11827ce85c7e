"""Opening a running agent to its operators."""

import shlex
from contextlib import AsyncExitStack
from pathlib import Path

import structlog

from volition.agent.running import Agent
from volition.console.routes import routes
from volition.console.server import serve

log = structlog.get_logger()


async def open_to_operators(agent: Agent, folder: Path, stack: AsyncExitStack) -> None:
    """Serve the control API and the inspector, until ``stack`` closes."""
    address = await stack.enter_async_context(serve(folder, routes(agent)))
    # The link holds the token, and logs are read by more people than may control the agent.
    command = f"volition inspect {shlex.quote(str(folder))}"
    log.info("inspector", agent=agent.name, address=address, for_the_link=command)

"""The process behind ``volition run``: its agents, signals and standard output."""

import asyncio
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Final

import structlog

from volition.agent.running import Agent
from volition.agent.society import Society
from volition.cli.common import complain

SWITCH_SECONDS: Final = 0.0005
"""How long a thread keeps the interpreter from another. The default is ten times this, which a
tool that computes would add to each read, commit and publish of a reflex."""
YOUNG_OBJECTS: Final = 10_000
"""More than one batch makes and frees, so that at steady load the collector hardly runs."""
EXIT_SECONDS: Final = 1.0


def run_agents(paths: Sequence[Path], dry_run: bool = False) -> int:
    """Run until one agent stops or a signal comes, and return the exit code."""
    agents = [Agent(path, dry_run=dry_run) for path in paths]

    def prepare(agent: Agent) -> None:
        agents.extend([agent] * (agent not in agents))
        agent.output = _Output(agents, f"[{agent.name}] ").write

    try:
        society = Society(list(agents), prepare)
    except ValueError as error:
        complain(str(error))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # or a kill loses what tools have printed
    sys.setswitchinterval(SWITCH_SECONDS)
    code = 1
    with asyncio.Runner() as runner:
        try:
            code = runner.run(_run(society))
        finally:
            # The state is safe by now, so a thread or task that a tool left must not delay exit.
            last_resort = threading.Timer(EXIT_SECONDS, os._exit, [code])
            last_resort.daemon = True
            last_resort.start()
    return code


async def _run(society: Society) -> int:
    agents = list(society.agents)
    if any(agent.folder for agent in agents):
        from volition.console.opening import open_to_operators

    loop = asyncio.get_running_loop()
    _on_signal(loop, signal.SIGTERM, [society.stop])
    _on_signal(loop, signal.SIGINT, [society.stop])
    _on_signal(loop, signal.SIGHUP, [society.reload])
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(society)
        for agent in agents:
            if agent.folder and not agent.dry_run:
                await open_to_operators(agent, agent.folder, stack)
        # What has been loaded lives for ever, and walking it makes every full collection a pause.
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()
        structlog.get_logger().info("ready", agents=", ".join(agent.name for agent in agents))
        return await society.wait()


def _on_signal(
    loop: asyncio.AbstractEventLoop, number: int, reactions: list[Callable[[], None]]
) -> None:
    def react() -> None:
        for reaction in reactions:
            reaction()

    loop.add_signal_handler(number, react)


class _Output:
    """One agent's share of standard output."""

    def __init__(self, agents: list[Agent], prefix: str) -> None:
        self._agents = agents
        self._prefix = prefix
        self._mid_line = False

    def write(self, text: str) -> None:
        prefix = self._prefix if len(self._agents) > 1 else ""
        try:
            for line in text.splitlines(keepends=True):
                sys.stdout.write(line if self._mid_line else prefix + line)
                self._mid_line = not line.endswith("\n")
            sys.stdout.flush()
        except OSError:
            # Nobody reads any more, as after "| head". That ends a script, but not a daemon.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not any(agent.folder for agent in self._agents):
                self._agents[0].stop()

"""The process behind ``volition run``: its agents, signals and standard output."""

import asyncio
import io
import os
import signal
import sys
import threading
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Final

import structlog

from volition.agent import process, streams
from volition.agent.agent import Agent
from volition.agent.location import locations_at
from volition.agent.society import Society
from volition.agent.watchdog import watched_loop
from volition.cli.common import complain

EXIT_SECONDS: Final = 1.0
STOP_SECONDS: Final = 20.0
"""A store that does not answer holds a stop up for no longer than this."""


def run_agents(paths: Sequence[Path], dry_run: bool = False, store: str | None = None) -> int:
    """Run until one agent stops or a signal comes, and return the exit code."""
    process.allow_many_files()
    process.share_one_heap()
    named = (each for path in paths for each in list[PathLike[str]](locations_at(path)) or [path])
    agents = [Agent(each, dry_run=dry_run, store=store) for each in named]

    def prepare(agent: Agent) -> None:
        agents.extend([agent] * (agent not in agents))
        agent.output = _Output(agents, f"[{agent.name}] ").write

    try:
        society = Society(list(agents), prepare)
    except ValueError as error:
        complain(str(error))
    # A lone plan file is a script: it waits for its reader, and so loses none of its output.
    is_daemon = any(agent.folder for agent in agents)
    if is_daemon:
        streams.unblock()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # or a kill loses what tools have printed
    code, signalled = 1, threading.Event()
    with asyncio.Runner(loop_factory=watched_loop if is_daemon else None) as runner:
        try:
            code = _run_despite_exits(runner.get_loop(), _run(society, signalled))
        finally:
            for number in (signal.SIGTERM, signal.SIGINT):
                runner.get_loop().remove_signal_handler(number)
            streams.finish(patiently=code == 0 and not signalled.is_set())
            # The state is safe by now, so a thread or task that a tool left must not delay exit.
            last_resort = threading.Timer(EXIT_SECONDS, os._exit, [code])
            last_resort.daemon = True
            last_resort.start()
    return code


def _run_despite_exits(loop: asyncio.AbstractEventLoop, main: Coroutine[Any, Any, int]) -> int:
    """Run to the end, even if a callback that a tool has left on the loop calls ``sys.exit``."""
    task = loop.create_task(main)
    while True:
        try:
            return loop.run_until_complete(task)
        except SystemExit as error:
            if task.done():
                raise
            structlog.get_logger().error("sys.exit in a callback is ignored", code=str(error.code))


async def _run(society: Society, signalled: threading.Event) -> int:
    agents = list(society.agents)
    if any(agent.folder for agent in agents):
        from volition.console.startup import open_to_operators

    notices = None
    if os.environ.get("NOTIFY_SOCKET"):
        from volition.installation.notices import Notices

        notices = Notices()
    loop = asyncio.get_running_loop()

    def stop() -> None:
        signalled.set()
        society.stop()
        loop.call_later(STOP_SECONDS, _give_up)

    loop.add_signal_handler(signal.SIGTERM, stop)
    loop.add_signal_handler(signal.SIGINT, stop)
    loop.add_signal_handler(signal.SIGHUP, society.reload)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(society)
        for agent in agents:
            if agent.location and not agent.dry_run:
                await open_to_operators(agent, agent.location, stack)
        process.tune()
        structlog.get_logger().info("ready", agents=", ".join(agent.name for agent in agents))
        if notices:
            await stack.enter_async_context(notices.ready(society))
        return await society.wait()


def _give_up() -> None:
    structlog.get_logger().error("cannot stop cleanly, so ending as by a kill", always=True)
    os._exit(1)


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
            # Nobody reads any more, as after "| head". Only a script is told, and that ends it.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self._agents[0].stop()

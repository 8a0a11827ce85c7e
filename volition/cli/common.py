"""What the commands share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from volition.agent.layout import folder_of

Folder = Annotated[Path, typer.Argument(metavar="PATH", help="The agent's folder.")]


def complain(message: str) -> NoReturn:
    """End with an error."""
    sys.exit(f"error: {message}")


def agent_folder(path: Path) -> Path:
    """The folder of an agent that keeps state."""
    folder = folder_of(path)
    if folder is None:
        complain(f"{path} is a lone file, which keeps no state. Name an agent's folder.")
    return folder


@contextmanager
def progress(text: Callable[[], str]) -> Iterator[None]:
    """On a terminal, a spinner with the text as it changes and the time taken."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    began, spinner = time.monotonic(), Spinner("dots")

    def frame() -> Spinner:
        spinner.update(text=Text(f"{text()} ({time.monotonic() - began:.0f} s)"))
        return spinner

    console = Console(stderr=True)
    with Live(
        get_renderable=frame, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ):
        yield

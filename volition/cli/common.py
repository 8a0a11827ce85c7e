"""What the commands share."""

import sys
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

"""Commands that read an agent's state, whether or not it is running."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from volition.agent.layout import STATE
from volition.cli.common import Folder, agent_folder, complain, progress
from volition.runtime.ports import Rows

app = typer.Typer()

AsJson = Annotated[bool, typer.Option("--json", help="Print a JSON list.")]


@app.command()
def beliefs(path: Folder, as_json: AsJson = False) -> None:
    """List what the agent believes."""
    from volition.runtime import views

    show(path, views.beliefs, ["beliefs"], as_json, "no beliefs")


@app.command()
def intentions(path: Folder, as_json: AsJson = False) -> None:
    """List what the agent is doing."""
    from volition.runtime import views

    show(path, views.intentions, ["intentions"], as_json, "no intentions")


@app.command()
def pending(path: Folder, as_json: AsJson = False) -> None:
    """List what awaits a person's approval."""
    from volition.runtime import views

    show(path, views.pending, ["beliefs"], as_json, "nothing awaits approval")


@app.command()
def backup(
    path: Folder, target: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")]
) -> None:
    """Copy the agent's state to a file."""
    from volition import store

    state = agent_folder(path) / STATE
    if not state.exists():
        complain(f"{path} has never run, so it has no state")
    with progress(lambda: "copying the state"):
        store.backup(state, target)
    print(f"Copied {state} to {target}")


def show(
    path: Path,
    view: Callable[[Rows], list[dict[str, Any]]],
    tables: list[str],
    as_json: bool,
    empty: str,
) -> None:
    """Print a view of the last committed state."""
    from volition import store
    from volition.agent.logs import printable

    state = agent_folder(path) / STATE
    if not state.exists():
        entries, empty = [], f"{path} has never run"
    else:
        entries = view(store.read(state, tables))
    if as_json:
        print(json.dumps(entries))
    elif not entries:
        print(empty, file=sys.stderr)
    else:
        for entry in entries:
            print(*map(printable, entry["text"].split("\n")), sep="\n")

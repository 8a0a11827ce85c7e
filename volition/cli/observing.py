"""Commands that show what an agent does, and why."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from volition.agent.layout import STATE
from volition.cli.common import Folder, agent_folder, complain

app = typer.Typer()

Subject = Annotated[
    str | None,
    typer.Argument(
        metavar="[ID|TERM]",
        help="An id, or a goal, action or belief such as 'cool(\"a\")'.",
    ),
]


@app.command()
def why(
    path: Folder,
    subject: Subject = None,
    listing: Annotated[
        bool, typer.Option("--list", help="List all that is recorded, with ids.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Say why the latest action was taken, or why a goal has not started."""
    from volition.agent.logs import printable
    from volition.runtime import explaining

    folder = agent_folder(path)
    if subject is None or (subject.isascii() and subject.isdigit() and len(subject) < 20):
        steps = _from_trace(folder, int(subject) if subject else None, listing)
    else:
        steps = _from_agent(folder, subject)
    if as_json:
        print(json.dumps(steps))
    else:
        sys.stdout.writelines(f"{printable(line)}\n" for line in explaining.as_text(steps))


def _trace(folder: Path) -> list[dict[str, Any]]:
    from volition import store
    from volition.runtime import explaining

    if not (folder / STATE).exists():
        complain(f"{folder} has never run")
    return explaining.entries(store.read(folder / STATE, ["trace"]))


def _from_trace(folder: Path, id: int | None, listing: bool) -> list[dict[str, Any]]:
    from volition.runtime import explaining

    trace = _trace(folder)
    if listing:
        return explaining.listing(trace)
    entry = explaining.find(trace, id)
    if entry is None:
        missing = "no action" if id is None else f"nothing with the id {id}"
        complain(f"the trace holds {missing}. See what it holds with: volition why {folder} --list")
    return explaining.chain(trace, entry)


def _from_agent(folder: Path, text: str) -> list[dict[str, Any]]:
    from volition.console.client import Absent, ConsoleError, request

    try:
        steps: list[dict[str, Any]] = request(folder, "/why", {"goal": text})
        return steps
    except Absent:
        print("The agent is not running, so this is from its stored state.", file=sys.stderr)
        return _from_state(folder, text)
    except ConsoleError as error:
        complain(str(error))


def _from_state(folder: Path, text: str) -> list[dict[str, Any]]:
    from volition.agent.stored import stored_core
    from volition.console.subjects import subject
    from volition.runtime import explaining

    core = stored_core(folder)
    try:
        kind, term = subject(core, text)
    except ValueError as error:
        complain(str(error))
    if kind == "action":
        return explaining.latest_action(_trace(folder), term)
    return explaining.PRESENT[kind](core, term)


@app.command()
def inspect(
    path: Folder,
    browse: Annotated[bool, typer.Option("--open", help="Open it in the browser.")] = False,
) -> None:
    """Print the link to the running agent's inspector. Whoever has it can control the agent."""
    from volition.console.client import ConsoleError, inspector_link, request

    folder = agent_folder(path)
    try:
        request(folder, "/overview", {})
        print(link := inspector_link(folder))
    except ConsoleError as error:
        complain(str(error))
    if browse:
        typer.launch(link)

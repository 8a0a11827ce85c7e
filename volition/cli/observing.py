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
        metavar="[ID|GOAL]",
        help="An action, intention or approval by its id, or a goal such as 'cool(\"a\")'.",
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
        steps = _goal(folder, subject.strip().lstrip("+!").removesuffix("."))
    if as_json:
        print(json.dumps(steps))
    else:
        sys.stdout.writelines(f"{printable(line)}\n" for line in explaining.as_text(steps))


def _from_trace(folder: Path, id: int | None, listing: bool) -> list[dict[str, Any]]:
    from volition import store
    from volition.runtime import explaining

    if not (folder / STATE).exists():
        complain(f"{folder} has never run")
    trace = explaining.entries(store.read(folder / STATE, ["trace"]))
    if listing:
        return explaining.listing(trace)
    entry = explaining.find(trace, id)
    if entry is None:
        missing = "no action" if id is None else f"nothing with the id {id}"
        complain(f"the trace holds {missing}. See what it holds with: volition why {folder} --list")
    return explaining.chain(trace, entry)


def _goal(folder: Path, goal: str) -> list[dict[str, Any]]:
    from volition.console.client import Absent, ConsoleError, request

    try:
        steps: list[dict[str, Any]] = request(folder, "/why", {"goal": goal})
        return steps
    except Absent:
        from volition.agent.stored import stored_core
        from volition.console.inspecting import explain_goal

        print("The agent is not running, so this is from its stored state.", file=sys.stderr)
        try:
            return explain_goal(stored_core(folder), goal)
        except ValueError as error:
            complain(str(error))
    except ConsoleError as error:
        complain(str(error))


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

"""``volition teach``."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from volition.cli.common import Folder, Store, agent_location, complain, progress
from volition.terms.durations import parse_duration

app = typer.Typer()


@app.command()
def teach(
    path: Folder,
    sentence: Annotated[str, typer.Argument(help='Such as "At sunset, close the blinds".')],
    name: Annotated[str | None, typer.Option(help="The name of the new module.")] = None,
    yes: Annotated[
        bool,
        typer.Option("--yes", "-y", help="Do not ask, unless it guessed or a name is new."),
    ] = False,
    length: Annotated[
        str, typer.Option("--for", metavar="TIME", help="How long to verify.")
    ] = "10s",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the proposal. Only --yes then installs it.")
    ] = False,
    store: Store = None,
) -> None:
    """Turn a sentence into a standing rule. Exits 1 if none is installed."""
    from volition.agent.logs import printable
    from volition.agent.module_files import install
    from volition.teaching.teacher import Teacher

    location, stages = agent_location(path), ["reading the agent"]
    try:
        seconds = parse_duration(length) / 1000
        with progress(lambda: stages[-1]):
            proposal = Teacher(location, store).propose(sentence, name, seconds, stages.append)
        if not as_json:
            print(*map(printable, [*proposal.rule, "", *proposal.findings]), sep="\n", flush=True)
        is_agreed = (yes and not proposal.needs_review) or (not as_json and _confirmed())
        files = install(location.folder, proposal.files) if is_agreed else []
    except ValueError as error:
        complain("\n".join(map(printable, [*str(error).splitlines(), "No rule was installed."])))
    if as_json:
        print(json.dumps(asdict(proposal) | {"installed": is_agreed}))
    if yes and not is_agreed:
        sys.exit("No rule was installed. --yes does not cover a guess or a new name.")
    if as_json:
        return
    if is_agreed:
        print(f"Installed as {files[-1]}, with its scenario in {files[0].name}.")
        print(f"To switch it off in the running agent: volition disable {path} {proposal.name}")
    else:
        sys.exit("No rule was installed.")


def _confirmed() -> bool:
    print("Install this rule? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")

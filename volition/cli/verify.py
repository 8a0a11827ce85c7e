"""The command that searches an agent's possible lives for a fault."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from volition.agent.layout import TESTS, project_at
from volition.agent.location import location_at
from volition.cli.common import complain, progress
from volition.plans.files import entry
from volition.terms.durations import parse_duration

if TYPE_CHECKING:
    from volition.testing import Finding, Verdict

MAX_CORES: Final = 8
"""Unless more are asked for. Each is a process with its own copy of the agents."""

app = typer.Typer()


@app.command("verify")
def verify_agents(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Agents that run together, or a project."),
    ],
    length: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="How long to search, if not 10s.")
    ] = None,
    transitions: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many, for a repeatable verdict.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="For random walks and runs.")] = 0,
    cores: Annotated[int | None, typer.Option(min=1, help="How many to use.")] = None,
    save: Annotated[bool, typer.Option("--save", help="Write the story to tests/.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
) -> None:
    """Search for a story that violates a property, deadlocks or never rests. Exits 1 on one."""
    from volition.testing import Verdict, verify

    try:
        seconds = None if length is None else parse_duration(length) / 1000
    except ValueError as error:
        complain(f"--for: {error}")
    latest = [Verdict()]
    with progress(lambda: latest[-1].effort):
        try:
            verdict = verify(
                paths,
                seconds=seconds,
                transitions=transitions,
                seed=seed,
                cores=cores or (1 if transitions else _cores()),
                progress=lambda so_far: latest.__setitem__(0, so_far),
            )
        except ValueError as error:
            complain(str(error))
    saved = _save(paths[0], verdict.fault) if save and verdict.fault else None
    _show(verdict, saved, as_json)
    raise typer.Exit(not verdict.ok)


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_CORES)


def _save(path: Path, fault: Finding) -> Path:
    """In a file of its own, unless one has this story already."""
    project = project_at(path)
    location = None if project else location_at(path, or_first=True)
    tests = entry(location.folder if location else (project or path).parent, TESTS)
    tests.mkdir(exist_ok=True)
    files = (tests / f"{fault.kind}{f'-{n}' if n > 1 else ''}.toml" for n in count(1))
    text = fault.scenario.encode()
    file = next(file for file in files if not file.exists() or file.read_bytes() == text)
    file.write_bytes(text)
    return file


def _show(verdict: Verdict, saved: Path | None, as_json: bool) -> None:
    if as_json:
        document = {"ok": verdict.ok, **asdict(verdict), "saved": saved and str(saved)}
        print(json.dumps(document, indent=2))
        return
    print(verdict)
    if saved:
        print(f"Saved as {saved}. Run it with: volition test {saved}")

"""The command that runs agents."""

import gc
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from volition.agent.layout import project_at
from volition.cli.common import LogFormat, LogLevel, Store, complain

app = typer.Typer()


def _for_projects(name: str, help: str, **more: Any) -> Any:
    return typer.Option(name, help=help, rich_help_panel="For a project", **more)


@app.command()
def run(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Folders, .asl or .mas2j.")
    ],
    log_level: LogLevel = "info",
    log_format: LogFormat = "text",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Listen, but only log what the agent would do.")
    ] = False,
    store: Store = None,
    virtual: Annotated[
        bool, _for_projects("--virtual", "Use the virtual clock, and run as fast as possible.")
    ] = False,
    seed: Annotated[int | None, _for_projects("--seed", "Seed all random choices.")] = None,
    length: Annotated[
        str | None, _for_projects("--for", "End after so long, such as 10m.", metavar="DURATION")
    ] = None,
    runs: Annotated[
        int | None, _for_projects("--runs", "Run on the virtual clock with so many seeds.", min=1)
    ] = None,
    csv: Annotated[
        Path | None, _for_projects("--csv", "Write each run's figures, or - to print them.")
    ] = None,
    inspect: Annotated[
        bool, _for_projects("--inspect", "Serve the inspector, and print its link.")
    ] = False,
) -> None:
    """Run agents until .stopMAS, Ctrl-C or SIGTERM. Saved plan files are reloaded."""
    # Until the agents run there is nothing to finish, and nothing to reload.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # Start-up makes little garbage, and looking for it would take a tenth of the time.
    gc.disable()
    try:
        _import_without("structlog", "rich")  # For tracebacks that we never draw: 70 ms and 6 MB.
        _import_without("lark", "regex")  # For a lexer that we do not use: 1.4 MB.
        from volition.agent import logs

        logs.configure(log_level, log_format)
        logs.forward_standard_logging()
        options = (virtual, seed, length, runs, csv, inspect)
        if projects := [project for path in paths if (project := project_at(path))]:
            if len(projects) < len(paths) or dry_run or store:
                complain("a project runs without other agents, --dry-run and --store.")
            from volition.cli.project import ProjectOptions, run_projects

            code = run_projects(projects, ProjectOptions(*options))
        elif any(option is not None and option is not False for option in options):
            complain("--virtual, --seed, --for, --runs, --csv and --inspect are for a .mas2j.")
        else:
            from volition.cli.daemon import run_agents

            code = run_agents(paths, dry_run, store)
    except KeyboardInterrupt:
        code = 0
    raise typer.Exit(code)


def _import_without(name: str, unwanted: str) -> None:
    """Import a library as if one that it can do without were not installed."""
    if unwanted not in sys.modules:
        sys.modules[unwanted] = None  # type: ignore[assignment]
        try:
            import_module(name)
        finally:
            del sys.modules[unwanted]

"""The command that runs agents."""

import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def run(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Folders or .asl files.")],
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], typer.Option(help="The least to log.")
    ] = "info",
    log_format: Annotated[
        Literal["text", "json"], typer.Option(help="The form of the log on standard error.")
    ] = "text",
) -> None:
    """Run agents until .stopMAS, Ctrl-C or SIGTERM. Saved plan files are reloaded."""
    # Until the agents run there is nothing to finish, and nothing to reload.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        from volition.agent import logs
        from volition.cli.daemon import run_agents

        logs.configure(log_level, log_format)
        logs.forward_standard_logging()
        code = run_agents(paths)
    except KeyboardInterrupt:
        code = 0
    raise typer.Exit(code)

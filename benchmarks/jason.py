"""Runs a program on Jason, with the command that the variable ``JASON`` names.

The command is given a ``.mas2j`` project and ``--no-net``. Jason's own ``jason`` takes those, and
so does ``java -cp JARS jason.infra.local.RunLocalMAS``, if ``JARS`` are absolute paths.
"""

import os
import shlex
from pathlib import Path

# Jason finds this in the working directory. Without it, it prints into a window.
LOGGING = """handlers = java.util.logging.ConsoleHandler
.level = INFO
java.util.logging.ConsoleHandler.formatter = jason.runtime.MASConsoleLogFormatter
"""


def is_named() -> bool:
    return bool(os.environ.get("JASON"))


def project_command(project: Path) -> list[str]:
    """The command that runs a ``.mas2j``, from its folder, with no window and no open port."""
    project.with_name("logging.properties").write_text(LOGGING)
    return [*shlex.split(os.environ["JASON"]), str(project), "--no-net"]


def command(program: Path) -> list[str]:
    """The same for one agent's program. This writes a project beside it."""
    project = program.with_suffix(".mas2j")
    project.write_text(f"MAS benchmark {{ agents: {program.stem}; }}\n")
    return project_command(project)

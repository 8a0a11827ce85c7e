"""Where things are in an agent's folder."""

from pathlib import Path
from typing import Final

from volition.plans.program import LoadError, Place, Problem, Source

CONFIG: Final = "agent.toml"
PLANS: Final = "plans"
TOOLS: Final = "tools.py"
STATE: Final = Path(".volition", "state.db")


def folder_of(path: Path) -> Path | None:
    """The agent's folder, given it or its ``agent.toml``; None for a lone plan file."""
    if path.name == CONFIG and path.is_file():
        return path.parent
    if (path / CONFIG).is_file():
        return path
    if not path.exists():
        raise LoadError([about(path, "there is no such file or folder")])
    if path.is_dir():
        advice = "An agent is a folder that holds one, or a lone .asl file. See: volition init"
        raise LoadError([about(path, f"this folder has no {CONFIG}", advice)])
    return None


def about(path: Path, message: str, advice: str = "") -> Problem:
    """A problem with a file as a whole."""
    return Problem(Place(Source(str(path), "")), message, advice)

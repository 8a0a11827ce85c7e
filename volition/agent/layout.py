"""Where things are in an agent's folder."""

from pathlib import Path
from typing import Final

from volition.plans.program import Place, Problem, Source

CONFIG: Final = "agent.toml"
PLANS: Final = "plans"
TOOLS: Final = "tools.py"
TABLE: Final = "agents.csv"
"""Makes the folder a template."""
PRIVATE: Final = ".volition"


def about(path: Path, message: str, advice: str = "") -> Problem:
    """A problem with a file as a whole."""
    return Problem(Place(Source(str(path), "")), message, advice)

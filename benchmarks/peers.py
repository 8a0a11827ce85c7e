"""Peers live in environments of their own, made on first use. They are never dependencies."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

CACHE = Path(__file__).resolve().parent.parent / ".cache"


def python_with(name: str, *requirements: str) -> Path:
    """The interpreter of an environment that has these packages."""
    home = CACHE / name
    python, ready = home / "bin" / "python", home / "requirements.txt"
    if not ready.exists() or ready.read_text().split() != list(requirements):
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        ready.write_text("\n".join(requirements))
    return python


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    for row in (header, ["---"] * len(header)):
        print(f"| {' | '.join(row)} |")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)

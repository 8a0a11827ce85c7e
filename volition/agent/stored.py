"""An agent that is not running, as its last commit left it."""

from pathlib import Path

from volition import store
from volition.agent.definition import Definition, errors
from volition.agent.layout import STATE
from volition.plans.program import LoadError
from volition.runtime.clock import Clock
from volition.runtime.core import Core


def stored_core(folder: Path) -> Core:
    """A core to ask questions of. Nothing commits its changes or carries out its effects."""
    definition = Definition(folder, allow_unset=True)
    program = definition.read_plans()
    if mistakes := errors(program):
        raise LoadError(mistakes)
    rows = store.read(folder / STATE) if (folder / STATE).exists() else {}
    clock = Clock(rows.get("meta", {}).get("clock"))
    now, wall = clock.now(), clock.wall()
    return Core(program, definition.world, rows, now=now, wall=wall, seed=0, durable=False)

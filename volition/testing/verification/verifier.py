"""``verify``: choosing the search, and running it on one core or several."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, Final

from volition.agent.layout import PROJECT, is_agent, project_at
from volition.beliefs.builtins import Builtin
from volition.plans.files import files_in
from volition.testing.verification.agent_verification import AgentVerification
from volition.testing.verification.helpers import Helpers, News
from volition.testing.verification.model import AgentsModel
from volition.testing.verification.verdict import Verdict
from volition.testing.verification.verification import Bounds, Verification

YOUNG_OBJECTS: Final = 50_000


def verify(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    seconds: float | None = None,
    transitions: int | None = None,
    seed: int = 0,
    cores: int = 1,
    tools: Iterable[Callable[..., Any] | Builtin] = (),
    progress: Callable[[Verdict], None] = lambda verdict: None,
) -> Verdict:
    """Search the possible lives of some agents, or a project, for a fault. Raises ``LoadError``.

    It stops after ``seconds`` or ``transitions``, and after 10 s if neither is given. On one core,
    the same ``seed`` and ``transitions`` give the same verdict. Further ``cores`` are processes
    that ``multiprocessing`` spawns, and cannot be given ``tools``.
    """
    began = time.monotonic()
    given = [Path(paths)] if isinstance(paths, str | PathLike) else list(map(Path, paths))
    if seconds is None:
        seconds = 10 if transitions is None else inf
    tools = list(tools)
    bounds = Bounds(began, began + seconds, inf if transitions is None else transitions, seed)
    verification = _verification(given, tools, bounds)
    with Helpers(_help, (given, seed), 0 if tools else cores - 1) as helpers, _rarely_collecting():
        verification.search(helpers, progress)
    return verification.conclude()


def _verification(
    paths: Sequence[Path], tools: Sequence[Callable[..., Any] | Builtin], bounds: Bounds
) -> Verification:
    if not paths:
        raise ValueError("there is no agent to verify")
    for folder in (path for path in paths if path.is_dir() and not is_agent(path)):
        if len(projects := files_in(folder, PROJECT)) > 1:
            raise ValueError(f"name one of the projects {' and '.join(map(str, projects))}")
    if (project := next(filter(None, map(project_at, paths)), None)) is None:
        return AgentVerification(AgentsModel(paths, tools), bounds)
    if len(paths) > 1:
        raise ValueError("a project is verified by itself, without other agents or projects")
    from volition.testing.verification.project_model import ProjectModel
    from volition.testing.verification.project_verification import ProjectVerification

    return ProjectVerification(ProjectModel(project, tools), bounds)


def _help(paths: Sequence[Path], seed: int, number: int) -> Iterator[News]:
    """The work of a further core."""
    with _rarely_collecting():
        yield from _verification(paths, (), Bounds(0, inf, inf, seed)).help(number)


@contextmanager
def _rarely_collecting() -> Iterator[None]:
    """Snapshots are many small containers, which the collector would keep walking."""
    usual = gc.get_threshold()
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)

"""A scenario's steps as data, and as the text of a file."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Final, NamedTuple, TypeAlias

from volition.testing.recorder import toml_string

SEED: Final = "seed"
"""The verb of a story's first step, if that stands for the scenario's ``seed``. Its options
are then the scenario's ``shuffle`` and ``start``."""
MAX_DOCUMENTS: Final = 4
"""That a verdict shows of one input."""


class Step(NamedTuple):
    """``VirtualAgent.VERB(subject, **options)``, on one agent."""

    agent: str
    verb: str
    subject: Any
    options: dict[str, Any] = {}  # noqa: RUF012  # never changed


Move: TypeAlias = tuple[Step, ...]
"""One transition: a step, with any scripts for the tools that it leads to."""


class Source(NamedTuple):
    """Something in the world, and each thing that it can do."""

    name: str
    moves: Sequence[Move]
    summary: str


def wait(agent: str, ms: float) -> Step:
    """Time passes, by a length that is written exactly."""
    left, text = max(1, round(ms)), ""
    for unit, length in (("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)):
        amount, left = divmod(left, length)
        text += f"{amount}{unit}" if amount else ""
    return Step(agent, "advance", text)


def kill_at(agent: str, commit: int) -> Step:
    """The agent is killed and restarted within the steps that follow."""
    return Step(agent, "interrupt", commit)


def scenario_text(
    name: str, steps: Sequence[Step], start: datetime | None, agents: Sequence[str]
) -> str:
    """``agents`` is empty if there is only one. Any can wait, but a failure is told of the last."""
    lines = [f"name = {_toml(name)}"]
    lines += [f"start = {start.isoformat()}"] if start else []
    lines += [f"agents = {_toml(agents)}"] if agents else []
    if steps and steps[0].verb == SEED:
        (_, _, seed, options), *steps = steps
        lines += [f"seed = {seed}"] if seed != 1 else []
        lines += [f"{key} = {_toml(value)}" for key, value in options.items()]
    lines += ["", "steps = ["]
    current = None
    for at, step in enumerate(steps, 1):
        is_for_any = step.verb == "advance" and current and at < len(steps)
        if agents and step.agent != current and not is_for_any:
            current = step.agent
            lines.append(f"  {_toml({'agent': current})},")
        lines.append(f"  {_toml({step.verb: step.subject, **step.options})},")
    return "\n".join([*lines, "]", ""])


def _toml(value: Any) -> str:
    if isinstance(value, str):
        return toml_string(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, dict):
        keys = [key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml(key) for key in value]
        pairs = ", ".join(map("{} = {}".format, keys, map(_toml, value.values())))
        return f"{{ {pairs} }}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value) if isinstance(value, int) else str(value)


def listing(values: Sequence[Any]) -> str:
    """Values for people to read."""
    texts = [json.dumps(each, ensure_ascii=False, default=str) for each in values]
    if len(texts) > MAX_DOCUMENTS and any(isinstance(each, dict) for each in values):
        texts[MAX_DOCUMENTS:] = [f"and {len(texts) - MAX_DOCUMENTS} more"]
    return ", ".join(texts)

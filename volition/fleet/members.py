"""The agents of a fleet's folder, found without running any code of theirs."""

from dataclasses import dataclass, field
from pathlib import Path

from volition.agent.homes import Home, folders_in, homes_at
from volition.agent.layout import CONFIG, about
from volition.config.reading import Outline
from volition.plans.program import LoadError, Problem


@dataclass
class Members:
    """A broken folder is one of them, and fails when it is started."""

    homes: dict[str, Home] = field(default_factory=dict)
    """By name."""
    brokers: dict[str, list[str]] = field(default_factory=dict)
    """The names of the agents on each, by its URL."""
    variables: set[str] = field(default_factory=set)
    """The environment variables that their configurations name."""
    problems: list[Problem] = field(default_factory=list)
    """Why some are left out: a table cannot be read, or a name is taken."""


def members_of(fleet: Path) -> Members:
    """Raises ``LoadError`` if there are none."""
    members = Members()
    for folder in folders_in(fleet):
        outline = Outline(folder / CONFIG)
        members.variables |= outline.variables
        try:
            for home in homes_at(folder):
                name = home.parameters.get("name") or outline.name
                _add(members, name, home, outline.broker(home.parameters))
        except LoadError as error:
            members.problems += error.problems
    if not members.homes:
        cause = "there is no agent here" if fleet.is_dir() else "there is no such folder"
        advice = f"A fleet is a folder of folders, each with an {CONFIG}."
        raise LoadError(members.problems or [about(fleet, cause, advice)])
    return members


def _add(members: Members, name: str, home: Home, broker: str) -> None:
    if name in members.homes:
        cause = f"this agent is left out, since {members.homes[name]} is also named {name}"
        members.problems.append(about(Path(home), cause, "Give each its own name."))
        return
    members.homes[name] = home
    if broker:
        members.brokers.setdefault(broker, []).append(name)

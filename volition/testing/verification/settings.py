"""``verify.toml``, in which an author narrows or widens the world that ``verify`` imagines."""

from pathlib import Path
from typing import Annotated, Any, Final

from pydantic import Field

from volition.config.places import Places
from volition.config.toml_text import parse_toml
from volition.plans.files import entry, read_text
from volition.plans.program import Source
from volition.testing.scenario import Start, Steps, Table, Texts
from volition.testing.scenario_file import validated

SETTINGS: Final = "verify.toml"


class Settings(Table):
    """``docs/verifying.md`` describes the keys."""

    start: Start = None
    values: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}  # noqa: RUF012
    ignore: Texts = ()
    goals: Texts | None = None
    steps: Steps = ()
    never: Texts = ()
    unknown: bool = True
    failures: bool = True
    kills: bool = True
    outages: bool = False
    shuffle: bool | None = None
    """By default a project's turns keep their order, as when it runs, and other agents' do not."""

    @property
    def writes_moves(self) -> bool:
        """Whether any step is made from what the author wrote."""
        return bool(self.values or self.goals or self.steps)


def read_settings(folder: Path, name: str) -> tuple[Settings, Places]:
    """An agent's settings and the places of their keys, or ``LoadError``."""
    path = entry(folder, name)
    text = read_text(path) if path.exists() else ""
    places = Places(text, Source(str(path), text))
    return validated(Settings, parse_toml(path, text), places), places

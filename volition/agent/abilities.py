"""The tools and plans that ``agent.toml`` switches on, without any code of the author's."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from volition.beliefs.builtins import Builtin, defined_in
from volition.plans.loader import SHIPPED
from volition.tools.declaration import Policy
from volition.tools.schema import Tool

if TYPE_CHECKING:
    from pydantic import BaseModel

    from volition.agent.thinking import Thinking
    from volition.config import Config
    from volition.reasoning.asking.steps import Asker
    from volition.runtime.core import Core

SAFE = Policy(repeatable=True)


class Abilities:
    """Each part is imported only for an agent that has it."""

    def __init__(self, config: Config, contracts: Mapping[str, type[BaseModel]]) -> None:
        self.tools: list[Tool] = []
        self.builtins: list[Builtin] = []
        self.libraries: list[tuple[Path, str]] = []
        self.asker: Asker | None = None
        if config.models or any(library.name == "llm" for library in config.libraries):
            self._add_llm(contracts)

    def _add_llm(self, contracts: Mapping[str, type[BaseModel]]) -> None:
        from volition.reasoning.asking import steps

        self.asker = steps.Asker(contracts)
        self.tools.append(Tool(self.asker.call, "llm", SAFE))
        self.builtins += defined_in(steps)
        self.libraries.append((SHIPPED / "llm.asl", "llm"))

    def connect(self, core: Core, thinking: Thinking) -> None:
        """Hand over the parts of the running agent."""
        if self.asker:
            self.asker.connect(core, thinking._planner._models if thinking._planner else ())

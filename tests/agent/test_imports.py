"""What a plain agent loads. Each library stays in memory for as long as the agent runs."""

import json
import re
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from tests.daemon import Daemon, eventually, write_agent

NEEDED = {
    *("cronsim", "greenlet", "h11", "jmespath", "lark", "paho-mqtt", "pydantic", "structlog"),
    *("charset-normalizer", "tomli", "typer", "tzlocal", "watchdog"),
}
UNUSED_PARTS = (
    *("devices", "teaching", "testing", "fleet", "projects", "worlds", "demo", "installation"),
    *("llm.client", "memory.longterm", "store.postgres", "history.replay", "agent.ask"),
)
TOOLS = """
    import json, sys
    from volition import tool

    @tool
    def modules() -> str:
        return json.dumps(list(sys.modules))
"""


def test_a_plain_agent_loads_only_the_libraries_and_parts_that_it_uses(tmp_path):
    folder = write_agent(tmp_path, "!list. +!list <- modules(M); .print(M).", tools=TOOLS)
    with Daemon(folder) as daemon:
        loaded = json.loads(eventually(lambda: daemon.output)[0])
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    declared = {re.match(r"[\w-]+", line)[0] for line in project["project"]["dependencies"]}
    homes = packages_distributions()
    libraries = {home.lower().replace("_", "-") for name in loaded for home in homes.get(name, ())}
    assert libraries & declared <= NEEDED
    assert {"lark", "pydantic"} <= libraries
    assert not {f"volition.{part}" for part in UNUSED_PARTS}.intersection(loaded)

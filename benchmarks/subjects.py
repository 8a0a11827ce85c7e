"""The examples and shipped modules, as agents to verify."""

import json
from pathlib import Path

from volition.agent.module_catalogue import catalogue

EXAMPLES = Path(__file__).parents[1] / "examples"
HOST = """
location = [52.52, 13.40]
timezone = "Europe/Berlin"
broker.url = "mqtt://127.0.0.1:1883"
devices.discovery = true
tools.notify.to = { ann = "json://127.0.0.1:9", bob = "json://127.0.0.1:9" }
"""
MODULES = {entry["name"]: entry["parameters"] for entry in catalogue()}


def example_paths(folder):
    """What ``volition run`` is given for an example."""
    if (folder / "agent.toml").exists():
        return [folder]
    if projects := sorted(folder.glob("*.mas2j")):
        return projects[:1]
    home = folder / "agents" if (folder / "agents").exists() else folder
    return sorted(p for p in home.iterdir() if p.suffix == ".asl" or (p / "agent.toml").exists())


def write_host(folder, library):
    """An agent with one use of a module, which has the example of each parameter."""
    lines = [HOST, "[[modules]]", f'use = "{library}"', 'name = "one"']
    for key, parameter in MODULES[library].items():
        if "example" in parameter:
            lines.append(f"with.{key} = {json.dumps(parameter['example'])}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "agent.toml").write_text("\n".join(lines), "utf-8")
    return folder

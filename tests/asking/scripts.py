import json

from tests.reasoning.server import says
from volition import store


def calls(*wanted, content=None):
    """A reply with native calls, each a name and its arguments."""
    entries = [
        {"id": "x", "function": {"name": name, "arguments": arguments}}
        for name, arguments in wanted
    ]
    return says(content, "tool_calls", tool_calls=entries)


def traced(folder):
    rows = store.read(folder / ".volition" / "state.db", ["trace"])["trace"]
    return [json.loads(rows[key])["action"] for key in sorted(rows, key=int)]


def tools_run(folder):
    return [step for step in traced(folder) if not step.startswith(("llm::", "memory::"))]

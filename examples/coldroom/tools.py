from volition import tool


@tool(repeat="safe", timeout="10s")
def notify(room: str, text: str) -> None:
    """Page whoever is on call for the room."""
    print(f"PAGE room {room}: {text}", flush=True)

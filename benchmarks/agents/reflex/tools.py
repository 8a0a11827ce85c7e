import threading

from volition import tool


@tool
def hang() -> None:
    """Never return."""
    threading.Event().wait()

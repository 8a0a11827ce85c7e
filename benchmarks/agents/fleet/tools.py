from volition import tool


@tool(repeat="safe")
def notify(text: str) -> None:
    """Page whoever is on call."""
    print(text)

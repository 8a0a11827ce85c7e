from volition import tool


@tool
def increment(value: int) -> int:
    """Add one."""
    return value + 1

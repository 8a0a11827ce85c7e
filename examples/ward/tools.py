import time

from volition import tool


@tool(repeat="safe")
def assess(signals: list[str]) -> str:
    """Say what abnormal signals suggest. It stands for slow reasoning, such as a model's."""
    time.sleep(5)
    urgency = "Urgent review" if len(signals) > 2 else "Review"
    return f"{urgency}: {', '.join(signals)}"

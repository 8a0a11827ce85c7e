from typing import Literal

from pydantic import BaseModel

from volition import tool

SHELVES = {"tea": 14, "jam": 6, "rice": 31}


class Triage(BaseModel):
    topic: Literal["damage", "delivery", "other"]
    urgent: bool


@tool(repeat="safe")
def stock(item: str) -> int:
    """How many of an item are in stock."""
    if item.lower() not in SHELVES:
        raise ValueError(f"the items are {', '.join(SHELVES)}")
    return SHELVES[item.lower()]

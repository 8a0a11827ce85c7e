"""A flat with a kitchen, a sofa and a front door."""

from volition import Environment, action
from volition.worlds import Grid, Picture

PLACES = {"kitchen": (0, 0), "sofa": (6, 4), "door": (0, 4)}


class Flat(Environment):
    def __init__(self, bags: int) -> None:
        self.bags = bags
        self.parcel = 0  # tea bags at the door
        self.cups: set[str] = set()  # who holds a full cup
        self.drunk = 0
        self.grid = Grid(8, 5)
        for y in range(1, 5):
            self.grid.add("wall", 3, y)
        for name, cell in PLACES.items():
            self.grid.add(name, *cell)
        self.grid.place("robot", 5, 1)
        self.grid.place("resident", 7, 4)

    def shared_percepts(self) -> list[str]:
        return ["parcel"] if self.parcel else []  # Everyone hears the bell.

    def percepts(self, agent: str) -> list[str]:
        seen = ["holding(tea)"] if agent in self.cups else []
        if agent == "robot":
            seen += [f"at({place})" for place in PLACES if self.is_at(agent, place)]
            if self.is_at(agent, "kitchen"):  # It sees the tin only from there.
                seen.append(f"bags({self.bags})")
        return seen

    def is_at(self, agent: str, place: str) -> bool:
        return self.grid.position(agent) == PLACES[place]

    @action
    def step_towards(self, agent: str, place: str) -> bool:
        direction = self.grid.way_to(agent, *PLACES[place])
        return direction is not None and self.grid.move(agent, direction)

    @action
    def brew(self, agent: str) -> bool:
        if not (self.is_at(agent, "kitchen") and self.bags):
            return False
        self.bags -= 1
        self.cups.add(agent)
        return True

    @action
    def serve(self, agent: str) -> bool:
        if not (self.is_at(agent, "sofa") and agent in self.cups):
            return False
        self.cups = self.cups - {agent} | {"resident"}
        return True

    @action
    def drink(self, agent: str) -> bool:
        if agent not in self.cups:
            return False
        self.cups.remove(agent)
        self.drunk += 1
        return True

    @action
    def deliver(self, agent: str, bags: int) -> None:
        self.parcel += bags

    @action
    def unpack(self, agent: str) -> bool:
        if not self.is_at(agent, "door"):
            return False
        self.bags, self.parcel = self.bags + self.parcel, 0
        return True

    def picture(self) -> Picture:
        return self.grid.picture({"robot": "steelblue", "resident": "darkorange"})

    def controls(self, agent: str) -> dict[str, str]:
        if agent != "robot":
            return {}
        moves = {f"To the {place}": f"step_towards({place})" for place in PLACES}
        return {**moves, "Brew": "brew", "Serve": "serve", "Unpack": "unpack"}

    def figures(self) -> dict[str, int]:
        return {"cups": self.drunk, "bags_left": self.bags}

"""The searches. Each is a generator that yields after every transition, so they can take turns.

Breadth-first search finds the shortest story, and can show that there is none. But time multiplies
states, and a fault may lie an hour and ten steps deep. Two others go there:

- Novelty search (Lipovetzky and Geffner's best-first width search) goes on only from a state with a
  fact, or else a pair of facts, that no earlier state had. Most faults need few things at once, so
  it reaches them without trying every combination of the rest.
- Random walks take what that passes over. Each uses only some of the inputs, with weights of its
  own (swarm testing), since a walk that uses them all keeps undoing what it has set up.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, time
from heapq import heappop, heappush, nsmallest
from math import inf
from random import Random
from typing import Final, NamedTuple

from volition.testing.verification.life import Fault
from volition.testing.verification.moves import Surroundings
from volition.testing.verification.rewindable_life import RewindableLife
from volition.testing.verification.snapshots import Snapshot
from volition.testing.verification.states import TICK
from volition.testing.verification.steps import SEED, Move, Step, kill_at, wait

MAX_STATES: Final = 1_000_000
"""Each takes about 250 bytes."""
MAX_QUEUED: Final = 1_000_000
"""Facts of the novel states that have yet to be expanded."""
MAX_FACTS: Final = 300
"""That are paired with each other. A larger state counts by how it differs from the first."""
MAX_TRAIL: Final = 16
"""Snapshots, each of which is about as large as the agents."""
MAX_WAITS: Final = 10
"""In a row, after a novel step."""
MAX_TIMERS: Final = 200
"""A walk waits at most this many times as long as the next timer, which may repeat."""
MAX_DATES: Final = 12
"""Of those that the plans name, on which the novelty search starts too."""
MAX_SCRIPTINGS: Final = 64
"""Ways in which the tools that one move leads to can turn out."""


class Found(NamedTuple):
    """A fault, and the steps from before the start that lead to it."""

    fault: Fault
    steps: list[Step]


class _Node(NamedTuple):
    parent: "_Node | None"
    move: Move

    def path(self) -> "list[_Node]":
        nodes, node = [self], self
        while node.parent is not None:
            nodes.append(node := node.parent)
        return nodes[::-1]

    def found(self, faults: Sequence[Fault]) -> list[Found]:
        return _found(faults, [s for n in self.path() for s in n.move]) if faults else []


def opening(life: RewindableLife, worlds: dict[str, Surroundings]) -> Move:
    """The scripts and stand-ins that the agents start with, and their start."""
    steps = [step for world in worlds.values() for step in world.opening]
    return (*steps, Step(life.model.first, "advance", "0s"))


class _TreeSearch(ABC):
    """Goes back to any state that it has been in, and tries moves from there."""

    def __init__(self, life: RewindableLife) -> None:
        self._life, self._worlds = life, life.model.narrow
        self.called: set[tuple[str, str]] = set()
        self.is_cut = False
        """Whether some outcomes of tools were left out."""
        self._trail: dict[int, tuple[_Node, Snapshot]] = {}
        """The end of the way to the latest node, by each one's depth."""
        self._midway: dict[Hashable, tuple[_Node | None, Move]] = {}
        self._interrupted: list[tuple[_Node | None, Move]] = []
        """Moves with a kill between two of their commits, which have yet to be tried."""

    def _go_to(self, node: _Node) -> Snapshot:
        """Nodes come in the order of their parents, so most of the way is usually kept."""
        life, path = self._life, node.path()
        trail = {n: e for n, e in self._trail.items() if n < len(path) and e[0] is path[n]}
        shared = max(trail, default=-1)
        (trail[shared][1] if trail else life.unborn).restore()
        for depth, each in enumerate(path[shared + 1 :], shared + 1):
            life.take(each.move)
            life.transitions -= 1  # It is nothing new.
            if depth == 0 or depth > len(path) - MAX_TRAIL:
                trail[depth] = (each, life.snapshot())
        self._trail = {n: e for n, e in trail.items() if n == 0 or n > len(path) - MAX_TRAIL}
        return trail[len(path) - 1][1]

    def _try(self, node: _Node | None, here: Snapshot, move: Move) -> Iterator[list[Found]]:
        """Make a move, and again with each other outcome of each tool that it turns out to call."""
        life = self._life
        scriptings: list[tuple[Move, frozenset[tuple[str, str]]]] = [((), frozenset())]
        for scripts, varied in scriptings:
            usual = [self._worlds[step.agent].scripts[step.subject][0] for step in scripts]
            at = len(move) - 1
            child = _Node(node, (*move[:at], *scripts, move[at], *usual) if scripts else move)
            here.restore()
            faults = life.take(child.move)
            for call in dict.fromkeys(life.calls):
                if call not in varied and call[0] in self._worlds:
                    self.called.add(call)
                    varied |= {call}
                    others = self._worlds[call[0]].scripts.get(call[1], [])[1:]
                    scriptings += [((*scripts, other), varied) for other in others]
            if len(scriptings) > MAX_SCRIPTINGS:
                del scriptings[MAX_SCRIPTINGS:]
                self.is_cut = True
            if life.midway:
                self._pass_commits(node, move)
            yield child.found(faults)
            if all(fault.kind == "failure" for fault in faults) and not life.awaits_kill:
                yield from self._arrive(child)

    def _pass_commits(self, node: _Node | None, move: Move) -> None:
        """Note where this move could be cut short by a kill, unless one came in that state."""
        if move[0].verb == "interrupt":
            return
        counts = Counter[str]()
        for agent, state in self._life.midway:
            counts[agent] += 1
            known = (id(node), id(move), agent, counts[agent]) if state is None else state
            if known not in self._midway:
                self._midway[known] = (node, move)  # This keeps their ids from being used again.
                self._interrupted.append((node, (kill_at(agent, counts[agent]), *move)))

    @abstractmethod
    def _arrive(self, node: _Node) -> Iterable[list[Found]]:
        """The agents are now in this node's state."""

    def _expand(self, node: _Node, inputs: list[Move]) -> Iterator[list[Found]]:
        life, here = self._life, self._go_to(node)
        waits = _waits(life.model.first, life.states.look().gap)
        for move in [*filter(life.allows, inputs), *life.answers(), *waits]:
            yield from self._try(node, here, move)

    def _disrupt(self, node: _Node) -> Iterator[list[Found]]:
        here = self._go_to(node)
        for move in list(self._life.disruptions()):
            yield from self._try(node, here, move)


class BreadthFirst(_TreeSearch):
    """Tries every move in every state. A kill counts as two steps: the crash, and the start."""

    def __init__(self, life: RewindableLife) -> None:
        super().__init__(life)
        self.seen: set[int] = set()
        self.depth = -1
        """Every story of this many steps has been tried."""
        self.is_complete = False
        self._fresh: list[_Node] = []

    def run(self) -> Iterator[list[Found]]:
        """Ends when no state is left, or there is no room for more."""
        sources = [source for world in self._worlds.values() for source in world.sources]
        inputs = [move for source in sources for move in source.moves]
        yield from self._try(None, self._life.unborn, opening(self._life, self._worlds))
        earlier: list[_Node] = []
        due: list[tuple[_Node | None, Move]] = []
        while self._fresh or earlier or due:
            self.depth += 1
            level, self._fresh = self._fresh, []
            for node in level:
                yield from self._expand(node, inputs)
                if len(self.seen) + len(self._midway) >= MAX_STATES:
                    return
            for node in earlier:
                yield from self._disrupt(node)
            for origin, move in due:
                here = self._go_to(origin) if origin else self._life.unborn
                yield from self._try(origin, here, move)
            earlier, due, self._interrupted = level, self._interrupted, []
        self.is_complete = not self.is_cut

    def _arrive(self, node: _Node) -> Iterable[list[Found]]:
        if (state := self._life.states.look().digest()) not in self.seen:
            self.seen.add(state)
            self._fresh.append(node)
        return ()


class NoveltyFirst(_TreeSearch):
    """After each novel step it also lets time run, which is cheap and shows where that leads."""

    def __init__(self, life: RewindableLife, seed: str | None = None) -> None:
        super().__init__(life)
        self._seed = seed
        self._facts: set[Hashable] = set()
        self._pairs: set[int] = set()
        self._met: set[int] = set()
        """States, since waits from different ones often lead to the same."""
        self._queue: list[tuple[int, int, int, _Node, set[Hashable]]] = []
        """First the states in which the agent did something new, then those with a new reading,
        then those with only a new pair. Among equals, those in which most is going on."""
        self._queued_facts = 0
        self._before: set[Hashable] = set()
        self._usual: set[Hashable] | None = None
        """The facts of the first state, if they are too many to pair, and otherwise none."""

    def run(self) -> Iterator[list[Found]]:
        """Ends when nothing is novel, or there is no room for more."""
        model = self._life.model
        inputs: list[Move] = []
        for name, world in model.wide.items():  # The wide values, but no second device.
            named = {source.name for source in model.narrow[name].sources}
            inputs += [move for s in world.sources if s.name in named for move in s.moves]
        if self._seed:
            Random(self._seed).shuffle(inputs)
        start = opening(self._life, self._worlds)
        yield from self._try(None, self._life.unborn, start)
        days = {day for clocks in model.clocks.values() for day in clocks.dates if model.days}
        for day in sorted(days)[:MAX_DATES]:
            later = Step(model.first, SEED, 1, {"start": datetime.combine(day, time(12))})
            yield from self._try(None, self._life.unborn, (later, *start))
        while self._queue and self._has_room:
            rank, _, _, node, self._before = heappop(self._queue)
            self._queued_facts -= len(self._before)
            yield from self._expand(node, inputs)
            if rank == 0:
                yield from self._disrupt(node)

    @property
    def _has_room(self) -> bool:
        return self._queued_facts < MAX_QUEUED and len(self._pairs) + len(self._met) < MAX_STATES

    def _arrive(self, node: _Node) -> Iterable[list[Found]]:
        life, before = self._life, self._before
        # Whether a sensor goes on reporting is no part of the agent's state, and nor is the day.
        steps = [step for each in node.path() for step in each.move]
        sent = {step.subject: step.options for step in steps if step.verb in ("send", SEED)}
        repeated = {repr(each) for each in sent.items() if each[1].keys() & {"every", "start"}}
        for waited in range(MAX_WAITS if self._has_room else 0):
            look = life.states.look()
            if (state := hash((look.digest(), *sorted(repeated)))) in self._met:
                return
            self._met.add(state)
            facts = look.facts() | repeated
            if self._usual is None:
                self._usual = set(facts) if len(facts) > MAX_FACTS else set()
            facts ^= self._usual
            is_novel = self._note(node, facts, before, look.sensed | repeated)
            if not (is_novel or waited) or look.gap == inf:
                return
            node, before = _Node(node, (wait(life.model.first, look.gap),)), facts
            faults = life.take(node.move)
            yield node.found(faults)
            if any(fault.kind != "failure" for fault in faults):
                return

    def _note(
        self, node: _Node, facts: set[Hashable], before: set[Hashable], sensed: set[Hashable]
    ) -> bool:
        """Queue a state if it is novel. Only what has changed can make it so."""
        hashes = [hash((fact,)) for fact in facts]
        changed = nsmallest(MAX_FACTS, map(hash, zip(facts - before)))
        pairs = {own ^ other for own in changed for other in hashes}
        if pairs <= self._pairs and len(self._met) > 1:
            return False
        new = facts - self._facts
        rank = 0 if new - sensed else 1 if new else 2
        heappush(self._queue, (rank, -len(facts - sensed), len(self._pairs), node, facts))
        self._queued_facts += len(facts)
        self._facts |= facts
        self._pairs |= pairs
        return True


def _waits(agent: str, gap: float) -> list[Move]:
    """To the next moment at which anything changes, and to just short of it."""
    if gap == inf:
        return []
    return [(wait(agent, each),) for each in ([gap, gap - 1] if gap > TICK else [gap])]


def _found(faults: Sequence[Fault], steps: list[Step]) -> list[Found]:
    return [] if faults[0].kind == "excluded" else [Found(fault, steps) for fault in faults]


def random_walks(life: RewindableLife, seed: str) -> Iterator[list[Found]]:
    """Never ends. The same seed gives the same walks."""
    draw, worlds = Random(seed), life.model.wide
    start = opening(life, worlds)
    life.unborn.restore()
    is_born = all(fault.kind == "failure" for fault in life.take(start))
    born = life.snapshot() if is_born and not life.calls else None
    while True:
        walk = _Walk(life, draw)
        varied = walk.seed()
        if born and not varied:
            born.restore()
            steps, faults = list(start), []
        else:
            life.begin()
            steps = [*varied, *start[:-1], *walk.scripts(), start[-1]]
            faults = life.take(tuple(steps))
        for _ in range(draw.choice((10, 20, 40, 80))):
            yield _found(faults, list(steps)) if faults else []
            if any(fault.kind != "failure" for fault in faults) or walk.is_over():
                break
            move = walk.choose()
            steps += move
            faults = life.take(move)
        else:
            yield _found(faults, steps) if faults else []


class _Walk:
    def __init__(self, life: RewindableLife, draw: Random) -> None:
        self._life, self._draw = life, draw
        model = life.model
        worlds = model.wide if draw.random() < 0.7 else model.narrow
        sources = [source.moves for world in worlds.values() for source in world.sources]
        count = min(len(sources), draw.choice((2, 3, 4, 6, len(sources))))
        if draw.random() < 0.5:  # Inputs that are written together tend to belong together.
            first = draw.randrange(len(sources) - count + 1)
            self._sources = sources[first : first + count]
        else:
            self._sources = draw.sample(sources, count)
        self._tools = [each for world in model.wide.values() for each in world.scripts.values()]
        self._lengths = [length for clocks in model.clocks.values() for length in clocks.lengths]
        self._waiting = draw.choice((0.1, 0.3, 0.5))
        can_disrupt = any(each.kills or each.outages for each in model.settings.values())
        self._disrupting = draw.choice((0, 0, 0.02, 0.1)) * can_disrupt
        self._scripting = draw.choice((0, 0.1, 0.3))
        slowing = [step for world in model.wide.values() for step in world.slowing]
        self._slowing = slowing if slowing and draw.random() < 0.5 else []

    def seed(self) -> list[Step]:
        """Other random draws, another order of turns or another day, where those could matter."""
        model, draw = self._life.model, self._draw
        options: dict[str, object] = {}
        if model.shuffles and draw.random() < 0.5:
            options["shuffle"] = True
        seed = draw.randrange(2, 1_000_000) if options or model.chance else 1
        if model.days and draw.random() < 0.6:
            day = draw.choice(draw.choice(model.days))
            options["start"] = datetime.combine(day, time(draw.choice((0, 6, 12, 18))))
        return [Step(model.first, SEED, seed, options)] if options or seed > 1 else []

    def is_over(self) -> bool:
        """Whether nothing that it would choose can change anything."""
        life = self._life
        if life.has_stopped or self._sources or self._disrupting:
            return life.has_stopped
        return life.states.look().gap == inf and not any(life.answers())

    def scripts(self) -> list[Step]:
        return [self._draw.choice(each) for each in self._tools if self._draw.random() < 0.5]

    def choose(self) -> Move:
        life, draw = self._life, self._draw
        if self._slowing:
            move, self._slowing = tuple(self._slowing), []
            return move
        scripts = self.scripts() if draw.random() < self._scripting else []
        if draw.random() < self._disrupting and (moves := list(life.disruptions())):
            return (*scripts, *draw.choice(moves))
        if draw.random() < self._disrupting and (mortal := life.mortal()):
            return (kill_at(draw.choice(mortal), draw.choice((1, 1, 2, 3))),)
        if (moves := list(life.answers())) and draw.random() < 0.4:
            return (*scripts, *draw.choice(moves))
        if self._sources and draw.random() > self._waiting:
            move = draw.choice(draw.choice(self._sources))
            if life.allows(move):
                return (*scripts, *move)
        look = life.states.look()
        gap = look.gap
        if look.next_change < look.next_edge < inf and draw.random() < 0.2:
            gap = min(look.next_edge - look.now, MAX_TIMERS * gap)
        elif gap == inf or draw.random() < 0.2:
            gap = min(draw.choice(self._lengths or [60_000]), MAX_TIMERS * gap)
        else:
            gap = draw.choice((gap, gap, gap, gap - 1, gap / 2))
        return (*scripts, wait(life.model.first, gap))

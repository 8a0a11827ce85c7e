"""How many messages the loop takes into one commit."""

import asyncio
from collections import deque

import pytest

from tests.harness import Agent, percept
from volition.agent import loop as looping
from volition.agent.clock import Clock
from volition.runtime.inputs import Delivered, Perceived, Reading
from volition.transport import Transport

ASKED = percept("asked(N)", "event")
ANSWER = "+asked(N) <- answer(N)."


class Flood(Transport):
    """A transport and a store, on a clock at which each message takes a millisecond."""

    def __init__(self, count, agent):
        self.left, self.agent = deque(range(count)), agent
        self.taken = self.committed = self.acknowledged = 0
        self.batches = []

    def take(self, messages):
        if not (messages and self.left):
            return None
        self.taken += 1
        return Perceived("asked", (Reading(ASKED, (), (self.left.popleft(),)),))

    def queued(self):
        return len(self.left)

    async def commit(self, changes):
        assert len(self.agent.published) == self.acknowledged == self.committed
        if self.taken > self.committed:
            self.batches.append(self.taken - self.committed)
        self.committed = self.taken

    def acknowledge(self):
        self.acknowledged = self.taken
        assert self.acknowledged == self.committed


@pytest.fixture
def batches(monkeypatch):
    async def run(source, count):
        agent = Agent(source, actions=["answer/1"], percepts=[ASKED])
        flood = Flood(count, agent)
        monkeypatch.setattr(looping, "monotonic", lambda: flood.taken / 1000)
        loop = looping.Loop(agent.core, Clock(), flood, [flood])
        running = asyncio.create_task(loop.run(agent))
        while len(agent.published) < count and not running.done():
            await asyncio.sleep(0)
        loop.post(Delivered(tuple(agent.core.outbox.messages)))
        loop.stop()
        await running
        assert agent.published == [f"answer({n})" for n in range(count)]
        return flood.batches

    return lambda source, count: asyncio.run(run(source, count))


def test_a_flood_is_committed_in_larger_batches_but_within_a_bound(batches):
    assert 30 < max(batches(ANSWER, 300)) <= 52


def test_a_few_messages_are_not_held_for_a_larger_batch(batches):
    assert max(batches(ANSWER, 24)) <= 13


def test_an_agent_with_a_reflex_keeps_its_batches_short(batches):
    assert max(batches(f"{ANSWER} @[reactive] +fire <- answer(0).", 300)) <= 13

"""The least that can stand in for the daemon's loop: take, store the receipts, acknowledge."""

import asyncio
from contextlib import suppress

from volition.brokers import MqttLink
from volition.config import Config
from volition.runtime.effects import Publish
from volition.runtime.inputs import CaughtUp, Delivered, Perceived


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


class StandIn:
    """Hears each topic as ``event = "pN(Text)"``. Entering it again is a restart."""

    def __init__(self, url, *topics, **broker):
        self.broker = {"url": url, **broker}
        self.topics = topics or ["in/#"]
        self.rows = {}
        self.inputs = []
        self.taking = self.committing = self.acknowledging = True
        self.woken = asyncio.Event()

    async def __aenter__(self):
        percepts = [
            {"topic": topic, "event": f"p{index}(Text)", "fields": {"Text": {"type": "text"}}}
            for index, topic in enumerate(self.topics)
        ]
        config = Config(name="hall", broker=self.broker, percepts=percepts)
        self.link = MqttLink(config.broker, config.name, config.reader, self.rows)
        self.inputs = []
        self.tasks = [
            asyncio.create_task(self._loop()),
            asyncio.create_task(self.link.run(self.woken.set)),
        ]
        return self

    async def __aexit__(self, *_):
        for task in self.tasks:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def _loop(self):
        while True:
            await self.woken.wait()
            self.woken.clear()
            batch = list(iter(lambda: self.link.take(self.taking), None))
            self.inputs += batch
            if batch and self.committing:
                rows = self.rows | self.link.receipts().get("receipts", {})
                self.rows = {key: row for key, row in rows.items() if row is not None}
                if self.acknowledging:
                    self.link.acknowledge()

    def resume(self):
        self.taking = True
        self.woken.set()

    def publish(self, number, payload, topic="out", retain=False):
        self.link.publish(Publish(number, topic, payload, retain))

    @property
    def readings(self):
        return [r for item in self.inputs if type(item) is Perceived for r in item.readings]

    @property
    def heard(self):
        return [reading.args[0] for reading in self.readings]

    @property
    def delivered(self):
        return [number for item in self.inputs if type(item) is Delivered for number in item.ids]

    async def caught_up(self, times=1):
        await until(lambda: self.inputs.count(CaughtUp()) >= times)

    async def hears(self, text):
        await until(lambda: text in self.heard[-3:])

"""The load for the echo job: numbered readings in, and the same numbers expected back.

Sends ``{"seq": n, "temp": t}`` to ``bench/in/<device>`` and expects ``{"seq": n}`` on
``bench/out/<device>``, at QoS 1 both ways, from one thread.
"""

import json
import math
import select
import socket
import sys
from dataclasses import dataclass
from time import perf_counter
from typing import Self

import paho.mqtt.client as mqtt

PATIENCE = 60
STRIDE = 7919
"""A prime, so that successive messages reach every device, and in a scattered order."""


@dataclass(frozen=True)
class Run:
    """Seconds: of the whole run, and from each publish to its answer."""

    seconds: float
    latencies: list[float]

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def milliseconds(self, quantile: float) -> float:
        return 1000 * sorted(self.latencies)[math.ceil(quantile * len(self.latencies)) - 1]


class Load:
    """One connection to the broker. A message with no answer ends the benchmark."""

    def __init__(self, port: int, devices: int = 100) -> None:
        self._devices = devices
        self._seq = 0
        self._waiting: dict[int, float] = {}
        self._latencies: list[float] = []
        self._client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self._client.max_inflight_messages = 0
        self._client.on_message = self._on_answer
        self._client.connect("127.0.0.1", port)
        self._socket = self._client.socket()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.subscribe("bench/out/+", qos=1)

    def __enter__(self) -> Self:
        """Ask until there is an answer, which shows that the other side has subscribed."""
        deadline = perf_counter() + PATIENCE
        while not self._latencies and perf_counter() < deadline:
            self._publish()
            self._pump(0.05)
        self._waiting.clear()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()

    def run(self, count: int, window: int = 100, rate: float = math.inf) -> Run:
        """Send at up to this rate a second, with at most ``window`` messages unanswered."""
        self._latencies = latencies = []
        sent, began = 0, perf_counter()
        while len(latencies) < count:
            pause = 0.05
            while sent < count and len(self._waiting) < window:
                if (early := began + sent / rate - perf_counter()) > 0:
                    pause = early
                    break
                self._publish()
                sent += 1
            self._pump(pause)
            if perf_counter() - next(iter(self._waiting.values()), math.inf) > PATIENCE:
                raise SystemExit(f"a message got no answer within {PATIENCE} s")
        return Run(perf_counter() - began, latencies)

    def _topic(self, way: str, seq: int) -> str:
        return f"bench/{way}/d{seq * STRIDE % self._devices}"

    def _publish(self) -> None:
        self._seq = seq = self._seq + 1
        self._waiting[seq] = perf_counter()
        payload = b'{"seq": %d, "temp": %d.5}' % (seq, seq % 29)
        self._client.publish(self._topic("in", seq), payload, qos=1)

    def _on_answer(self, _client: object, _data: object, message: mqtt.MQTTMessage) -> None:
        seq = json.loads(message.payload)["seq"]
        if seq in self._waiting and message.topic == self._topic("out", seq):
            self._latencies.append(perf_counter() - self._waiting.pop(seq))

    def _pump(self, pause: float) -> None:
        """Send what was written, wait up to ``pause`` for more, and read some of it."""
        client, sockets = self._client, [self._socket]
        self._cork(False)
        readable = select.select(sockets, sockets if client.want_write() else [], [], pause)[0]
        self._cork(True)
        for _ in range(20 if readable else 0):
            if code := client.loop_read():
                raise SystemExit(f"lost the broker: {mqtt.error_string(code)}")
            if not select.select(sockets, [], [], 0)[0]:
                break
        if client.want_write():
            client.loop_write()
        client.loop_misc()

    def _cork(self, corked: bool) -> None:
        """The small writes of one turn leave as one segment."""
        if sys.platform == "linux":
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, corked)

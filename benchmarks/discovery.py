"""What a discovered device's reading costs, and how long many devices take to load.

The real daemon runs beside Mosquitto, and the announcements are the size of zigbee2mqtt's.

A reading is one field of a JSON message, scattered over the devices, that changes a belief and
triggers no plan. Its cost is the daemon's CPU time. The agents take turns.

For the load, the broker retains an announcement and a state for each entity, at QoS 1, and keeps
its default limit on queues. The time runs from ``ready`` until the agent believes every state.
Meanwhile a reflex is asked 100 times a second. Needs Linux.
"""

import argparse
import json
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks import rig
from benchmarks.load import STRIDE, Load, Run
from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio
from tests.mosquitto import Mosquitto

FEW = 100
BRIDGE = "zigbee2mqtt/bridge/state"


def announcement(number: int) -> str:
    address = f"0x{number:016x}"
    return json.dumps(
        {
            "availability": [{"topic": BRIDGE, "value_template": "{{ value_json.state }}"}],
            "default_entity_id": f"sensor.room_{number}_temperature",
            "device": {
                "identifiers": [f"zigbee2mqtt_{address}"],
                "manufacturer": "Maker",
                "model": "Temperature and humidity sensor",
                "name": f"Room {number}",
                "via_device": "zigbee2mqtt_bridge_0x00124b0000000000",
            },
            "device_class": "temperature",
            "origin": {"name": "Zigbee2MQTT", "sw": "2.6.0"},
            "state_class": "measurement",
            "state_topic": f"rooms/{number}",
            "unique_id": f"{address}_temperature_zigbee2mqtt",
            "unit_of_measurement": "°C",
            "value_template": "{{ value_json.temperature }}",
        }
    )


def reading(value: float) -> str:
    return json.dumps({"battery": 97, "humidity": 41.5, "linkquality": 120, "temperature": value})


def publish(broker: Mosquitto, messages: list[tuple[str, str]], retain: bool = False) -> None:
    with broker.client() as client:
        for topic, payload in messages[:-1]:
            client.paho.publish(topic, payload, 1, retain)
        client.publish(*messages[-1], retain)


def retain_devices(broker: Mosquitto, entities: int) -> None:
    messages = [(BRIDGE, '{"state": "online"}')]
    for number in range(entities):
        messages.append((f"homeassistant/sensor/{number}/temperature/config", announcement(number)))
        messages.append((f"rooms/{number}", reading(0)))
    publish(broker, messages, retain=True)


def start(name: str, entities: int, folder: Path, broker: Mosquitto) -> rig.Process:
    retain_devices(broker, entities)
    return rig.volition(rig.copy_agent(name, folder, entities), broker)


def reading_costs(many: int, count: int, runs: int) -> list[list[float]]:
    """CPU microseconds in each turn: with a percept, with few entities, and with many."""
    agents = []
    with rig.scratch() as folder, ExitStack() as stack:
        for name, entities in (("written", FEW), ("discovered", FEW), ("discovered", many)):
            broker = stack.enter_context(rig.mosquitto(folder))
            daemon = stack.enter_context(start(name, entities, folder, broker))
            daemon.wait_for("loaded")
            agents.append((broker, daemon, stack.enter_context(Load(broker.port)), entities, []))
        for run in range(runs):
            for broker, daemon, load, entities, costs in agents:
                numbers = range(run * count, (run + 1) * count)
                messages = [(f"rooms/{n * STRIDE % entities}", reading(n + 0.5)) for n in numbers]
                # Stopped while they are sent, each agent meets the same queue.
                with daemon.paused():
                    before = daemon.cpu_seconds
                    publish(broker, messages)
                load.run(1)
                costs.append((daemon.cpu_seconds - before) / count * 1e6)
    return [costs for *_, costs in agents]


def load_time(entities: int) -> tuple[float, Run]:
    """Seconds, and the reflex's answers meanwhile."""
    with (
        rig.scratch() as folder,
        Mosquitto(folder, "max_queued_messages 1000") as broker,
        start("discovered", entities, folder, broker) as daemon,
    ):
        daemon.wait_until_ready()
        began = time.perf_counter()
        with Load(broker.port) as load:
            latencies = [time.perf_counter() - began]
            while "loaded" not in daemon.log.read_text():
                latencies += load.run(10, rate=100).latencies
                if time.perf_counter() - began > rig.PATIENCE:
                    raise SystemExit("the agent never believed every state")
        seconds = time.perf_counter() - began
    return seconds, Run(seconds, latencies)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=5000)
    parser.add_argument("--count", type=int, default=5000, help="readings in a turn")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args(argv)
    written, few, many = reading_costs(options.entities, options.count, options.runs)
    goal = "at most 1.5"
    rows = [
        (f"a written percept, {FEW} devices", usual(written, ".0f"), "", ""),
        (f"discovered, {FEW} entities", usual(few, ".0f"), usual_ratio(few, written), goal),
        (f"discovered, {options.entities:,}", usual(many, ".0f"), usual_ratio(many, few), goal),
    ]
    print_table(("", "processor µs a reading", "ratio to the row above", "target"), rows)
    seconds, reflexes = zip(*(load_time(options.entities) for _ in range(3)), strict=True)
    rows = [("until every state is believed, s", usual(seconds, ".1f"), "at most 10")]
    for name, quantile in (("p50", 0.5), ("worst", 1)):
        latencies = (reflex.milliseconds(quantile) for reflex in reflexes)
        rows.append((f"a reflex meanwhile, {name}, ms", usual(latencies, ".0f"), ""))
    print_table(("", f"{options.entities:,} retained entities", "target"), rows)

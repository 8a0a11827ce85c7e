"""A fleet of 1,000 agents from one template, on PostgreSQL, Mosquitto and a Ray of three nodes.

Each agent has a cold room's desire, guard, plans and tool, and answers each reading. Memory for an
idle agent is the resident size of a shard that has them all, each having answered once, less that
of a shard with one. Throughput is over all the agents, with up to 1,000 messages unanswered. The
peer is one such agent under ``volition run`` on SQLite. A failover is timed from the signal until
every agent has answered a new message. Everything shares this machine. Needs Linux and root.
"""

import argparse
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

from benchmarks import rig
from benchmarks.load import Load
from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio
from tests.fleet.isolation import isolated
from tests.fleet.rig import Cluster, Fleet, signal_all
from tests.postgres import Postgres

FIGURES = (
    ("MB for a shard with one agent", ".0f", ""),
    ("MB for each further idle agent", ".2f", "under 1"),
    ("the same, after the load", ".2f", ""),
    ("messages a second, one shard", ",.0f", ""),
    ("messages a second, two shards", ",.0f", ""),
)


def template(folder: Path, agents: int) -> Path:
    copy = rig.copy_agent("fleet", folder)
    (copy / "agents.csv").write_text("name,limit\n" + "".join(f"d{n},30\n" for n in range(agents)))
    return copy


class Bench:
    """Each measurement has a new broker and database."""

    def __init__(self, folder: Path, postgres: Postgres, cluster: Cluster, count: int) -> None:
        self._folder, self._postgres, self._cluster, self._count = folder, postgres, cluster, count

    @contextmanager
    def fleet(self, agents: int, shards: int) -> Iterator[tuple[Fleet, Load]]:
        """One whose agents have each answered a message."""
        options = ("--shards", shards, "--ray", self._cluster.address)
        with (
            rig.mosquitto(self._folder) as broker,
            patch.dict(os.environ, BROKER=broker.url),
            broker.client("volition/+/status") as watcher,
            Fleet(template(self._folder, agents), self._postgres.new_database(), *options) as fleet,
        ):
            watcher.wait_for("volition/+/status", agents)
            with Load(broker.port, agents) as load:
                load.run(agents, window=agents)
                yield fleet, load

    def rate(self, load: Load) -> float:
        return load.run(self._count, window=1000).rate

    def alone(self) -> tuple[float, float]:
        """The peer's megabytes, and its messages a second."""
        with (
            rig.mosquitto(self._folder) as broker,
            rig.volition(template(self._folder, 1), broker) as daemon,
        ):
            daemon.wait_until_ready()
            with Load(broker.port, 1) as load:
                return daemon.peak_megabytes, self.rate(load)

    def failovers(self, fleet: Fleet, load: Load, agents: int) -> Iterator[tuple[str, float]]:
        faults = (
            ("its worker is killed", lambda pid: [pid], signal.SIGKILL),
            ("its worker is frozen", lambda pid: [pid], signal.SIGSTOP),
            ("its node is killed", self._cluster.node_of, signal.SIGKILL),
        )
        for name, victims, number in faults:
            pids = victims(fleet.status()["d0"]["pid"])
            began = perf_counter()
            signal_all(pids, number)
            load.run(agents, window=agents)
            yield name, perf_counter() - began


def megabytes(fleet: Fleet) -> float:
    """Of its one shard."""
    (pid,) = fleet.pids()
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


def measure(agents: int, count: int) -> tuple[list[float], list[float], dict[str, float]]:
    """The ``FIGURES`` of a fleet, those of its peer, and the seconds of each failover."""
    with (
        rig.scratch() as folder,
        isolated(folder),
        Postgres(fsync=True) as postgres,
        Cluster(2) as cluster,
    ):
        bench = Bench(folder, postgres, cluster, count)
        peer_size, peer_rate = bench.alone()
        with bench.fleet(1, shards=1) as (fleet, _):
            empty = megabytes(fleet)
        with bench.fleet(agents, shards=1) as (fleet, load):
            each = (megabytes(fleet) - empty) / (agents - 1)
            one = bench.rate(load)
            busy = (megabytes(fleet) - empty) / (agents - 1)
        with bench.fleet(agents, shards=2) as (fleet, load):
            two = bench.rate(load)
            failovers = dict(bench.failovers(fleet, load, agents))
    return [empty, each, busy, one, two], 3 * [peer_size] + 2 * [peer_rate], failovers


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--count", type=int, default=10_000, help="messages for a rate")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args(argv)
    agents = options.agents
    runs = [measure(agents, options.count) for _ in range(options.runs)]
    *sides, failovers = zip(*runs, strict=True)
    figures = zip(FIGURES, *(zip(*side, strict=True) for side in sides), strict=True)
    print_table(
        ("", f"{agents:,} agents", "one on SQLite", "ratio", "target"),
        (
            (name, usual(ours, form), usual(peer, ",.0f"), usual_ratio(ours, peer, ".2g"), target)
            for (name, form, target), ours, peer in figures
        ),
    )
    print()
    print_table(
        (f"all {agents // 2:,} agents of a shard answer again after", "seconds", "target"),
        (
            (name, usual((run[name] for run in failovers), ".1f"), "at most 15" * (n == 0))
            for n, name in enumerate(failovers[0])
        ),
    )

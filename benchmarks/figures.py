"""The cost of a reading under a weighted figure, for windows from a minute to a year.

A sensor changes each second of a virtual clock, a watched condition reads its mean and its maximum,
and each reading is committed to rows in memory. The peer is the agent with the shortest window,
whose figure also includes waking the condition as its window slides between readings.
"""

import argparse
import time
from random import Random

from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio
from volition.plans.loader import load_text
from volition.plans.parser import parse_term
from volition.plans.vocabulary import Percept, Vocabulary
from volition.runtime.builtins import standard
from volition.runtime.inputs import Perceived, Reading
from volition.runtime.ports import World
from volition.testing.memory_host import MemoryHost

WINDOWS = ("1m", "1h", "1d", "365d")
START = 1_800_000_000_000
POWER = Percept("belief", "power", parse_term("power(W)"), (None,), ())
RULES = """
    high :- bdi::mean(power(_), "{0}", Mean) & bdi::max(power(_), "{0}", Max) & Mean + Max > 9000.
    bdi::watch(high).
"""


class Meter(MemoryHost):
    """One agent, and the sensor that it hears."""

    def __init__(self, window: str) -> None:
        world = World("meter", Vocabulary(standard(), {}, (POWER,)))
        super().__init__(load_text(RULES.format(window), "meter.asl"), world)
        self.boot(0, START)
        self._random, self._now = Random(1), 0

    def dispatch(self, effect: object) -> None:
        raise AssertionError(effect)

    publish = call = print = log = request_plan = request_goals = report_outcome = dispatch
    stop = cancel = create = leave = dispatch

    def read(self, count: int) -> float:
        """Microseconds of processor time for each of so many readings."""
        began = time.process_time()
        for _ in range(count):
            self._now += 1000
            self.core.advance(self._now, START + self._now)
            reading = Reading(POWER, (), (self._random.uniform(0, 3000),), ())
            self.core.feed(Perceived("power", (reading,), False))
            while self.core.busy:
                self.core.step()
            self.commit()
        return (time.process_time() - began) / count * 1e6


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="readings in each run")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args(argv)
    meters = [Meter(window) for window in WINDOWS]
    runs = [[meter.read(options.count) for meter in meters] for _ in range(options.runs)]
    costs = list(zip(*runs, strict=True))
    rows = [
        (
            window,
            usual(cost, ".0f"),
            usual_ratio(cost, costs[0]),
            "at most 1.1",
            len(meter.rows["figures"]),
        )
        for window, cost, meter in zip(WINDOWS, costs, meters, strict=True)
    ]
    print_table(("window", "µs for a reading", "ratio to 1m", "target", "stored rows"), rows)

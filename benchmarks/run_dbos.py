"""DBOS's side of ``steps.py``: prints the seconds for each shape. Runs in its own environment."""

import json
import sqlite3
import sys
import time
from contextlib import closing

from dbos import DBOS


@DBOS.step()
def increment(value: int) -> int:
    return value + 1


@DBOS.workflow()
def count_to(steps: int) -> int:
    value = 0
    for _ in range(steps):
        value = increment(value)
    return value


def measure(runs: int, steps: int) -> float:
    began = time.perf_counter()
    handles = [DBOS.start_workflow(count_to, steps) for _ in range(runs)]
    assert [handle.get_result() for handle in handles] == [steps] * runs
    return time.perf_counter() - began


if __name__ == "__main__":
    # DBOS leaves the journal mode alone, and is faster with the one that the others use.
    with closing(sqlite3.connect("dbos.sqlite")) as db:
        db.execute("PRAGMA journal_mode = WAL")
    quiet = {"enable_otlp": False, "log_level": "ERROR"}
    DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.sqlite", **quiet})
    DBOS.launch()
    try:
        print(json.dumps([measure(*shape) for shape in json.loads(sys.argv[1])]))
    finally:
        DBOS.destroy()

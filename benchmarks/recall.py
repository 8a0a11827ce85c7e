"""The top 10 of 100,000 memories, beside a bare numpy product over the same vectors.

A recall is timed whole, from the call to the texts read from SQLite. The vectors are random, and
the query's is looked up, since the time of an embedding model is not Volition's.
"""

import argparse
import asyncio
import time
from contextlib import aclosing, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.peers import print_table
from benchmarks.spread import usual, usual_ratio
from volition.memory.embedding import Embedder
from volition.memory.index import unit
from volition.memory.longterm import LongTerm
from volition.memory.settings import MemorySettings
from volition.store import SqliteStore

WIDTH = 384
INSERT = """
    INSERT INTO memories (key, kind, text, lesson, importance, time, embedder, vector)
    VALUES (?1, 'note', 'memory ' || ?1, '', ?2, ?3, 'random', ?4)"""


async def measure(path: Path, count: int, runs: int) -> tuple[list[float], list[float]]:
    """Seconds for each bare product and for each recall, taken in turns."""
    random, now = np.random.default_rng(1), time.time() * 1000
    vectors = unit(random.standard_normal((count, WIDTH), np.float32))
    rows = (
        (n, random.random(), now - random.random() * 3e10, bytes(vector))
        for n, vector in enumerate(vectors)
    )
    settings = MemorySettings.model_validate({"embeddings": {"model": "random"}})
    bare, whole = [], []
    with closing(SqliteStore(path)) as store:
        await store.write(lambda db: db.executemany(INSERT, rows).rowcount)
        async with aclosing(LongTerm(settings, patience=None)) as memory:
            memory.open(store)
            with patch.object(Embedder, "embed", lambda _, texts: vectors[[int(texts[0])]]):
                await memory.recall("0", 10)  # waits for the vectors to load
                for n in range(runs):
                    began = time.perf_counter()
                    _ = vectors @ vectors[n]
                    between = time.perf_counter()
                    found = await memory.recall(str(n), 10)
                    whole.append(time.perf_counter() - between)
                    bare.append(between - began)
                    assert len(found) == 10 and found[0]["text"] == f"memory {n}"
    return bare, whole


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args(argv)
    with TemporaryDirectory() as folder:
        times = asyncio.run(measure(Path(folder, "state.db"), options.memories, options.runs))
    bare, whole = ([1000 * each for each in seconds] for seconds in times)
    row = usual(bare, ".1f"), usual(whole, ".1f"), usual_ratio(whole, bare), "at most 2"
    print_table(("numpy product, ms", "recall, ms", "ratio", "target"), [row])

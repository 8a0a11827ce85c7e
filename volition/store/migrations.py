"""The formats of the state file, oldest first. A file's ``user_version`` counts those applied.

This module runs as a program of its own, so that sqlite-utils never stays in a daemon's memory.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Final, TypeAlias

from volition.runtime.ports import TABLES

if TYPE_CHECKING:
    from sqlite_utils import Database

Migration: TypeAlias = Callable[["Database"], None]

APPLICATION_ID: Final = int.from_bytes(b"Voli")


def create_tables(db: Database) -> None:
    """One table of JSON text by key for each kind of state."""
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    for table in TABLES:
        db.execute(
            f"CREATE TABLE {table} (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID"
        )


MIGRATIONS: Final[Sequence[Migration]] = (create_tables,)
FORMAT: Final = len(MIGRATIONS)


def migrate(path: str, steps: Sequence[Migration] = MIGRATIONS) -> None:
    """Apply the steps that the file lacks, each in a transaction of its own."""
    from sqlite_utils import Database, Migrations

    def apply(step: Migration, version: int, db: Database) -> None:
        step(db)
        db.execute(f"PRAGMA user_version = {version}")

    migrations = Migrations("volition")
    for version, step in enumerate(steps, 1):
        migrations(name=step.__name__)(partial(apply, step, version))  # type: ignore[type-var]
    with closing(Database(path, execute_plugins=False)) as db:
        migrations.apply(db)
        db.enable_wal()


if __name__ == "__main__":
    migrate(sys.argv[1])

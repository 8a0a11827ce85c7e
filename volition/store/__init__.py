"""An agent's state in one SQLite file."""

from volition.store.sqlite import SqliteStore, backup, damaged, read

__all__ = ["SqliteStore", "backup", "damaged", "read"]

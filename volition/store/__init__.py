"""An agent's state, in one SQLite file or in PostgreSQL."""

from volition.store.interface import State, Storage
from volition.store.sqlite import SqliteStore, backup, read

__all__ = ["SqliteStore", "State", "Storage", "backup", "read"]

"""The state file: one writer, any number of readers."""

import asyncio
import os
import re
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Final, TypeVar

from volition.runtime.ports import BACKUP, TABLES, Changes, Rows, StoreError
from volition.store.faults import (
    check_access,
    check_library,
    companions,
    damaged,
    explain,
    explained,
)
from volition.store.interface import Storage
from volition.store.migrations import APPLICATION_ID, FORMAT, TABLES_SINCE

WAL_LIMIT: Final = 8 * 2**20
"""The size in bytes that the write-ahead log shrinks back to after a large commit."""
CHECKPOINT_PAGES: Final = 300
"""A checkpoint holds up the commit that causes it. At SQLite's 1,000 pages that takes 6 ms."""
GROUP: Final = 10
"""The most rows in one statement. Each statement releases the GIL, and must take it again. But each
size is compiled for each table, and the connection keeps only 128 statements."""
WRITER_CACHE: Final = 100
"""Pages. The agent has its state in memory, so the writer needs only those it changes often."""
READER_CACHE: Final = 32
"""Pages. A reader passes over its rows once, so SQLite's usual 2 MB would only be filled."""
SLOW_SECONDS: Final = 0.005
SMALLEST_PAGE: Final = 512
T = TypeVar("T")


class SqliteStore(Storage):
    """The one writer of a state file. Opening it creates, checks or upgrades the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._disk_is_slow = True
        self._writing = asyncio.Lock()
        check_library()
        # SQLite would open a file that it cannot write, and fail only at the first commit.
        check_access(path)
        with explained(path), ExitStack() as stack:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(_locked(path))
            if not path.exists():
                _create(path)
            elif _verify(path) < FORMAT:
                _migrate(path)
            self._db = stack.enter_context(closing(_connect(path, "rw")))
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")
            # Some builds zero each page that a deletion frees, and so write the trace twice.
            self._db.execute("PRAGMA secure_delete = FAST")
            self._db.execute(f"PRAGMA journal_size_limit = {WAL_LIMIT}")
            self._db.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")
            self._db.execute(f"PRAGMA cache_size = {WRITER_CACHE}")
            # A larger commit borrows memory, or it would write some of its pages many times.
            self._db.execute("PRAGMA cache_spill = OFF")
            self._syncer = stack.enter_context(ThreadPoolExecutor(1, "volition-store"))
            self._resources = stack.pop_all()

    async def load(self, tables: Iterable[str] = TABLES) -> Rows:
        """The last committed rows of some tables."""
        return await self.read(lambda db: _select(db, tables))

    async def between(self, table: str, low: str, high: str) -> dict[str, str]:
        """The last committed rows of a table whose keys are from ``low`` to before ``high``."""
        return await asyncio.to_thread(between, self.path, table, low, high)

    async def commit(self, changes: Changes) -> None:
        """Write all the changes durably, or raise ``StoreError`` having written none."""
        await self.write(lambda _: self._apply(changes))

    async def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run quick statements as one durable transaction."""
        async with self._writing:
            try:
                try:
                    self._db.execute("BEGIN IMMEDIATE")
                    result = work(self._db)
                    await self._sync()
                    return result
                finally:
                    self._db.rollback()
            except (sqlite3.Error, OSError) as error:  # As ``explained``, at less cost.
                raise explain(self.path, error) from error

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run queries on a snapshot and on a thread, so that no commit waits for them."""

        def run() -> T:
            with _reading(self.path) as (db, _):
                return work(db)

        return await asyncio.to_thread(run)

    def damaged(self, cause: str) -> StoreError:
        """The error to raise for a state that is damaged."""
        return damaged(self.path, cause)

    def _apply(self, changes: Changes) -> None:
        for table, rows in changes.items():
            gone: list[str] = []
            kept: list[str] = []
            for key, value in rows.items():
                if value is None:
                    gone.append(key)
                else:
                    kept += key, value
            if gone:  # Deleting first makes room, so that fewer pages are split and merged again.
                self._each(_delete, table, gone, 1)
            self._each(_replace, table, kept, 2)

    def _each(
        self, statement: Callable[[str, int], str], table: str, values: list[str], width: int
    ) -> None:
        """Run a statement on all the rows, each of ``width`` values, a ``GROUP`` at a time."""
        size = GROUP * width
        for start in range(0, len(values), size):
            group = values[start : start + size]
            self._db.execute(statement(table, len(group) // width), group)

    async def _sync(self) -> None:
        # Only the wait for a slow disk leaves the event loop. For a fast one the hand-over would
        # double the cost, and a thread that wrote the rows would wait for the GIL after each.
        if self._disk_is_slow:
            syncing = self._syncer.submit(self._timed_commit)
            try:
                await asyncio.wrap_future(syncing)
            finally:  # Even if cancelled, hand the connection on only once it is free.
                with suppress(CancelledError):
                    syncing.exception()
        else:
            self._timed_commit()

    def _timed_commit(self) -> None:
        began = monotonic()
        self._db.commit()
        self._disk_is_slow = monotonic() - began > SLOW_SECONDS

    def move_aside(self, target: Path) -> None:
        """Give the file another name, while no other writer can open it."""
        with explained(self.path):
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._db.close()
            self.path.replace(target)
            for companion in companions(self.path):
                companion.unlink(missing_ok=True)

    def close(self) -> None:
        """Release the file."""
        self._resources.close()


def read(path: Path, tables: Iterable[str] = TABLES) -> Rows:
    """The last committed rows of some tables, whether or not the agent is running.

    A file of an older format is read as it is, since its own version may still be running on it.
    """
    with _reading(path) as (db, _):
        return _select(db, tables)


def between(path: Path, table: str, low: str, high: str) -> dict[str, str]:
    """As ``read``, for the rows of one table whose keys are from ``low`` to before ``high``."""
    with _reading(path) as (db, version):
        if version < TABLES_SINCE.get(table, 0):
            return {}
        select = f"SELECT key, value FROM {table} WHERE key >= ? AND key < ?"
        return dict(db.execute(select, (low, high)))


def backup(path: Path, target: Path) -> None:
    """Copy the last committed state to a new file, whether or not the agent is running."""
    with _reading(path) as (db, _):
        try:
            target.touch(mode=0o600, exist_ok=False)
        except OSError as error:
            raise StoreError(f"cannot write {target}: {error.strerror}") from error
        try:
            with closing(_connect(target, "rw")) as copy:
                db.backup(copy)
                copy.execute("INSERT OR REPLACE INTO meta VALUES (?, 'true')", [BACKUP])
            _verify(target)
        except (sqlite3.Error, StoreError) as error:
            target.unlink()
            raise StoreError(f"cannot copy {path} to {target}: {error}") from error
        finally:
            for companion in companions(target):
                companion.unlink(missing_ok=True)


@cache
def _delete(table: str, rows: int) -> str:
    return f"DELETE FROM {table} WHERE key IN ({', '.join('?' * rows)})"


@cache
def _replace(table: str, rows: int) -> str:
    return f"REPLACE INTO {table} VALUES {', '.join(['(?, ?)'] * rows)}"


def _connect(path: Path, mode: str, timeout: float = 0.1) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(
        uri, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True
    )
    # On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
    db.execute("PRAGMA fullfsync = ON")
    return db


def _select(db: sqlite3.Connection, tables: Iterable[str]) -> Rows:
    # A file of an older format lacks the tables that came later.
    (version,) = db.execute("PRAGMA user_version").fetchone()
    lacking = {table for table, since in TABLES_SINCE.items() if version < since}
    return {
        table: {} if table in lacking else dict(db.execute(f"SELECT key, value FROM {table}"))
        for table in tables
    }


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    # SQLite's own lock ends with the process, however it dies. Unlike flock, it does not pass to
    # a child that a tool forks; unlike lockf, it also refuses a second holder in this process.
    lock = path.with_name("lock")
    with suppress(FileExistsError):
        lock.touch(mode=0o600, exist_ok=False)
    check_access(lock)
    with closing(_connect(lock, "rw", timeout=0.5)) as db:
        try:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise StoreError(f"{lock} should be an empty file. Delete it.") from None
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise StoreError(
                f"this agent is already running: another process has locked {path.parent}. "
                "Stop that one first."
            ) from None
        yield


@contextmanager
def _reading(path: Path) -> Iterator[tuple[sqlite3.Connection, int]]:
    """A snapshot and its format. It is read-only, so a file that we refuse stays untouched."""
    check_library()
    with explained(path):
        if (size := path.stat().st_size) < SMALLEST_PAGE:
            raise damaged(path, "it is cut short" if size else "it is empty")
        with closing(_connect(path, "ro", timeout=5)) as db:
            db.execute("BEGIN")
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise StoreError(
                    f"{path} is not a Volition state file. It is untouched. Move it aside to "
                    "start afresh, or put a file from `volition backup` in its place."
                )
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise StoreError(
                    f"{path} was written by a newer version of Volition (format {version}; this "
                    f"one reads up to {FORMAT}). It is untouched. Upgrade Volition to use it."
                )
            db.execute(f"PRAGMA cache_size = {READER_CACHE}")
            yield db, version


def _verify(path: Path) -> int:
    with _reading(path) as (db, version):
        for (verdict,) in db.execute("PRAGMA quick_check(2)").fetchall():
            # SQLite 3.44.0 to 3.45.0 cannot check a full-text index without writing to it.
            if verdict == "ok" or verdict.endswith("attempt to write a readonly database"):
                continue
            code = re.search(r"unable to get the page. error code=(\d+)", verdict)
            if code and int(code[1]) & 0xFF == sqlite3.SQLITE_IOERR:
                raise StoreError(f"cannot use {path}: disk I/O error. Check the disk.")
            raise damaged(path, verdict.splitlines()[-1])
        # SQLite reads the missing end of a last page as zeros, and may find no fault with them.
        # But a disk that fills during a checkpoint also leaves half a page, whole in the log.
        (page_size,) = db.execute("PRAGMA page_size").fetchone()
        whole, rest = divmod(path.stat().st_size, page_size)
        if rest and whole + 1 not in _logged_pages(path, page_size):
            raise damaged(path, "it is cut short")
        return version


def _logged_pages(path: Path, page_size: int) -> Iterator[int]:
    """The numbers of the pages in the write-ahead log. See sqlite.org/fileformat.html#walformat."""
    with suppress(FileNotFoundError), companions(path)[0].open("rb") as log:
        salt = log.read(32)[16:24]
        while (frame := log.read(24 + page_size)) and frame[8:16] == salt:
            yield int.from_bytes(frame[:4])


def _create(path: Path) -> None:
    """Build the file under another name, so that no kill can leave half a state file."""
    for leftover in path.parent.glob("draft-*"):
        leftover.unlink(missing_ok=True)
    # The log of a state file that was moved away must not be replayed into the new one.
    for companion in companions(path):
        with suppress(FileNotFoundError):
            companion.replace(companion.with_name(f"old-{companion.name}"))
    draft = path.with_name(f"draft-{os.getpid()}")
    draft.touch(mode=0o600)
    _migrate(draft)
    draft.replace(path)


def _migrate(path: Path) -> None:
    command = [sys.executable, "-P", "-m", "volition.store.migrations", str(path)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise StoreError(f"cannot prepare the state file in {path.parent}: {cause}")

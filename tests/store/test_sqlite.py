import os
import resource
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from volition.runtime.ports import StoreError
from volition.store import SqliteStore, backup, read
from volition.store.migrations import FORMAT, MIGRATIONS, migrate

MANY = {"beliefs": {f"k{n}": f'"{n:0100}"' for n in range(500)}}


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    path = tmp_path_factory.mktemp("blank") / "state.db"
    SqliteStore(path).close()
    return path.read_bytes()


@pytest.fixture
def path(tmp_path, blank):
    path = tmp_path / "state.db"
    path.write_bytes(blank)
    return path


@pytest.fixture
def store(path):
    with closing(SqliteStore(path)) as store:
        yield store


async def test_a_new_state_is_private(tmp_path):
    folder = tmp_path / "odd ?#% name" / ".volition"
    folder.parent.mkdir()
    with closing(SqliteStore(folder / "state.db")) as store:
        await store.commit(MANY)
        assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_second_writer_is_refused_until_the_first_is_killed(path):
    script = (
        "import sys, pathlib; from volition.store import SqliteStore\n"
        "store = SqliteStore(pathlib.Path(sys.argv[1]))\n"
        "print('sqlite_utils' in sys.modules, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as first:
        assert first.stdout.readline() == b"False\n"
        with pytest.raises(StoreError, match="already running"):
            SqliteStore(path)
        first.kill()
    SqliteStore(path).close()


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "last bytes cut": lambda data: data[:-10],
    "zero-filled": lambda data: bytes(len(data)),
    "a zeroed page": lambda data: data[:-8192] + bytes(4096) + data[-4096:],
    "text": lambda data: b"x",
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_file_is_refused_and_left_untouched(store, path, damage):
    await store.commit(MANY)
    store.close()
    damaged = DAMAGE[damage](path.read_bytes())
    path.write_bytes(damaged)
    with pytest.raises(StoreError, match=r"is damaged.*aside"):
        SqliteStore(path)
    assert path.read_bytes() == damaged


def test_a_newer_file_is_refused_and_left_untouched(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = path.read_bytes()
    for use in (SqliteStore, read):
        with pytest.raises(StoreError, match="newer version"):
            use(path)
    assert path.read_bytes() == before


async def test_leftovers_do_not_block_or_leak_into_a_fresh_start(store, path, tmp_path):
    await store.commit(MANY)
    folder = tmp_path / "fresh"
    folder.mkdir()
    (folder / f"draft-{os.getpid()}").write_text("half made")
    (folder / "state.db-wal").write_bytes(path.with_name("state.db-wal").read_bytes())
    with closing(SqliteStore(folder / "state.db")) as fresh:
        assert (await fresh.load())["beliefs"] == {}


async def test_a_migration_keeps_the_rows_and_a_failed_one_changes_nothing(store, path):
    await store.commit({"beliefs": {"a": "1"}})
    store.close()

    def double(db):
        db.execute("UPDATE beliefs SET value = value * 2")

    def broken(db):
        db.execute("DELETE FROM beliefs")
        raise ValueError

    with pytest.raises(ValueError):
        migrate(str(path), [*MIGRATIONS, double, broken])
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT * FROM beliefs").fetchall() == [("a", "2")]
        assert db.execute("PRAGMA user_version").fetchone() == (FORMAT + 1,)


async def test_a_commit_without_space_writes_nothing_and_works_later(store, path):
    changes = {"meta": {"first": "1"}, **MANY}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        with pytest.raises(StoreError, match="free space"):
            await store.commit(changes)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read(path, ["meta"]) == {"meta": {}}
    await store.commit(changes)
    assert read(path, changes) == changes


async def test_the_files_stop_growing_at_steady_load(store, path):
    async def size_after(rounds):
        for n in rounds:
            new = {f"{n:05}-{i}": "9" * 500 for i in range(100)}
            await store.commit({"outbox": new | {f"{n - 1:05}-{i}": None for i in range(100)}})
        return sum(file.stat().st_size for file in path.parent.iterdir())

    settled = await size_after(range(150))
    assert await size_after(range(150, 450)) < settled * 1.1


def test_a_backup_overwrites_nothing(path):
    before = path.read_bytes()
    with pytest.raises(StoreError, match="exists"):
        backup(path, path)
    assert path.read_bytes() == before

"""Store the state of an agent killed in mid-flight, as ``format-N.db`` for the current format.

Run ``python -m tests.daemon.stored.make`` once for each new format, and keep the older files:
``test_stored.py`` makes every later version carry on from each.
"""

import os
import shutil
import tempfile
from pathlib import Path

from tests.daemon.daemon import Daemon
from tests.mosquitto import Mosquitto
from volition import store
from volition.runtime.state import views
from volition.store.migrations import FORMAT

HERE = Path(__file__).parent


def in_mid_flight(rows):
    """Whether every plan has come to its wait, and no timer has fired yet."""
    beliefs = {belief["name"] for belief in views.beliefs(rows)}
    return len(rows["intentions"]) == 9 and len(rows["outbox"]) == 2 and "fresh" in beliefs


def make(scratch, target):
    state = shutil.copytree(HERE / "agent", scratch / "agent") / ".volition" / "state.db"
    with Mosquitto(scratch) as broker, broker.client("out", "volition/+/status") as device:
        os.environ.update(BROKER=broker.url, HANG="")
        # By a relative path, so that the file holds no path of the machine that made it.
        with Daemon("agent", cwd=scratch) as daemon:
            device.wait_for_status("stored")
            device.publish("gate", 1)
            device.publish("temp/a", 9)
            device.wait_for("out")
            daemon.wait_until(lambda: (rows := store.read(state))["goals"] and not rows["outbox"])
            broker.stop()
            daemon.wait_until(lambda: in_mid_flight(store.read(state)))
    assert in_mid_flight(store.read(state)), "a timer fired before the kill; try again"
    target.unlink(missing_ok=True)
    store.backup(state, target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder), HERE / f"format-{FORMAT}.db")

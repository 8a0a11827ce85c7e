"""Ray asks cloud metadata addresses about its host, so it only ever runs where it cannot."""

import ctypes
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.postgres import need_extra

NETWORK = 0x40000000  # CLONE_NEWNET


@contextmanager
def isolated(folder):
    """Put this thread, and the threads and processes that it starts, on a loopback of their own."""
    need_extra("ray")
    if sys.platform != "linux":
        pytest.skip("needs Linux, for a network namespace")
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as outside:
        if libc.unshare(NETWORK):
            pytest.skip("needs root, for a network namespace: sudo make test ARGS=tests/fleet")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            assert not _has_routes()
            with patch.dict(os.environ, _settings(folder / "home")):
                yield
        finally:
            assert libc.setns(outside.fileno(), NETWORK) == 0


def _has_routes():
    return len(Path("/proc/thread-self/net/route").read_text().splitlines()) > 1


def _settings(home):
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
    }

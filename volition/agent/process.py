"""The interpreter's settings, for a process that is given over to agents."""

import ctypes
import gc
import resource
import sys
from contextlib import suppress
from typing import Final

SWITCH_SECONDS: Final = 0.0005
"""How long a thread keeps the interpreter from another. The default is ten times this, which a
tool that computes would add to each read, commit and publish of a reflex."""
YOUNG_OBJECTS: Final = 10_000
"""More than one batch makes and frees, so that at steady load the collector hardly runs."""
OPEN_MAX: Final = 10_240
"""What macOS's setrlimit(2) says to ask for. It refuses its own hard limit, which is infinite."""
_M_ARENA_MAX: Final = -8


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, where what it frees is lost to the others. Only
    one of our threads runs Python at a time, so they can share. Call this before any starts."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def allow_many_files() -> None:
    """Each agent has sockets and files open, and a process starts with room for 256 or 1,024."""
    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (most, max(now, OPEN_MAX)):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
            return


def tune() -> None:
    """Call this once the agents have been loaded."""
    sys.setswitchinterval(SWITCH_SECONDS)
    # What has been loaded lives for ever, and walking it makes every full collection a pause.
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    gc.enable()

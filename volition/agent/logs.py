"""Logs on standard error: readable or JSON, safe for a terminal, and short under a flood."""

import atexit
import logging
import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Final

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

WINDOW_SECONDS: Final = 60
MAX_VARIANTS: Final = 20
MAX_FAULTS: Final = 1000
MAX_FIELD: Final = 4000

_UNPRINTABLE: Final = re.compile(r"[^ -~]")


def configure(level: str = "info", format: str = "text") -> None:
    """Send this process's logs to standard error."""
    repeats = Repeats()
    atexit.register(repeats.flush)
    rendering: list[Processor] = [
        structlog.processors.TimeStamper("iso"),
        structlog.processors.JSONRenderer(default=str),
    ]
    if format != "json":
        rendering = [
            structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False),
            _escape,
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(),
                pad_event_to=0,
                sort_keys=False,
                repr_native_str=False,
                exception_formatter=structlog.dev.plain_traceback,
            ),
        ]
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.format_exc_info,
            _shorten,
            repeats,
            *rendering,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
    )


def forward_standard_logging() -> None:
    """Give what libraries and tools log through ``logging`` the same form as our own lines."""
    logging.basicConfig(handlers=[_Forwarder()], level=logging.WARNING)


class Repeats:
    """Lets a fault through once a minute, and with its count the 10th time, the 100th and so on.

    A line with ``always=True`` is never held back.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._began = clock()
        self._faults: dict[str, EventDict] = {}
        self._variants: Counter[str] = Counter()

    def __call__(self, _: WrappedLogger, level: str, line: EventDict) -> EventDict:
        if line.pop("always", False) or level in ("debug", "info"):
            return line
        if self._clock() - self._began > WINDOW_SECONDS or len(self._faults) >= MAX_FAULTS:
            self.flush()
        with self._lock:
            key, kind = repr(line), f"{line.get('agent')} {line['event']}"
            if key not in self._faults:
                self._variants[kind] += 1
                # A fault whose details differ every time is still one fault.
                key = key if self._variants[kind] <= MAX_VARIANTS else kind
            times = self._faults.get(key, {}).get("times", 0) + 1
            self._faults[key] = {**line, "times": times}
        if not _is_shown(times):
            raise structlog.DropEvent
        return line if times == 1 else {**line, "times": times}

    def flush(self) -> None:
        """Log the counts that have not been shown, and start counting afresh."""
        with self._lock:
            faults, self._faults = self._faults, {}
            self._variants.clear()
            self._began = self._clock()
        for line in faults.values():
            if not _is_shown(line["times"]):
                getattr(structlog.get_logger(), line.pop("level"))(**line, always=True)


def _is_shown(times: int) -> bool:
    return str(times).rstrip("0") == "1"


def printable(text: str) -> str:
    """The text with its control characters escaped, so that it cannot drive a terminal."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def _shorten(_: WrappedLogger, level: str, line: EventDict) -> EventDict:
    for key, value in line.items():
        if isinstance(value, str) and len(value) > MAX_FIELD:
            line[key] = f"{value[:MAX_FIELD]}..."
    return line


def _escape(_: WrappedLogger, level: str, line: EventDict) -> EventDict:
    """``exception`` is drawn under its line, indented so that it cannot pass for another line."""
    below = line.pop("exception", None) or line.pop("details", None)
    line = {key: printable(value) if type(value) is str else value for key, value in line.items()}
    if below:
        line["exception"] = "\n".join(f"  {printable(part)}" for part in below.split("\n"))
    return line


class _Stderr:
    def msg(self, line: str) -> None:
        # A full disk or a closed pipe behind the log is no reason to stop the agent.
        try:
            sys.stderr.write(line + "\n")
        except (OSError, ValueError):
            return

    debug = info = warning = error = critical = msg


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL)
        cause = {"cause": repr(record.exc_info[1])} if record.exc_info else {}
        structlog.get_logger().log(level, record.getMessage(), source=record.name, **cause)

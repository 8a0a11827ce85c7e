"""Each call leaves a line in a file, which outlives a kill."""

import os
from pathlib import Path

from volition import idempotency_key, tool

CALLS = os.open(Path(__file__).with_name("calls"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)


@tool(repeat="safe")
def quote(job: int) -> None:
    os.write(CALLS, f"quote {job} {idempotency_key()}\n".encode())


@tool
def pay(job: int) -> None:
    os.write(CALLS, f"pay {job} {idempotency_key()}\n".encode())

"""A small HTTP server for JSON, on loopback, behind a token."""

import asyncio
import json
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, Final, NamedTuple, TypeAlias

import h11

from volition.console.client import ADDRESS_FILE, HOST

MAX_BODY: Final = 2**20
MAX_CONNECTIONS: Final = 256
READ_SECONDS: Final = 10

Routes: TypeAlias = Mapping[str, Callable[[dict[str, Any]], Awaitable[object]]]
"""What answers each request, such as ``"POST /goal"``, given its JSON object.

A ``GET`` needs no token, so it must hold no secret and change nothing.
"""
_LOOPBACK: Final = re.compile(rb"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_HEADERS: Final = (
    ("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
    ("Connection", "close"),
)


class Page(NamedTuple):
    """An answer that goes out as it is. Any other is sent as JSON."""

    data: bytes
    type: str = "application/json"
    status: HTTPStatus = HTTPStatus.OK


class Refusal(Exception):
    """A request that will not be served."""

    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(message)
        self.status = status


@asynccontextmanager
async def serve(folder: Path, routes: Routes) -> AsyncIterator[str]:
    """Answer requests on a free port, which is written with the token in a private folder."""
    token, address = secrets.token_urlsafe(32), folder / ADDRESS_FILE
    async with listen(HOST, 0, routes, token) as port:
        try:
            address.unlink(missing_ok=True)
            address.touch(mode=0o600, exist_ok=False)
            address.write_text(json.dumps({"port": port, "token": token}))
            yield f"http://{HOST}:{port}/"
        finally:
            address.unlink(missing_ok=True)


@asynccontextmanager
async def listen(host: str, port: int, routes: Routes, token: str = "") -> AsyncIterator[int]:
    """Answer requests, and give the port. Without a token, the routes must all be ``GET``."""
    handler = _Handler(routes, token)
    server = await asyncio.start_server(handler.accept, host, port)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        await handler.close()


class _Handler:
    """Serves one request on each connection."""

    def __init__(self, routes: Routes, token: str) -> None:
        self._token = token
        self._routes = routes
        self._tasks: set[asyncio.Task[None]] = set()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._tasks) >= MAX_CONNECTIONS:
            writer.close()
            return
        task = asyncio.create_task(self._serve(reader, writer))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def close(self) -> None:
        if self._tasks:
            # An answer that the agent's last commit made ready is still worth sending.
            _, unfinished = await asyncio.wait(self._tasks, timeout=0.1)
            for task in unfinished:
                task.cancel()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        http = h11.Connection(h11.SERVER)
        with suppress(OSError, h11.ProtocolError):
            try:
                async with asyncio.timeout(READ_SECONDS):
                    route, body = await self._read(http, reader)
                answer = await self._answer(route, body, reader)
                page = answer if isinstance(answer, Page) else Page(json.dumps(answer).encode())
            except Refusal as refusal:
                page = Page(json.dumps({"error": str(refusal)}).encode(), status=refusal.status)
            headers = [("Content-Type", page.type), ("Content-Length", str(len(page.data)))]
            head = h11.Response(status_code=page.status, headers=[*headers, *_HEADERS])
            writer.write(http.send(head) + http.send(h11.Data(page.data)))
            await writer.drain()

    async def _read(self, http: h11.Connection, reader: asyncio.StreamReader) -> tuple[str, bytes]:
        route, body = "", bytearray()
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                http.receive_data(await reader.read(2**16))
            elif isinstance(event, h11.Request):
                route = self._admit(event)
            elif isinstance(event, h11.Data):
                body += event.data
                if len(body) > MAX_BODY:
                    raise Refusal("the request is over 1 MiB", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            else:
                raise ConnectionResetError
        return route, bytes(body)

    def _admit(self, request: h11.Request) -> str:
        headers = dict(request.headers)
        # A web page can point its own name at this machine, but cannot hide that name.
        if self._token and not _LOOPBACK.fullmatch(headers.get(b"host", b"")):
            raise Refusal("use 127.0.0.1 or localhost as the host", HTTPStatus.FORBIDDEN)
        given, wanted = headers.get(b"authorization", b""), f"Bearer {self._token}".encode()
        if request.method != b"GET" and not secrets.compare_digest(given, wanted):
            raise Refusal("the token is missing or wrong", HTTPStatus.UNAUTHORIZED)
        route = f"{request.method.decode()} {request.target.decode().partition('?')[0]}"
        if route not in self._routes:
            if (posted := f"POST {route.partition(' ')[2]}") in self._routes:
                raise Refusal(f"use {posted}", HTTPStatus.METHOD_NOT_ALLOWED)
            raise Refusal(f"there is no {route}", HTTPStatus.NOT_FOUND)
        return route

    async def _answer(self, route: str, body: bytes, reader: asyncio.StreamReader) -> object:
        try:
            fields = json.loads(body or b"{}")
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise Refusal("the body must be a JSON object")
        # A goal may take days, and a client that has given up on it must not keep its place.
        answer = asyncio.ensure_future(self._routes[route](fields))
        hang_up = asyncio.create_task(_hang_up(reader))
        try:
            await asyncio.wait((answer, hang_up), return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise ConnectionResetError
            return answer.result()
        finally:
            answer.cancel()
            hang_up.cancel()


async def _hang_up(reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        await reader.read(1)

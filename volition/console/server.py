"""A small HTTP server for JSON, on loopback, behind a token."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, Final, TypeAlias

import h11

from volition.console.client import ADDRESS_FILE, HOST

MAX_BODY: Final = 2**20
MAX_CONNECTIONS: Final = 256
READ_SECONDS: Final = 10

Routes: TypeAlias = Mapping[str, Callable[[dict[str, Any]], Awaitable[object]]]
"""What answers each request, such as ``"POST /goal"``, given its JSON object."""


class Refusal(Exception):
    """A request that will not be served."""

    def __init__(self, message: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(message)
        self.status = status


@asynccontextmanager
async def serve(folder: Path, routes: Routes) -> AsyncIterator[None]:
    """Answer requests on a free port, which is written with the token in the agent's folder."""
    handler = _Handler(routes)
    server = await asyncio.start_server(handler.accept, HOST, 0)
    address = folder / ADDRESS_FILE
    try:
        address.unlink(missing_ok=True)
        address.touch(mode=0o600, exist_ok=False)
        port = server.sockets[0].getsockname()[1]
        address.write_text(json.dumps({"port": port, "token": handler.token}))
        yield
    finally:
        address.unlink(missing_ok=True)
        server.close()
        await handler.close()


class _Handler:
    """Serves one request on each connection."""

    def __init__(self, routes: Routes) -> None:
        self.token = secrets.token_urlsafe(32)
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
                status, answer = HTTPStatus.OK, await self._answer(route, body, reader)
            except Refusal as refusal:
                status, answer = refusal.status, {"error": str(refusal)}
            data = json.dumps(answer).encode()
            headers = {"Content-Type": "application/json", "Content-Length": str(len(data))}
            head = h11.Response(
                status_code=status, headers=[*headers.items(), ("Connection", "close")]
            )
            writer.write(http.send(head) + http.send(h11.Data(data)))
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
        given = dict(request.headers).get(b"authorization", b"")
        if not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            raise Refusal("the token is missing or wrong", HTTPStatus.UNAUTHORIZED)
        route = f"{request.method.decode()} {request.target.decode()}"
        if route not in self._routes:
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

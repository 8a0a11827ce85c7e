"""The tools of an MCP server. The SDK runs on a thread of its own, away from the agent's loop."""

import re
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any

import anyio
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, ConnectionClosedError, RequestTimeoutError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from volition.plans.vocabulary import Signature
from volition.runtime.planning.repertoire import fits
from volition.terms.convert import NULL, to_python
from volition.terms.errors import Failure
from volition.terms.model import Term
from volition.terms.printing import brief
from volition.tools.declaration import Policy
from volition.tools.schema import Tool
from volition.tools.stock.settings import McpSettings


class Server:
    """Connects on the first call, and again after the connection has broken."""

    def __init__(self, settings: McpSettings) -> None:
        self.settings = settings
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._session: tuple[BlockingPortal, Client] | None = None

    def tools(self) -> list[Tool]:
        """Ask for the listed tools, and hang up. Raises ``Failure`` if that cannot be done."""
        with start_blocking_portal() as portal:
            try:
                offered = portal.call(self._list)
            except Exception as error:
                raise self._unreachable(error) from None
        for name in self.settings.tools:
            if name not in offered:
                message = f"the MCP server {self.settings.name} has no tool {name}"
                raise Failure("action_failed", f"{message}; it has {', '.join(offered)}")
        return [_Remote(self, offered[name]) for name in self.settings.tools]

    async def _list(self) -> dict[str, types.Tool]:
        offered: dict[str, types.Tool] = {}
        cursor = None
        with anyio.fail_after(self.settings.timeout / 1000):
            async with self._client() as client:
                while True:
                    page = await client.list_tools(cursor=cursor)
                    offered |= {tool.name: tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        return offered

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        settings, seconds = self.settings, self.settings.timeout / 1000
        async with AsyncExitStack() as stack:
            server: Any
            if settings.url:
                key = settings.api_key
                headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
                http = httpx2.AsyncClient(headers=headers, timeout=seconds)
                await stack.enter_async_context(http)
                server = streamable_http_client(settings.url, http_client=http)
            else:
                program, *args = settings.command
                env = {name: value.get_secret_value() for name, value in settings.env.items()}
                server = StdioServerParameters(
                    command=program, args=args, env=env, cwd=settings.folder
                )
            yield await stack.enter_async_context(Client(server, read_timeout_seconds=seconds))

    def _connect(self) -> tuple[BlockingPortal, Client]:
        with self._lock:
            if self._session is None:
                try:
                    with ExitStack() as stack:
                        portal = stack.enter_context(start_blocking_portal())
                        client = stack.enter_context(
                            portal.wrap_async_context_manager(self._client())
                        )
                        self._session, self._resources = (portal, client), stack.pop_all()
                except Exception as error:
                    raise self._unreachable(error) from None
            return self._session

    def _unreachable(self, error: BaseException) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = str(error) or type(error).__name__
        if self.settings.api_key:
            cause = cause.replace(self.settings.api_key.get_secret_value(), "***")
        return Failure("action_failed", f"the MCP server {self.settings.name} failed: {cause}")

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        """The tool's structured result, or else its text."""
        portal, client = self._connect()
        try:
            result = portal.call(client.call_tool, name, arguments)
        except Exception as error:
            lost = isinstance(error, (ConnectionClosedError, RequestTimeoutError))
            if not isinstance(error, RequestTimeoutError):
                self.close()
            unknown = lost and name not in self.settings.safe
            message = self._unreachable(error).message
            raise Failure("outcome_unknown" if unknown else "action_failed", message) from None
        text = "\n".join(p.text if p.type == "text" else f"({p.type})" for p in result.content)
        if result.is_error:
            raise Failure("action_failed", text)
        match result.structured_content:
            case None:
                return text
            case {"result": value, **rest} if not rest:
                return value
        return result.structured_content

    def close(self) -> None:
        """Hang up, which ends a server that we started."""
        with self._lock, suppress(Exception):  # a broken connection reports itself once more
            self._session = None
            self._resources.close()


class _Remote(Tool):
    """Its required parameters come first. For any other, ``null`` leaves it out."""

    def __init__(self, server: Server, tool: types.Tool) -> None:
        schema, settings = tool.input_schema, server.settings
        shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
        given = {
            k: v if isinstance(v, dict) else {} for k, v in schema.get("properties", {}).items()
        }
        self._required = [name for name in given if name in schema.get("required", ())]
        parameters = {name: given.pop(name) | shared for name in self._required}
        parameters |= {name: {"default": None} | part | shared for name, part in given.items()}
        bare = re.sub(r"\W", "_", tool.name)
        self.name = f"{settings.name}::{bare[:1].lower()}{bare[1:]}"
        self.function = partial(server.call, tool.name)
        self.is_async = False
        self.policy = Policy(repeatable=tool.name in settings.safe)
        self.signature = Signature(
            self.name, parameters, tool.description or "", "tool", len(given), {}
        )

    def arguments(self, args: Sequence[Term]) -> list[Any]:
        values = {}
        for (name, schema), arg in zip(self.signature.parameters.items(), args, strict=False):
            if arg != NULL or name in self._required:
                # Guards have judged the term, so the server must not turn "yes" into true.
                if not fits(schema, value := to_python(arg)):
                    raise Failure("action_failed", f"{self.name}: {brief(arg)} is no valid {name}")
                values[name] = value
        return [values]

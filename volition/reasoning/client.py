"""Calls to OpenAI-compatible servers. Whatever goes wrong is a ``Failure`` with a name."""

from __future__ import annotations

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Final, TypeVar

import structlog

from volition.reasoning import dialects
from volition.reasoning.budget import Budget, Charge
from volition.reasoning.replies import Completion, Reply, Usage
from volition.reasoning.settings import ModelSettings
from volition.runtime.threads import on_a_thread
from volition.terms.durations import show_duration
from volition.terms.errors import Failure

if TYPE_CHECKING:
    from openai import APIStatusError, AsyncOpenAI

__all__ = ["Model", "Request", "count_tokens", "first_answer"]

MAX_REPLY_BYTES: Final = 1_000_000
MAX_RETRY_AFTER: Final = 60
"""Seconds. A server that asks for a longer pause is tried again after this one."""
OUT_OF_CREDIT_PAUSE: Final = 3600
NOT_ROUTED: Final = "not_routed"
"""The failure of a model that a request was not meant for."""

log = structlog.get_logger()
T = TypeVar("T")


def count_tokens(text: str) -> int:
    """An estimate that errs on the high side, since tokenizers differ."""
    return len(text.encode(errors="replace")) // 3 + 1


@dataclass(frozen=True)
class Request:
    """One turn of a conversation."""

    messages: Sequence[Mapping[str, Any]]
    purpose: str
    """What ``volition usage`` files it under: the name of a goal, or ``options``."""
    schema: Mapping[str, Any] | None = None
    """It only steers the server, so the caller checks the reply."""
    tools: Sequence[Mapping[str, Any]] = ()
    work: str = "plan"
    """What ``[[routes]]`` knows it as."""
    pinned: bool = False
    """Whether a step has named its model, so that no route applies."""
    private: bool = False

    @property
    def text(self) -> str:
        """All that the model has to read."""
        parts = [str(message.get("content") or "") for message in self.messages]
        return "\n".join([*parts, *map(json.dumps, self.tools)])


class Model:
    """One ``[[models]]`` entry, and what its server has shown about itself."""

    def __init__(self, settings: ModelSettings, budget: Budget) -> None:
        self.settings = settings
        self.name = settings.name
        self.reply_tokens = min(settings.max_tokens, settings.context // 2)
        self.prompt_tokens = settings.context - self.reply_tokens
        self.budget = budget
        self.admit: Callable[[ModelSettings, Request], Awaitable[None]] | None = None
        """Sees each request first, and may refuse it."""
        self._is_bare = settings.api == "completions"
        self._parameters: dict[str, Any] = {
            "max_tokens": self.reply_tokens,
            "temperature": settings.temperature,
        }
        self._sdk: AsyncOpenAI | None = None
        self._loading = asyncio.Lock()
        self._paused: Failure | None = None
        self._resumes_at = 0.0

    @property
    def pause(self) -> float:
        """Seconds until the server wants to be called again."""
        return max(0.0, self._resumes_at - time.monotonic())

    async def load(self) -> AsyncOpenAI:
        """Import the SDK, which takes most of a second, on another thread."""
        async with self._loading:
            self._sdk = self._sdk or await asyncio.to_thread(self._make_sdk)
            return self._sdk

    async def close(self) -> None:
        """Close its connections."""
        if self._sdk:
            sdk, self._sdk = self._sdk, None
            await sdk.close()

    async def ask(self, request: Request) -> Reply:
        """Get a complete reply. Each attempt is charged to the budget."""
        if self.admit:
            await self.admit(self.settings, request)
        tokens = count_tokens(request.text)
        if tokens > self.prompt_tokens:
            message = f"a prompt of about {tokens:,} tokens does not fit its context"
            raise Failure("model_failed", message)
        sdk = await self.load()
        while True:
            if self._paused and self.pause:
                raise Failure(self._paused.error, self._paused.message)
            async with self.budget.call(self.settings, request.purpose, tokens) as charge:
                reply = await self._attempt(sdk, request, charge)
            if reply:
                return self._without_key(reply)

    def _without_key(self, reply: Reply) -> Reply:
        """A reply is stored and shown. A short key is a placeholder, and may be a common word."""
        key = self.settings.api_key.get_secret_value() if self.settings.api_key else ""
        if len(key) < 12:
            return reply
        calls = (
            replace(call, arguments=call.arguments.replace(key, "***")) for call in reply.calls
        )
        return Reply(reply.text.replace(key, "***"), tuple(calls))

    def _make_sdk(self) -> AsyncOpenAI:
        import openai

        key = self.settings.api_key
        unsent: Any = {"OpenAI-Organization": openai.Omit(), "OpenAI-Project": openai.Omit()}
        sdk = openai.AsyncOpenAI(
            base_url=self.settings.url,
            # Left to itself, the SDK sends the environment's OpenAI account to any server.
            api_key=key.get_secret_value() if key else "none",
            default_headers=unsent,
            max_retries=0,
            timeout=openai.Timeout(None, connect=5),
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )
        # These would otherwise be imported on first use, on the loop.
        _ = (sdk.completions if self._is_bare else sdk.chat.completions).with_streaming_response
        if self.settings.api == "ollama":
            import_module("requests")
        return sdk

    async def _attempt(self, sdk: AsyncOpenAI, request: Request, charge: Charge) -> Reply | None:
        """None means that the server refused a parameter, which will not be sent again."""
        import openai

        sent = dict(self._parameters)
        try:
            async with asyncio.timeout(self.settings.timeout / 1000):
                body = await self._post(sdk, request, sent)
        except TimeoutError:
            waited = show_duration(self.settings.timeout)
            raise Failure("model_unavailable", f"it gave no answer in {waited}") from None
        except openai.APIStatusError as error:
            charge.input_tokens = 0
            if error.status_code == 400 and self._drop_parameter(error, sent):
                return None
            raise self._rejection(error) from None
        except openai.APIConnectionError:
            charge.input_tokens = 0
            message = f"it cannot be reached at {self.settings.url}"
            raise Failure("model_unavailable", message) from None
        except Failure:
            raise
        except Exception as error:  # the SDK lets its transport's errors through in mid-body
            message = f"its answer broke off ({type(error).__name__})"
            raise Failure("model_unavailable", message) from None
        completion = Completion.parse(body)
        usage = completion.usage or Usage()
        charge.input_tokens = usage.prompt_tokens or charge.input_tokens
        charge.output_tokens = usage.completion_tokens or len(body) // 3
        # Ollama cuts a prompt to its window and still answers 200. No window is under 256.
        if usage.prompt_tokens and 256 <= usage.prompt_tokens < len(request.text) / 7:
            message = f"it read only {usage.prompt_tokens:,} tokens of the prompt"
            raise Failure("model_failed", f"{message}; set its context to the server's window")
        return completion.reply()

    async def _post(self, sdk: AsyncOpenAI, request: Request, parameters: dict[str, Any]) -> bytes:
        # As extra_body, these skip the SDK's walk over their types, which would hold the loop.
        fields = {"messages": list(request.messages), **parameters}
        if request.schema:
            # An object with free keys has no strict form.
            strict = not re.search('"additionalProperties": [t{]', json.dumps(request.schema))
            schema = {"name": "answer", "strict": strict, "schema": request.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            fields["tools"] = list(request.tools)
        if self.settings.api == "ollama":
            ask = partial(dialects.ask_ollama, self.settings, fields, MAX_REPLY_BYTES)
            return await on_a_thread(ask)
        if self._is_bare:
            complete = sdk.completions.with_streaming_response.create
            prompt, fields = dialects.transcript(request.messages), parameters
            asked = complete(
                model=self.settings.model, prompt=prompt, stop=dialects.NEXT_TURN, extra_body=fields
            )
            return dialects.from_completion(await self._read(asked))
        create = sdk.chat.completions.with_streaming_response.create
        return await self._read(create(model=self.settings.model, messages=[], extra_body=fields))

    async def _read(self, asked: AbstractAsyncContextManager[Any]) -> bytes:
        body = bytearray()
        async with asked as response:
            async for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise Failure("model_failed", f"its answer is over {MAX_REPLY_BYTES:,} bytes")
        return bytes(body)

    def _drop_parameter(self, error: APIStatusError, sent: dict[str, Any]) -> bool:
        blamed = error.param or _explanation(error)
        if "max_tokens" in sent and "max_tokens" in blamed:
            self._parameters.pop("max_tokens", None)
            self._parameters["max_completion_tokens"] = self.reply_tokens
            return True
        if "temperature" in sent and "temperature" in blamed:
            self._parameters.pop("temperature", None)
            return True
        return False

    def _rejection(self, error: APIStatusError) -> Failure:
        said = _explanation(error)
        if self.settings.api_key:
            said = said.replace(self.settings.api_key.get_secret_value(), "***")
        status = error.status_code
        if status in (401, 403):
            said = "check its api_key"  # servers quote parts of the key
        message = f"it answered {status}: {' '.join(said.split())[:200]}"
        if status == 402 or "insufficient_quota" in (error.type, error.code):
            return self._pause(OUT_OF_CREDIT_PAUSE, Failure("out_of_credit", message))
        if status in (429, 503):
            return self._pause(_retry_after(error.response.headers), Failure("model_busy", message))
        return Failure("model_failed" if status == 400 else "model_unavailable", message)

    def _pause(self, seconds: float, failure: Failure) -> Failure:
        self._paused, self._resumes_at = failure, time.monotonic() + seconds
        return failure


async def first_answer(models: Sequence[Model], work: Callable[[Model], Awaitable[T]]) -> T:
    """Try the work on each model in order. One that is busy gets a second turn after the rest."""
    queue = [(model, False) for model in models]
    failures: dict[str, Failure] = {}
    for model, second_turn in queue:
        while second_turn and 0 < model.pause <= MAX_RETRY_AFTER:
            await asyncio.sleep(model.pause)
        try:
            answer = await work(model)
        except Failure as failure:
            failures[model.name] = failure
            if failure.error == "model_busy" and not second_turn:
                queue.append((model, True))
            continue
        # When all fail, the caller's one line about the goal gives the causes.
        for name in failures.keys() - {model.name}:
            if failures[name].error != NOT_ROUTED:
                log.warning("model passed over", model=name, cause=failures[name].message)
        return answer
    if not failures:
        raise Failure("model_unavailable", "agent.toml lists no [[models]]")
    errors = ["model_unavailable", *(f.error for f in failures.values() if f.error != NOT_ROUTED)]
    causes = "; ".join(f"model {name}: {failure.message}" for name, failure in failures.items())
    raise Failure("budget_exceeded" if "budget_exceeded" in errors else errors[-1], causes)


def _explanation(error: APIStatusError) -> str:
    body = error.body
    return str(body.get("message", body) if isinstance(body, dict) else body or "no reason given")


def _retry_after(headers: Mapping[str, str]) -> float:
    seconds = 1.0
    with suppress(KeyError, ValueError):
        seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    with suppress(KeyError, ValueError):
        seconds = float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        seconds = float(headers["retry-after-ms"]) / 1000
    return min(seconds, MAX_RETRY_AFTER) if seconds > 0 else 0.0

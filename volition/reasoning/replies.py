"""What a chat server's answer means, whichever dialect it speaks."""

import json
import re
import uuid
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from volition.terms.errors import Failure

_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_FENCE = re.compile(r"\A```(?:json)?(.*)```\Z", re.DOTALL)


@dataclass(frozen=True)
class ToolCall:
    """A call that a model asks for. Its ``id`` is for the conversation, and need not be unique."""

    id: str
    name: str
    arguments: str
    """JSON text, which may be invalid."""


@dataclass(frozen=True)
class Reply:
    """A complete answer, without its thinking."""

    text: str
    calls: tuple[ToolCall, ...] = ()

    def document(self) -> Any:
        """The JSON value that the text holds. Raises ``ValueError`` if it holds none."""
        try:
            return json.loads(_FENCE.sub(r"\1", self.text))
        except (ValueError, RecursionError):
            raise ValueError("the reply is not one JSON document") from None

    def message(self) -> dict[str, Any]:
        """The reply as it is sent back in a conversation."""
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in self.calls
        ]
        return {"role": "assistant", "content": self.text} | (
            {"tool_calls": calls} if calls else {}
        )


class _Function(BaseModel):
    name: str
    arguments: str | dict[str, Any] | None = None


class _Call(BaseModel):
    id: str | None = None
    function: _Function

    def read(self) -> ToolCall:
        given = self.function.arguments
        arguments = given if isinstance(given, str) else json.dumps(given or {})
        return ToolCall(self.id or f"call_{uuid.uuid4().hex[:12]}", self.function.name, arguments)


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class Usage(BaseModel):
    """Token counts, of which 0 and None both mean that the server did not say."""

    prompt_tokens: int | None = Field(default=None, ge=0, le=10**8)
    completion_tokens: int | None = Field(default=None, ge=0, le=10**8)


class Completion(BaseModel):
    """The fields of a chat completion that we rely on."""

    choices: list[_Choice] = Field(min_length=1)
    usage: Usage | None = None

    @classmethod
    def parse(cls, body: bytes) -> "Completion":
        """Read the body of a successful response."""
        try:
            return cls.model_validate_json(body)
        except ValidationError:
            message = "its answer is not a chat completion; does its url end in /v1?"
            raise Failure("model_failed", message) from None

    def reply(self) -> Reply:
        """The answer, or a ``Failure`` if it is a refusal, cut short or empty."""
        choice = self.choices[0]
        message = choice.message
        if message.refusal or choice.finish_reason == "content_filter":
            raise Failure("model_refused", f"it refused: {(message.refusal or 'filtered')[:200]}")
        if choice.finish_reason == "length":
            raise Failure("model_failed", "its reply was cut short; raise its max_tokens")
        text = _THINKING.sub("", message.content or "").strip()
        if not text and not message.tool_calls:
            raise Failure("model_failed", "its reply was empty")
        return Reply(text, tuple(call.read() for call in message.tool_calls or ()))

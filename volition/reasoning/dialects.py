"""Servers without chat completions: Ollama's native API, and those that only complete text.

Their answers are rewritten as chat completions, so that one reader judges them all.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final

from volition.reasoning.settings import ModelSettings
from volition.terms.errors import Failure

NEXT_TURN: Final = "\nUser:"


def ask_ollama(model: ModelSettings, fields: Mapping[str, Any], limit: int) -> bytes:
    """Send the fields of a chat completion to ``/api/chat``, and read ``limit`` bytes."""
    import requests

    key = model.api_key.get_secret_value() if model.api_key else ""
    url = model.url.removesuffix("/v1").removesuffix("/chat").removesuffix("/api") + "/api/chat"
    try:
        with requests.post(
            url,
            json=_for_ollama(model, fields),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=(5, model.timeout / 1000 + 1),
            allow_redirects=False,
            stream=True,
        ) as response:
            body = response.raw.read(limit, decode_content=True)
    except requests.ConnectionError:
        raise Failure("model_unavailable", f"it cannot be reached at {model.url}") from None
    if (status := response.status_code) != 200:
        said = "check its api_key" if status in (401, 403) else body.decode(errors="replace")
        said = " ".join((said.replace(key, "***") if key else said).split())[:200]
        names = {400: "model_failed", 429: "model_busy", 503: "model_busy"}
        raise Failure(names.get(status, "model_unavailable"), f"it answered {status}: {said}")
    return _rewritten(body, _from_ollama)


def _for_ollama(model: ModelSettings, fields: Mapping[str, Any]) -> dict[str, Any]:
    messages, names = [], {}
    for message in fields["messages"]:
        calls = []
        for call in message.get("tool_calls", ()):
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            calls.append({"function": {"name": name, "arguments": arguments}})
            names[call["id"]] = name
        more = {"tool_calls": calls, "tool_name": names.get(message.get("tool_call_id"))}
        messages.append(message | {key: value for key, value in more.items() if value})
    options = {"num_predict": fields["max_tokens"], "temperature": model.temperature}
    request = {"model": model.model, "messages": messages, "stream": False, "truncate": False}
    request["options"] = options | {"num_ctx": model.context}
    if "response_format" in fields:
        request["format"] = fields["response_format"]["json_schema"]["schema"]
    return request | ({"tools": fields["tools"]} if "tools" in fields else {})


def _from_ollama(answer: Any) -> Any:
    choice = {"message": answer["message"], "finish_reason": answer.get("done_reason")}
    counts = {"prompt_tokens": "prompt_eval_count", "completion_tokens": "eval_count"}
    return {"choices": [choice], "usage": {ours: answer.get(its) for ours, its in counts.items()}}


def transcript(messages: Sequence[Mapping[str, Any]]) -> str:
    """Messages as a text whose continuation is the reply."""
    turns = (f"{message['role'].title()}: {message['content']}" for message in messages)
    return "\n".join([*turns, "Assistant:"])


def from_completion(body: bytes) -> bytes:
    """The continuation, up to where the model began to speak for the user."""

    def rewrite(answer: Any) -> Any:
        choice = answer["choices"][0]
        text, overran, _ = choice["text"].partition(NEXT_TURN)
        reason = "stop" if overran else choice.get("finish_reason")
        return answer | {"choices": [{"message": {"content": text}, "finish_reason": reason}]}

    return _rewritten(body, rewrite)


def _rewritten(body: bytes, rewrite: Callable[[Any], Any]) -> bytes:
    try:
        return json.dumps(rewrite(json.loads(body))).encode()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure("model_failed", "its answer is too long, or not in its api's form") from None

"""FIPA ACL messages, and their form on the wire."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Final

from volition.runtime.events import Cause
from volition.social import content
from volition.social.content import unreadable
from volition.terms.errors import Failure
from volition.terms.model import TRUE, Struct, Term, atom_name, make_list, struct
from volition.terms.printer import brief, plain_text

MAX_BYTES: Final = 1 << 20
MAX_FIELD: Final = 500
SHORT_CONTENT: Final = 200

FIPA: Final = frozenset(
    (
        *("accept_proposal", "agree", "cancel", "cfp", "confirm", "disconfirm", "failure"),
        *("inform", "inform_if", "inform_ref", "not_understood", "propagate", "propose", "proxy"),
        *("query_if", "query_ref", "refuse", "reject_proposal", "request", "request_when"),
        *("request_whenever", "subscribe"),
    )
)
_SAME: Final = {
    "inform": "tell",
    "disconfirm": "untell",
    "request": "achieve",
    "cancel": "unachieve",
    "query_ref": "askOne",
}
CARRIERS: Final = {
    **{ours: theirs for theirs, ours in _SAME.items()},
    "askAll": "query_ref",
    "askHow": "query_ref",
    "tellHow": "inform",
    "untellHow": "disconfirm",
    "signal": "inform",
    "manage": "request",
}
"""The FIPA performative that carries each of ours. Those that share one add ``x-performative``."""
QUERIES: Final = ("askOne", "askAll", "query_if", "subscribe")
_CODE: Final = ("tellHow", "askHow")
_NAMES: Final = {
    name.replace("_", "").lower(): _SAME.get(name, name) for name in (*FIPA, *CARRIERS)
}
FIELDS: Final = (
    *("conversation-id", "reply-with", "in-reply-to", "reply-by", "reply-to"),
    *("protocol", "ontology", "language", "encoding"),
)
_NOT_IN_NAMES: Final = re.compile("[/+#\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")

Fields = dict[str, str]


@dataclass(slots=True)
class Message:
    """A message as far as it has been read. ``performative`` is Jason's name where it has one."""

    sender: str
    performative: str = ""
    content: Term = TRUE
    fields: Fields = field(default_factory=dict)
    id: str | None = None
    from_neighbour: bool = False
    """Whether its sender was started by the same command."""
    is_unread: bool = False
    """Whether ``content`` is only the start of a text that was not worth parsing."""

    @property
    def cause(self) -> Cause:
        """What is given as the cause of all that it sets off."""
        return _cause(self.performative, self.sender)

    @property
    def fipa(self) -> str:
        """FIPA's name for the performative, with underscores."""
        return CARRIERS.get(self.performative, self.performative)

    @property
    def reply_fields(self) -> Fields:
        """The fields that tie a reply to this message."""
        kept = {k: v for k in ("conversation-id", "protocol") if (v := self.fields.get(k))}
        if reply_with := self.fields.get("reply-with"):
            kept["in-reply-to"] = reply_with
        return kept

    @property
    def deadline(self) -> float | None:
        """``reply-by``, in milliseconds since 1970."""
        return _read_time(self.fields["reply-by"]) if "reply-by" in self.fields else None


@lru_cache(maxsize=10_000)
def _cause(performative: str, sender: str) -> Cause:
    return Cause(f"{performative} from {sender}")


def performative_named(name: str, or_new: bool = False) -> str:
    """Our name for a performative, however it is spelt. As in Jason, programs may make up more."""
    if name in CARRIERS:
        return name
    found = _NAMES.get(name.replace("-", "").replace("_", "").lower())
    if found is None and or_new and re.fullmatch(r"[a-z]\w{0,49}", name):
        return name
    if found is None:
        raise unreadable(f"there is no performative {brief(name, 40)}")
    return found


def name_of(term: Term) -> str:
    """An agent's name, from an atom or a string."""
    name = term if isinstance(term, str) else atom_name(term)
    if name is None or not is_name(name):
        raise Failure("ia_failed", f"{brief(term, 60)} cannot be an agent's name")
    return name


def is_name(name: str) -> bool:
    """Whether the text can be one level of a topic."""
    return 0 < len(name) <= 200 and not _NOT_IN_NAMES.search(name)


def encode(message: Message, receiver: str) -> str:
    """The payload of a message."""
    name = message.performative
    body = {
        "performative": message.fipa.replace("_", "-"),
        "sender": message.sender,
        "receiver": receiver,
        "content": content.write(message.content, name in _CODE),
        **message.fields,
        "x-message-id": message.id,
    }
    if name in CARRIERS and _SAME[message.fipa] != name:
        body["x-performative"] = name
    elif message.fipa not in FIPA:
        body |= {"performative": "inform", "x-performative": name}
    payload = json.dumps(body)
    if len(payload) > MAX_BYTES:
        raise Failure("limit_exceeded", f"a message cannot be larger than {MAX_BYTES:,} bytes")
    return payload


def decode(
    payload: bytes | None,
    message: Message,
    receiver: str,
    may_take: Callable[[Message], bool] = lambda message: True,
) -> None:
    """Fill in a message. Should that fail, it holds what was read, so that it can be answered.

    Parsing is slow, so long content is read only if ``may_take`` passes the rest of the message.
    """
    if payload is None or len(payload) > MAX_BYTES:
        raise Failure("refuse", "the message is too large")
    try:
        body = json.loads(payload)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise unreadable("a message is a JSON object")
    body = {key.lower().replace("_", "-"): value for key, value in body.items()}
    try:
        message.fields = {key: text for key in FIELDS if key in body and (text := _text(body, key))}
    finally:
        # Even a message that cannot be read must be known for a refusal, if it is one.
        own = _text(body, "x-performative")
        name = own or _text(body, "performative")
        message.performative = performative_named(name or "", or_new=bool(own))
    message.id = _text(body, "x-message-id")
    _check_names(body, message, receiver)
    text = body.get("content")
    if not isinstance(text, str | None):
        raise unreadable("the content is an AgentSpeak term, written as a JSON string")
    name = message.performative
    if text and len(text) > SHORT_CONTENT and not may_take(message):
        message.content, message.is_unread = text[:SHORT_CONTENT], True
    elif text:
        message.content = content.read(text, name in _CODE, name in QUERIES)


def _check_names(body: dict[str, Any], message: Message, receiver: str) -> None:
    if body.get("sender") not in (None, message.sender):
        raise Failure("refuse", "the sender is not the one in the topic")
    named = body.get("receiver") or receiver
    if receiver not in (named if isinstance(named, list) else [named]):
        raise Failure("refuse", "the receiver is not the one in the topic")
    if not is_name(message.fields.get("reply-to", receiver)):
        raise unreadable("reply-to is not an agent's name")


def _text(body: dict[str, Any], key: str) -> str | None:
    value = body.get(key)
    if type(value) is int:
        value = str(value)
    if value is not None and (not isinstance(value, str) or len(value) > MAX_FIELD):
        raise unreadable(f"{key} is a string of at most {MAX_FIELD} characters")
    return value


def _read_time(text: str) -> float:
    # FIPA's own form has no point before its milliseconds.
    text = re.sub(r"^([0-9]{8}T[0-9]{6})([0-9]{3})", r"\1.\2", text)
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise unreadable("reply-by is a time such as 2027-01-14T12:00:00Z") from None
    return min(time.replace(tzinfo=time.tzinfo or UTC).timestamp(), 2**37) * 1000


def fields_from(terms: list[Term]) -> Fields:
    """Fields as plans write them: ``[ontology("trade"), reply_by(Milliseconds)]``."""
    fields = {}
    for term in terms:
        key = term.functor.name.replace("_", "-") if type(term) is Struct else ""
        if type(term) is not Struct or key not in FIELDS or len(term.args) != 1:
            known = ", ".join(FIELDS).replace("-", "_")
            raise Failure("ia_failed", f"{brief(term, 60)} is not one of the fields {known}")
        value = term.args[0]
        if key == "reply-by" and isinstance(value, (int, float)):
            value = datetime.fromtimestamp(value / 1000, UTC).isoformat(timespec="milliseconds")
        fields[key] = value if isinstance(value, str) else atom_name(value) or plain_text(value)
    return fields


def fields_term(fields: Fields) -> Term:
    """The reverse of ``fields_from``."""
    return make_list(
        [
            struct(key.replace("-", "_"), round(_read_time(value)) if key == "reply-by" else value)
            for key, value in fields.items()
        ]
    )

"""The few MQTT packets that pass over an open connection, in versions 3.1.1 and 5.

paho costs several times as much for each message, in locks, objects and three reads a packet,
and must hold the whole of an oversized message. So it opens the connection, and no more.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Final

PUBLISH: Final = 3
PUBACK: Final = 4
SUBACK: Final = 9
PINGRESP: Final = 13
DISCONNECT: Final = 14

RETAIN: Final = 0b0001
QOS: Final = 0b0110
DUP: Final = 0b1000
FAILED: Final = 0x80
"""Reason codes from here up are refusals."""
TAKEN_OVER: Final = 0x8E
QUOTA_EXCEEDED: Final = 0x97
UNEXPLAINED: Final = (0x80, 0x83)
"""Refusals that do not say why. RabbitMQ gives one for a full queue."""
PASSING: Final = (
    *(0x88, 0x89, 0x8B),  # the broker is unavailable, busy or shutting down
    *(0x8D, TAKEN_OVER, 0x98, 0x9C, 0x9D, 0xA0),  # the connection is over, whatever was sent on it
    *(0x91, 0x93, 0x96, QUOTA_EXCEEDED, 0x9F),  # too much at once
)
"""Codes of temporary refusals and disconnections, for which the message is not at fault."""

PING: Final = b"\xc0\x00"
GOODBYE: Final = b"\xe0\x00"


def read_length(data: bytes | bytearray, at: int) -> tuple[int, int]:
    """A variable-length integer, and the offset after it. ``IndexError`` if it is cut short."""
    value = 0
    for shift in (0, 7, 14, 21):
        byte = data[at]
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
    raise ValueError("a length has more than four bytes")


def _length(value: int) -> bytes:
    if value < 128:
        return value.to_bytes()
    return (value & 127 | 128).to_bytes() + _length(value >> 7)


def _text(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(2) + data


def _packet(header: int, body: bytes) -> bytes:
    return b"%c%b%b" % (header, _length(len(body)), body)


def publish(mid: int, topic: str, payload: str, retain: bool, properties: bytes) -> bytes:
    """A message at QoS 1 or, with the packet id 0, at QoS 0."""
    header, number = (0x32, mid.to_bytes(2)) if mid else (0x30, b"")
    name = topic.encode()
    data = payload.encode("utf-8", "surrogateescape")  # which is how a binary payload is kept
    body = b"".join((len(name).to_bytes(2), name, number, properties, data))
    return (header | retain).to_bytes() + _length(len(body)) + body


def message_id(value: bytes) -> bytes:
    """MQTT 5 properties that hold only the user property ``message-id``, of under 100 bytes."""
    return b"%c\x26\x00\x0amessage-id\x00%c%b" % (len(value) + 15, len(value), value)


def pubacks(mids: Iterable[int]) -> bytes:
    """The acknowledgements of some messages."""
    return b"".join([b"\x40\x02" + mid.to_bytes(2) for mid in mids])


def subscribe(mid: int, topic: str, v5: bool, qos: int = 1, retained: bool = True) -> bytes:
    """A subscription. Only under MQTT 5 can it do without the ``retained`` messages."""
    options = qos if retained else qos | 0x20
    return _packet(0x82, mid.to_bytes(2) + bytes(v5) + _text(topic) + options.to_bytes())


def unsubscribe(mid: int, topics: Iterable[str], v5: bool) -> bytes:
    """The end of some subscriptions."""
    return _packet(0xA2, mid.to_bytes(2) + bytes(v5) + b"".join(map(_text, topics)))


def read_publish(header: int, body: bytes, v5: bool) -> tuple[int, str, bytes]:
    """A message's packet id, which is 0 at QoS 0, its topic and its payload."""
    at = 2 + (body[0] << 8 | body[1])
    topic = body[2:at].decode(errors="replace")
    mid = 0
    if header & QOS:
        mid = body[at] << 8 | body[at + 1]
        at += 2
    if v5:
        at = sum(read_length(body, at)) if body[at] else at + 1
    return mid, topic, body[at:]


def read_lifetime(body: bytes) -> int | None:
    """The seconds until a message at QoS 1 expires, if its MQTT 5 properties say."""
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties

    properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
    with suppress(Exception):  # paho's errors move between its modules from version to version
        properties.unpack(body[4 + int.from_bytes(body[:2]) :])  # type: ignore[no-untyped-call]
    return getattr(properties, "MessageExpiryInterval", None)


def reason(code: int) -> str:
    """What a refusal means."""
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.reasoncodes import ReasonCode

    for kind in (PacketTypes.PUBACK, PacketTypes.SUBACK, PacketTypes.DISCONNECT):
        try:
            return str(ReasonCode(kind, identifier=code))
        except (KeyError, ValueError):
            continue
    return f"reason code {code}"

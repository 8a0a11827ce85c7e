"""Matches a message against the ``[[percepts]]`` entries, and reads their values from it."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Final, TypeAlias

import structlog

from volition.percepts.payloads import Payload, as_bytes
from volition.percepts.sensor import Sensor
from volition.percepts.settings import PerceptSettings
from volition.percepts.sparkplug import NAMESPACE, SparkplugMessage
from volition.percepts.topics import Levels, Trie
from volition.runtime.inputs import Perceived, Reading, Received
from volition.terms.errors import Failure
from volition.terms.model import Term

Decoder: TypeAlias = Callable[[bytes, str], object]
"""Given a payload and its topic: the payload for percepts to read, or None to skip the message."""

MAX_PAYLOAD: Final = 1 << 20
MAX_NESTING: Final = 64
KNOWN_TOPICS: Final = 2048
"""Devices repeat their topics, so the percepts that match this many recent ones are remembered."""
LONGEST_KNOWN: Final = 200
"""A topic with more characters is matched afresh, so that what is remembered stays small."""

log = structlog.get_logger()


class PerceptReader:
    """Reads each message with every percept whose topic matches, in the order they are written."""

    def __init__(
        self,
        percepts: Iterable[PerceptSettings],
        timezone: tzinfo = UTC,
        max_payload: int = MAX_PAYLOAD,
        max_nesting: int = MAX_NESTING,
    ) -> None:
        self.max_payload = max_payload
        self.percepts: tuple[PerceptSettings, ...] = ()
        self.filters: list[Levels] = []
        self.decoders: Mapping[str, Decoder] = {}
        """By name. It must have each one that a percept names."""
        self.on_unread: Callable[[Perceived, list[str]], None] | None = None
        """Hears of each message on a percept's topic that says nothing, and of the reasons."""
        self._timezone = timezone
        self._max_nesting = max_nesting
        self._passed: Trie[bool] = Trie()
        self.use(percepts)

    def use(self, percepts: Iterable[PerceptSettings]) -> list[Levels]:
        """Read with these percepts from now on. Returns the topics of those that are new."""
        old, self.percepts = self.percepts, tuple(percepts)
        self.filters[: len(old)] = [settings.subscription for settings in self.percepts]
        self._sensors: Trie[tuple[int, Sensor]] = Trie()
        self._sparkplug: Trie[bool] = Trie()
        for order, settings in enumerate(self.percepts):
            if settings.metric:
                self._sparkplug.add(settings.subscription, True)
            else:
                self._sensors.add(settings.topic.levels, (order, Sensor(settings, self._timezone)))
        self._match_known = lru_cache(KNOWN_TOPICS)(self._match)
        known = {settings.percept.name for settings in old}
        return [new.topic.levels for new in self.percepts if new.percept.name not in known]

    def pass_on(self, *filters: tuple[str, ...]) -> None:
        """Also hand the cycle the raw messages that match these filters under ``volition/``."""
        for levels in filters:
            self.filters.append(levels)
            self._passed.add(levels, True)

    def read(
        self,
        topic: str,
        data: bytes | None,
        retained: bool = False,
        none_missed: bool = False,
        waited: float | None = None,
    ) -> Perceived | Received | SparkplugMessage | None:
        """What a message says, if anything. ``data`` is None if it was too large to keep."""
        readings, faults = self.readings(topic, data)
        for fault in faults:
            log.warning("message not read", topic=topic, cause=fault)
        perceived = None
        if readings:
            perceived = Perceived(topic, readings, retained, none_missed, waited, data)
        elif self.on_unread and self.has_percept_for(topic):
            fits = data is not None and len(data) <= self.max_payload
            self.on_unread(Perceived(topic, (), retained, data=data if fits else None), faults)
        if not topic.startswith(("volition/", NAMESPACE)):
            return perceived
        levels = topic.split("/")
        if data is not None and len(data) > self.max_payload:
            data = None
        if self._passed.find(levels):
            return Received(topic, data, retained, perceived=perceived)
        if self._sparkplug.find(levels):
            return SparkplugMessage(topic, data, retained, waited, perceived)
        return perceived

    def has_percept_for(self, topic: str) -> bool:
        """Whether any percept's topic matches, other than that of a Sparkplug metric."""
        return bool(self._match(topic))

    def _match(self, topic: str) -> list[tuple[Sensor, dict[str, Term]]]:
        """The sensors for a topic, in order, each with the values of its topic's variables."""
        levels = topic.split("/")
        return [
            (sensor, values)
            for _, sensor in sorted(self._sensors.find(levels))
            if (values := sensor.match(levels)) is not None
        ]

    def readings(self, topic: str, data: bytes | None) -> tuple[tuple[Reading, ...], list[str]]:
        """What the percepts make of a message, and why any of them could not read it."""
        matches = self._match_known(topic) if len(topic) <= LONGEST_KNOWN else self._match(topic)
        if not matches:
            return (), []
        if data is None or len(data) > self.max_payload:
            return (), [self._too_large]
        written = Payload(data, self._max_nesting)
        decoded: dict[str, Payload | None] = {}
        readings: list[Reading] = []
        faults: list[str] = []
        for sensor, values in matches:
            try:
                payload: Payload | None = written
                # An empty message clears what a broker retains, and so means "unknown" to all.
                if sensor.decoder and data:
                    payload = self._decode(sensor.decoder, data, topic, decoded)
                if payload is None:
                    continue
                if sensor.each:
                    readings += sensor.read_each(values, payload, topic, faults)
                elif (reading := sensor.read(values.copy(), payload, topic)) is not None:
                    readings.append(reading)
            except (ValueError, Failure) as error:
                faults.append(str(error))
        return tuple(readings), faults

    @property
    def _too_large(self) -> str:
        return f"the payload is larger than limits.payload ({self.max_payload:,} bytes)"

    def _decode(
        self, name: str, data: bytes, topic: str, decoded: dict[str, Payload | None]
    ) -> Payload | None:
        """A decoder runs, and fails, once for a message, however many percepts use it."""
        if name not in decoded:
            decoded[name] = None
            try:
                value = self.decoders[name](data, topic)
                if value is None:
                    return None
                data = as_bytes(value)
            except (Exception, SystemExit) as error:
                cause = f"{type(error).__name__}: {error}"[:300]
                raise ValueError(f"the decoder {name} failed: {cause}") from None
            if len(data) > self.max_payload:
                raise ValueError(f"after the decoder {name}, {self._too_large}")
            decoded[name] = Payload(data, self._max_nesting)
        return decoded[name]

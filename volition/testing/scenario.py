"""What a scenario file can hold. ``docs/testing.md`` describes it."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, time, timedelta
from difflib import get_close_matches
from typing import Annotated, Any, Final, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from volition.percepts.settings import listed
from volition.percepts.topics import check_topic
from volition.settings import Mistake, Settings, read_duration
from volition.terms.durations import parse_time_of_day

MAX_SEED: Final = 2**32
START: Final = datetime(2027, 1, 14, 12)
"""Noon on a Thursday, far from a change of the clocks."""


def advice_on(unknown: str, known: Collection[str], plural: str) -> str:
    """The nearest known name or, if none is near, all of them."""
    if near := get_close_matches(unknown.lower(), known, 1):
        return f'Did you mean "{near[0]}"?'
    return f"The {plural} are {', '.join(known)}." if known else f"There are no {plural}."


def _length(text: object) -> str:
    read_duration(text)
    return str(text)


def _start(value: object) -> object:
    """Adds a typed time of day, alone or after a date, to the forms that pydantic reads."""
    if isinstance(value, time):
        return datetime.combine(START, value)
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return datetime.fromisoformat(value.strip())
    day, _, clock = value.strip().partition(" ")
    for midnight, typed in ((day, clock), (START.date().isoformat(), value)):
        with suppress(ValueError):
            return datetime.fromisoformat(midnight) + timedelta(seconds=parse_time_of_day(typed))
    return value


def _topic(topic: str) -> str:
    check_topic(topic)
    if "+" in topic or "#" in topic:
        raise ValueError("a message's topic cannot hold + or #")
    return topic


Length = Annotated[str, PlainValidator(_length)]
Texts = Annotated[tuple[str, ...], BeforeValidator(listed)]
SomeTexts = Annotated[Texts, Field(min_length=1)]


class Table(Settings):
    """A table that names the nearest known key for an unknown one."""

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            raise Mistake("this must be a table", advice=advice_on("", cls.model_fields, "keys"))
        for key in raw:
            if key not in cls.model_fields:
                advice = advice_on(key, cls.model_fields, "keys here")
                raise Mistake(f'unknown key "{key}"', key, advice=advice)
        return raw

    @property
    def given(self) -> dict[str, Any]:
        """The keys that the file sets, with their values."""
        return {key: value for key, value in self if key in self.model_fields_set}


class Send(Table):
    """A device publishes. Text is sent bare, and any other payload as JSON."""

    send: Annotated[str, AfterValidator(_topic)]
    payload: Any = ""
    hex: str | None = None
    metrics: dict[str, Any] | None = None
    retain: bool = False
    qos: Literal[0, 1, 2] = 1
    every: Length | None = None


class Device(Table):
    """An entity reports, or changes how it answers ``dev::set``."""

    device: str
    state: Any = None
    attributes: dict[str, Any] | None = None
    event: str | None = None
    retain: bool = False
    every: Length | None = None
    deaf: bool | None = None
    slow: Length | None = None
    unavailable: bool | None = None


class Advance(Table):
    """Time passes."""

    advance: Length


class Goal(Table):
    """Someone hands over a goal."""

    goal: str


class Believe(Table):
    """A belief is added, as by an embedding program."""

    believe: str


class Forget(Table):
    """The beliefs that match are removed."""

    forget: str


class Approve(Table):
    """A person says yes to the pending entry that matches."""

    approve: str


class Reject(Table):
    """A person says no."""

    reject: str


class Broker(Table):
    """The agent's link to the broker breaks, or comes back."""

    broker: Literal["down", "up"]


class Crash(Table):
    """The agent dies, as by ``kill -9``."""

    crash: Literal[True]


class Restart(Table):
    """It starts again, from its last commit."""

    restart: Literal[True]


class Interrupt(Table):
    """It will be killed and restarted in the midst of what follows, after so many commits."""

    interrupt: int


class Reload(Table):
    """The running agent takes up this file of its folder, as if it were the new ``agent.toml``."""

    reload: str


class Agent(Table):
    """The steps that follow are for this one of the scenario's ``agents``."""

    agent: str


class Tool(Table):
    """What a tool does from now on."""

    tool: str
    returns: Any = None
    fails: str | None = None
    real: bool = False
    takes: Length | None = None


class Answer(Table):
    """What a model says, the next time that it is asked."""

    plan: Texts | None = None
    goals: Texts | None = None
    takes: Length | None = None


class Model(Table):
    """Scripts one answer."""

    model: Answer


class Check(Table):
    """Something that has happened, or that holds now."""

    action: SomeTexts | None = None
    call: SomeTexts | None = None
    publish: str | None = None
    payload: Any = None
    retain: bool | None = None
    achieved: SomeTexts | None = None
    given_up: SomeTexts | None = None
    print: SomeTexts | None = None
    log: SomeTexts | None = None
    belief: SomeTexts | None = None
    goal: SomeTexts | None = None
    pending: SomeTexts | None = None

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self.model_fields_set:
            advice = advice_on("", type(self).model_fields, "keys")
            raise Mistake("this checks nothing", advice=advice)
        for key in ("payload", "retain"):
            if key in self.model_fields_set and self.publish is None:
                raise Mistake(f'{key} goes with publish = "TOPIC"', key)
        return self


class Expect(Table):
    """Fails the scenario unless its check is met."""

    expect: Check


class Forbid(Table):
    """Fails the scenario if its check is met."""

    forbid: Check


_KINDS: Final = (
    *(Send, Device, Advance, Goal, Believe, Forget, Approve, Reject),
    *(Broker, Crash, Restart, Interrupt, Reload, Agent, Tool, Model, Expect, Forbid),
)
VERBS: Final[dict[str, type[Table]]] = {kind.__name__.lower(): kind for kind in _KINDS}
"""Each kind of step, by the key that names it."""


def _step(raw: object) -> Table:
    if not isinstance(raw, dict) or not raw:
        raise Mistake("a step is a table", advice='Write one like { advance = "10m" }.')
    verbs = [key for key in raw if key in VERBS]
    if len(verbs) > 1:
        raise Mistake(f"{verbs[0]} and {verbs[1]} must be separate steps", verbs[1])
    if not verbs:
        key = next(iter(raw))
        raise Mistake(f'unknown step "{key}"', key, advice=advice_on(key, VERBS, "steps"))
    return VERBS[verbs[0]].model_validate(raw)


Start = Annotated[datetime | None, BeforeValidator(_start)]
Steps = Annotated[tuple[Annotated[Table, PlainValidator(_step)], ...], Field(min_length=1)]


class Scenario(Table):
    """One file in an agent's ``tests`` folder."""

    name: str = ""
    start: Start = None
    """Without an offset, it is in the agent's time zone."""
    agents: Texts = ()
    """Paths of agents that run together, from the folder that holds ``tests``."""
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 1
    shuffle: bool = False
    """Whether several agents take their turns in an order that the seed decides."""
    steps: Steps

"""Asks the agent's models to choose or to fill in a form, under its routes, privacy and budget."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Final

from volition.config import Config
from volition.llm.client import Model, Request, first_answer
from volition.llm.privacy import Privacy
from volition.llm.replies import Reply
from volition.llm.routing import Router
from volition.llm.schemas import compact, record
from volition.mind import Mind
from volition.teaching.rule import Declined
from volition.teaching.usage import PURPOSE, UsageRecorder
from volition.terms.errors import Failure

OTHER: Final = "something else"
INSTRUCTIONS: Final = "Answer each question in JSON, with one of its options."
YES_OR_NO: Final = ("yes", "no")


def _which(said: str, options: Sequence[str]) -> tuple[str, Sequence[str]]:
    return f"Which means the same as {_quoted(said)}?", [*options, OTHER]


def _whether(said: str, option: str) -> tuple[str, Sequence[str]]:
    return f"Does {_quoted(said)} mean {_quoted(option)}?", YES_OR_NO


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


EXAMPLES: Final = (
    (_which("the lamp lights up", ["Lamp is off", "Lamp is on"]), "Lamp is on"),
    (_whether("the lamp lights up", "Lamp is on"), "yes"),
    (_whether("the hatch is rusty", "Hatch is closed"), "no"),
    (_which("sell the toaster", ["turn on Toaster", "turn off Toaster"]), OTHER),
    (_whether("repair the toaster", "turn off Toaster"), "no"),
    (_whether("Sam sets off", "Sam is home"), "no"),
    (_whether("give the toaster a rest", "turn off Toaster"), "yes"),
)
"""Both kinds of question share them, so that a server reads them only once."""


FORM_INSTRUCTIONS: Final = """\
Write the sentence as standing rules in JSON, using only the options that come with it.
A rule has one of "at" (a time of day), "every" (an interval) and "when" (any of which sets it off).
All of "if" must hold, and none of "unless". "for" is how long a test must have held.
A step is "do", "set", "notify", "run", "wait" or "until". A null "text" says what happened.
A key such as "Room" is null for each or any room. Add nothing that the sentence does not say.
If the options cannot express some part, or it is no standing rule, put that in "missing"."""
_EMPTY: Final[dict[str, object]] = {
    "at": None,
    "every": None,
    "when": [],
    "if": [],
    "unless": [],
    "between": None,
    "days": [],
}
_LAMP: Final = {
    "state": ["Gate is open", "Gate is closed"],
    "reading": ["Shed temperature"],
    "do": ["turn on Shed lamp", "turn off Shed lamp"],
    "notify": ["everyone", "sam"],
}
_COLD: Final = {"reading": "Shed temperature", "is": "below", "number": 4, "for": None}
FORM_EXAMPLES: Final = {
    "gate open 8 min => tell Sam": {
        "when": [{"state": "Gate is open", "for": "8m"}],
        "then": [{"notify": "sam", "text": None}],
    },
    "when the oven is hot, lamp off": None,
    "Mondays 9pm shed lamp on if gate closed": {
        "at": "21:00",
        "if": [{"state": "Gate is closed", "for": None}],
        "days": ["monday"],
        "then": [{"do": "turn on Shed lamp"}],
    },
    "shed colder than 4, lamp off pls": {"when": [_COLD], "then": [{"do": "turn off Shed lamp"}]},
}


class Models:
    """``choose`` is a ``Choose`` and ``fill`` a ``Fill``. With no answer they decline."""

    def __init__(self, config: Config, core: Mind, usage: UsageRecorder) -> None:
        self._config, self._usage = config, usage
        self._router = Router(config.routes, Privacy(core.solver, core.world.vocabulary))
        self.calls = 0

    def choose(self, said: str, options: Sequence[str]) -> int | None:
        """A small model picks some option even when none is right, so it is then asked whether
        its choice really means the same."""
        choice = self._option(said, *_which(said, options)) if len(options) > 1 else options[0]
        if choice in options and self._option(said, *_whether(said, choice)) == "yes":
            return options.index(choice)
        return None

    def fill(
        self, sentence: str, options: Mapping[str, Sequence[str]], schema: dict[str, Any]
    ) -> object:
        """The model's JSON, not yet checked."""
        messages = [_message("system", FORM_INSTRUCTIONS)]
        for example, rule in FORM_EXAMPLES.items():
            reply = {
                "missing": None if rule else "the oven",
                "rules": [_EMPTY | rule] if rule else [],
            }
            messages += [_form_turn(example, _LAMP), _message("assistant", compact(reply))]
        return self._ask(sentence, [*messages, _form_turn(sentence, options)], schema)

    def _option(self, said: str, question: str, options: Sequence[str]) -> str:
        messages = [_message("system", INSTRUCTIONS)]
        for example, meaning in EXAMPLES:
            messages += [_turn(*example), _message("assistant", json.dumps({"option": meaning}))]
        schema = record({"option": {"type": "string", "enum": list(options)}})
        match self._ask(said, [*messages, _turn(question, options)], schema):
            case {"option": str(option)}:
                return option
        return OTHER

    def _ask(self, said: str, messages: list[dict[str, str]], schema: dict[str, Any]) -> object:
        self.calls += 1
        try:
            reply = asyncio.run(self._reply(Request(messages, PURPOSE, schema, work="options")))
        except Failure as failure:
            raise Declined(f'I did not understand "{said}", and {failure.message}.') from None
        with suppress(ValueError):
            return reply.document()
        return None

    async def _reply(self, request: Request) -> Reply:
        budget = self._usage.budget(self._config.budget)
        models = [Model(settings, budget, self._router.admit) for settings in self._config.models]
        try:
            return await first_answer(models, lambda model: model.ask(request))
        finally:
            for model in models:
                await model.close()


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _turn(question: str, options: Sequence[str]) -> dict[str, str]:
    return _message("user", f"{question} {_quoted(list(options))}")


def _form_turn(sentence: str, options: Mapping[str, Sequence[str]]) -> dict[str, str]:
    return _message("user", f"Options: {compact(options)}\nSentence: {_quoted(sentence)}")

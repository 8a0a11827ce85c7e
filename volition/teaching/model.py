"""Putting a choice to the agent's models, under its routes, privacy and budget."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Final

from volition.config import Config
from volition.llm.client import Model, Request, first_answer
from volition.llm.privacy import Privacy
from volition.llm.routing import Router
from volition.mind import Mind
from volition.teaching.ledger import PURPOSE, Ledger
from volition.teaching.rule import Declined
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


class Chooser:
    """A ``Choose``. A small model picks some option even when none is right, so it is then asked
    whether its choice really means the same."""

    def __init__(self, config: Config, core: Mind, ledger: Ledger) -> None:
        self._config, self._ledger = config, ledger
        self._router = Router(config.routes, Privacy(core.solver, core.world.vocabulary))
        self.calls = 0

    def __call__(self, said: str, options: Sequence[str]) -> int | None:
        """Raises ``Declined`` if no model answers."""
        try:
            answer = asyncio.run(self._choose(said, options))
        except Failure as failure:
            raise Declined(f'I did not understand "{said}", and {failure.message}.') from None
        return options.index(answer) if answer in options else None

    async def _choose(self, said: str, options: Sequence[str]) -> str:
        budget = self._ledger.budget(self._config.budget)
        models = [Model(settings, budget, self._router.admit) for settings in self._config.models]
        try:
            choice = options[0]
            if len(options) > 1:
                choice = await first_answer(models, partial(self._ask, *_which(said, options)))
            if choice not in options:
                return OTHER
            verdict = await first_answer(models, partial(self._ask, *_whether(said, choice)))
            return choice if verdict == "yes" else OTHER
        finally:
            for model in models:
                await model.close()

    async def _ask(self, question: str, options: Sequence[str], model: Model) -> str:
        messages = [{"role": "system", "content": INSTRUCTIONS}]
        for example, meaning in EXAMPLES:
            answer = {"role": "assistant", "content": json.dumps({"option": meaning})}
            messages += [_turn(*example), answer]
        schema = {
            "type": "object",
            "properties": {"option": {"type": "string", "enum": list(options)}},
            "required": ["option"],
            "additionalProperties": False,
        }
        self.calls += 1
        request = Request([*messages, _turn(question, options)], PURPOSE, schema, work="options")
        reply = await model.ask(request)
        with suppress(ValueError):
            match reply.document():
                case {"option": str(option)}:
                    return option
        return OTHER


def _turn(question: str, options: Sequence[str]) -> dict[str, str]:
    return {"role": "user", "content": f"{question} {_quoted(list(options))}"}

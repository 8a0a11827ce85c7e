"""The forms of ``.send`` that wait for an answer."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Final

from volition.runtime.context import Context
from volition.runtime.intentions.intention import Intention
from volition.runtime.intentions.scheduler import Scheduler
from volition.runtime.intentions.waits import AnswerWait, Waits, bind_copy
from volition.social.content import atom, told_by
from volition.social.messages import Message
from volition.social.messenger import Messenger
from volition.social.trust import Trust
from volition.terms.errors import Failure
from volition.terms.failures import aliased
from volition.terms.model import FALSE, TRUE, Functor, Struct, Term, Var, deref, make_list, struct
from volition.terms.printer import brief

QUESTIONS: Final = ("askOne", "askAll", "askHow", "query_if")
_KIND: Final = "q"


@dataclass(slots=True, eq=False, kw_only=True)
class ReplyWait(AnswerWait):
    """For the agents in ``term`` to answer the question ``id``; ``result`` takes their answer."""

    kind: ClassVar = "reply"
    id_is_known_outside: ClassVar = True


class Queries:
    """The wait holds ``one(Performative, name(Answer))``, or ``many`` with a slot each."""

    def __init__(
        self,
        context: Context,
        scheduler: Scheduler,
        waits: Waits,
        trust: Trust,
        messenger: Messenger,
    ) -> None:
        self._context = context
        self._scheduler = scheduler
        self._waits = waits
        self._trust = trust
        self._messenger = messenger
        self._timers = context.timers.kind("reply", self._time_up)
        self.askers: dict[int, Intention] = {}
        self.for_reply = waits.kind(ReplyWait, askers=self.askers)

    def ask(
        self,
        intention: Intention,
        names: list[str],
        many: bool,
        performative: str,
        question: Term,
        answer: Term,
        time: float,
    ) -> None:
        """Send a question to each agent, and wait for the answers; for ever if ``time`` is 0."""
        intention.check_may_wait()
        reply_with = self._messenger.new_id(_KIND)
        number = self._context.last_id
        for name in names:
            self._messenger.send(name, performative, question, {"reply-with": reply_with})
        slots = [Struct(_slot_of(name), (Var(),)) for name in names]
        awaited = struct("many" if many else "one", atom(performative), *slots)
        self._waits.begin(intention, self.for_reply(awaited, answer, {number: None}))
        if time or not names:
            self._timers.set(number, self._context.now + time * bool(names), number)

    def answered_by(self, message: Message) -> bool:
        """Take a message if it answers a waiting question. One that comes too late is dropped."""
        question = message.fields.get("in-reply-to", "")
        if not self._messenger.is_ours(question, _KIND):
            return False
        intention = self._asker(question)
        slot = _unanswered(intention).get(message.sender)
        if intention is None or slot is None:
            self._context.log("info", "an answer came too late", sender=message.sender)
        elif message.performative != "agree":
            self._fill(intention, slot, message)
        return True

    def awaits(self, message: Message) -> bool:
        """Whether a question waits for this sender's answer."""
        intention = self._asker(message.fields.get("in-reply-to", ""))
        return message.sender in _unanswered(intention)

    def _asker(self, question: str) -> Intention | None:
        # The number alone could be that of a question from before a backup was restored.
        number = question.rpartition(_KIND)[2].partition(".")[0]
        if number.isdecimal() and question == self._messenger.id_of(int(number), _KIND):
            return self.askers.get(int(number))
        return None

    def _fill(self, intention: Intention, slot: Var, message: Message) -> None:
        awaited, content = _awaited(intention), message.content
        fitting = ("tellHow",) if awaited.args[0] == atom("askHow") else ("tell", "confirm")
        try:
            if message.performative == "untell" and awaited.args[0] == atom("askOne"):
                content = FALSE
            elif message.performative not in fitting:
                raise Failure("refused", f"{message.sender}: {message.fipa} {brief(content)}")
            self._trust.check_message(message)
            slot.value = content if content in (TRUE, FALSE) else told_by(message.sender, content)
        except Failure as failure:
            if awaited.functor.name == "one":
                self._end(intention, Failure("refused", failure.message))
                return
            slot.value = struct("refused")
        self._scheduler.touch(intention)
        if not _unanswered(intention):
            self._finish(intention)

    def _time_up(self, number: int) -> None:
        if intention := self.askers.get(number):
            for slot in _unanswered(intention).values():
                slot.value = struct("timeout")
            self._finish(intention)

    def _finish(self, intention: Intention) -> None:
        assert intention.wait is not None and intention.wait.result is not None
        awaited, wanted = _awaited(intention), intention.wait.result
        answers = [deref(slot.args[0]) for slot in awaited.args[1:] if type(slot) is Struct]
        answer = answers[0] if awaited.functor.name == "one" else make_list(answers)
        failure = None
        if not bind_copy(wanted, answer):
            failure = aliased(
                "ia_failed", "ask_failed", f"the answer {brief(answer)} is not {brief(wanted)}"
            )
        self._end(intention, failure)

    def _end(self, intention: Intention, failure: Failure | None) -> None:
        assert intention.wait is not None
        self._timers.cancel(intention.wait.id)
        self._waits.end(intention, failure)


@lru_cache(maxsize=10_000)
def _slot_of(name: str) -> Functor:
    """Kept, since a functor that nothing else holds would be made anew for each question."""
    return Functor.of(name, 1)


def _awaited(intention: Intention) -> Struct:
    assert intention.wait is not None and type(intention.wait.term) is Struct
    return intention.wait.term


def _unanswered(intention: Intention | None) -> dict[str, Var]:
    """The slots that are still free, by the agent that is to fill each."""
    return {
        slot.functor.name: free
        for slot in (_awaited(intention).args[1:] if intention else ())
        if type(slot) is Struct and type(free := deref(slot.args[0])) is Var
    }

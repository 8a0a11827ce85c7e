"""What ``--continue`` goes on from: the question that was asked back, and what "it" means."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from pydantic import BaseModel

from volition.agent.ask.report import Task
from volition.llm.english.words import cut, root, roots, without, words
from volition.store import Storage

if TYPE_CHECKING:
    from volition.devices.language.finder import DeviceFinder

PATIENCE: Final = 3_600_000
"""Milliseconds after which a "yes" no longer answers the question."""
_KEY: Final = "ask/follow-up"
_ORDINALS: Final = {"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1}


class Choice(BaseModel):
    """A question that was asked back."""

    question: str
    options: list[Task] = []
    text: str = ""
    """With no options: the request, which is read again with the answer after it."""

    def chosen(self, answer: str, finder: DeviceFinder | None) -> list[Task] | None:
        """The options that an answer picks, which may be none. None if it is no answer to this."""
        spoken = without(r"please|thanks|i (mean|meant)|just|only|,", words(answer))
        subjects = list(dict.fromkeys(task.subject for task in self.options))
        is_which = self.question.startswith("Which")
        if cut(r"^(no|nope|none|neither|cancel|never ?mind|forget it)$", spoken)[0]:
            return []
        if cut(r"^(all|both|each|every one|everywhere)( of them| \d+)?$", spoken)[0]:
            return self.options
        if cut(r"^(yes|y|yeah|yep|ok|okay|sure|right|correct)?( ?(do it|go ahead))?$", spoken)[0]:
            return self.options if spoken and not is_which else None
        picked: set[str] = set()
        for phrase in " ".join(spoken).split(" and "):
            if finder and all(subject in finder.descriptions for subject in subjects):
                # Here a near word needs no yes: it can pick only what has just been offered.
                own = finder.with_typos_corrected(words(phrase))
                found = finder.find(own, lambda entity: entity.id in subjects)
                areas = {entity.area for entity in found.entities}
                is_meant = found.is_certain or (found.only_a_place and len(areas) == 1)
                named = [entity.id for entity in found.entities] if is_meant else []
            else:
                said = roots(phrase) - {"one", "room"} or set(phrase.split()[-1:])
                named = [s for s in subjects if said <= set(map(root, words(s)))]
                named = [s for s in named if roots(s) == said] or named[: len(named) == 1]
            ordinal, _ = cut(rf"^(the )?({'|'.join(_ORDINALS)})( one)?$", words(phrase))
            if not named and ordinal and _ORDINALS[ordinal[2]] < len(subjects):
                named = [subjects[_ORDINALS[ordinal[2]]]]
            if not named:
                return None
            picked.update(named)
        return [task for task in self.options if task.subject in picked]


class FollowUp(BaseModel):
    """It is stored beside the conversations, and so outlives a restart as they do."""

    at: float = 0
    choices: list[Choice] = []
    """Only the first has been asked. The others wait their turn."""
    referents: list[str] = []

    @classmethod
    async def load(cls, store: Storage, wall: float) -> FollowUp:
        """The last request's, unless it is stale."""
        select = "SELECT value FROM conversations WHERE key = ?"
        rows = await store.read(lambda db: db.execute(select, (_KEY,)).fetchall())
        stored = cls.model_validate_json(rows[0][0]) if rows else cls()
        return stored if wall - stored.at < PATIENCE else cls()

    async def save(self, store: Storage) -> None:
        """Store it in the place of the last."""
        row = (_KEY, self.model_dump_json())
        await store.write(
            lambda db: db.execute("REPLACE INTO conversations VALUES (?, ?)", row).rowcount
        )

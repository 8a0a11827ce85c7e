"""Declines a time or a condition that may be meant for only a part of a sentence.

The reader applies every time and condition to the whole rule. That is wrong for the "after dark" in
"notify me, and turn on the light after dark", and for the weekend in "unless Ann is home on
weekends". Such words are known by what stands just before them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Final

from volition.llm.english.words import Word, cut, quoted
from volition.teaching.calendar import DAY
from volition.teaching.rule import Declined

_CONDITION: Final = r"^(only )?(if|unless|while|when|provided|as long as)( .*)?"
_SCHEDULE: Final = r"at|every|each|daily|\w+days|weekends|\d\S*|sun\w+"


@dataclass
class Layout:
    """Where the parts of one rule end, by the start of their last words."""

    exceptions: list[int] = field(default_factory=list)
    """Its "unless" and "until" clauses."""
    steps: int = -1
    has_several_steps: bool = False
    ends_in_a_message: bool = False
    """Whether its last step is a message whose text is not in quotation marks."""
    has_clause: bool = False
    """Whether it has a "when" or an "if"."""
    has_opening_clause: bool = False


def check_scope(text: str, spoken: Sequence[Word], times: set[int], layout: Layout) -> None:
    """``times`` are the starts of the words that were read as times. Raises ``Declined``."""
    is_set_off = layout.has_opening_clause or any(
        start < layout.steps for start in times if spoken[0].start in times
    )
    # In "unless it is dark and Ann is home", the time is only half of the exception.
    masked = [Word(f"_{w}" if w.start in times else w, w.start, w.end) for w in spoken]
    if half := cut(r"_(unless|except|not)( _\S+)+ (and|or) (?!_)\w+", masked)[0]:
        raise Declined(f'I did not understand "{half[0].replace("_", "")}". Put a comma between.')
    for before, said in _qualifiers(spoken, times):
        words, is_time = quoted(text, said), said[0].start in times
        if is_time and before in ("not", "never", "except", "unless"):
            raise Declined(f'I did not understand "{before} {words}".')
        if is_time and before.start in layout.exceptions and said[0] != "at":
            raise _which(words, "the exception")
        is_span = is_time and cut(r"^from .* (to|until)", said)[0] and not cut(DAY, said)[0]
        follows_a_command = before.start == layout.steps and not layout.ends_in_a_message
        if is_span and follows_a_command and layout.has_clause:
            raise Declined(
                f'Is "{words}" how long it lasts, or when the rule applies? '
                'For the first, say "at" and "until". For the second, say "between".'
            )
        if before.start != layout.steps or not is_set_off:
            continue
        is_schedule = not layout.has_opening_clause and cut(_SCHEDULE, said)[0]
        if is_time and layout.ends_in_a_message and not is_schedule:
            raise Declined(f'Is "{words}" part of the message? Put its text in quotation marks.')
        if layout.has_several_steps and not is_schedule:
            raise _which(words, "the last step")


def _qualifiers(spoken: Sequence[Word], times: set[int]) -> Iterator[tuple[Word, Sequence[Word]]]:
    """Each time and condition that no comma or "but" sets off, with the word before it."""
    for is_time, run in groupby(range(1, len(spoken)), lambda n: spoken[n].start in times):
        places = list(run)
        if is_time and spoken[places[0]] != "but":
            yield spoken[places[0] - 1], [spoken[n] for n in places]
        for place in () if is_time else places:
            if cut(_CONDITION, spoken[place:])[0]:
                yield spoken[place - 1], spoken[place:]


def _which(words: str, part: str) -> Declined:
    return Declined(
        f'Is "{words}" meant for the whole rule, or only for {part}? '
        "For the whole rule, put a comma before it. Otherwise teach two rules."
    )

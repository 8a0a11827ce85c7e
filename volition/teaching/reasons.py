"""Finds the reason that a sentence gives for its rule, as in "…, because the carpet gets wet".

Code cannot read a reason, so it cannot be sure that one holds no part of the rule. It leaves out
only one that shows no sign of any, and the person must confirm that.
"""

import re
from typing import Final

from volition.llm.english.clauses import is_order, is_remark
from volition.llm.english.words import FUNCTION_WORDS, cut, singular, words
from volition.teaching.calendar import DAY
from volition.teaching.senses import take_sense
from volition.teaching.spelling import QUOTATION
from volition.teaching.steps import starts_a_step
from volition.teaching.surroundings import Surroundings

_PURPOSE: Final = r"(?:in order )?to (?:save|avoid|prevent|protect|be safe)"
_SO_THAT: Final = r"so (?:that )?(?:i|we|nobody|(?:\w+ ){1,3}(?:do|does|wo)(?: not|n.?t))"
"""Not "so it is red", which says what the step is to bring about."""
_FORMS: Final = (
    r"(?P<reason>[^,.!?]+), so (?!that|long)(?P<rule>.+)",
    rf"(?P<reason>(?:{_PURPOSE}|because|for (?:safety|security))\b[^,.!?]*), (?P<rule>.+)",
    rf"(?P<rule>.+?),? (?P<reason>(?:because|{_SO_THAT}|{_PURPOSE})\b[^,.!?]*)[.!]*",
    r"(?P<remark>(?P<reason>[^,.!?]+))[.!] (?P<rule>.+)",
    r"(?P<rule>.+)[.!,] (?P<remark>(?P<reason>(?:i|we|he|she|they)\b[^,.!?]+))[.!]*",
)
_PART_OF_A_RULE: Final = (
    # A condition, an exception, or a second step.
    r"if|when|whenever|unless|until|till|while|once|only|except|but|provided|as long as|and|or|"
    r"then|also|too$|as well|instead|should|must|(has|have) to|want|need|like|prefer|mean|meant|"
    # A figure or a time.
    rf"\S*\d\S*|{DAY}|week\w*|month\w*|today|tonight|tomorrow|winter|summer|holidays?|vacation|"
    r"before|after|during|(at|all|every|the|in the) (night|morning|evening|day)s?(?! shift)|"
    r"nights|mornings|evenings|overnight|minutes?|hours?|"
    # The rule is taken back.
    r"kidding|joking|joke|mind|take (it|that) back"
)
_HABIT: Final = r"keeps? \w+ing|hates?|forgets?|always|often"
_PRONOUN: Final = r"them|they|there(?! is| are| has)|it(?! rains| (is|starts|begins) (to )?rain\w*)"


def without_reason(around: Surroundings, sentence: str) -> tuple[str, str] | None:
    """The rest of a sentence, and its reason. None if it has none that can be left out."""
    for form in _FORMS:
        found = re.fullmatch(form, sentence.strip(), re.IGNORECASE)
        if not found or re.search(QUOTATION, found["reason"]):
            continue
        reason = words(found["reason"])
        if starts_a_step(reason) or cut(_PART_OF_A_RULE, reason)[0]:
            continue
        # "Ann is home, so …" may be a condition, as "Ann keeps leaving it open" is not.
        if take_sense(reason)[0] and not cut(_HABIT, reason)[0]:
            continue
        # With no "because" or "so", words may be a terse trigger or order: "Smoke. Lights on."
        is_statement = is_remark(reason) or cut(r"(keeps?|gets?) \w+", reason)[0]
        if "remark" in found.groupdict() and (is_order(reason) or not is_statement):
            continue
        if not _says_which(around, found["reason"], found["rule"]):
            return found["rule"], found["reason"]
    return None


def _says_which(around: Surroundings, reason: str, rule: str) -> bool:
    """Whether the reason may name the rule's room, or what its "it" stands for."""
    finder = around.finder
    said, kept = ({singular(w) for w in finder.respelt(words(text))} for text in (reason, rule))
    keys = [key for percept in around.percepts for key in percept.arguments if key.is_key]
    if said & {key.name.lower() for key in keys}:
        return True
    only_here = said - kept - FUNCTION_WORDS
    places = finder.places | {str(value).lower() for key in keys for value in key.values}
    has_pronoun = bool(cut(_PRONOUN, words(rule))[0])
    return bool(only_here & places) or (has_pronoun and any(map(finder.knows, only_here)))

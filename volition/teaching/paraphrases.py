"""Rewrites courtesy and everyday wordings as the plain ones that the reader knows.

Each entry must mean the same in any sentence that can be read afterwards. Where that is in doubt,
it belongs with the typos and reasons, which a person has to confirm.
"""

import re
from typing import Final

from volition.teaching.calendar import LENGTH
from volition.teaching.spelling import QUOTATION, spoken_words

_WOULD: Final = r"(?: would|'d)"
_WISH: Final = (
    rf"(?:(?:i|we){_WOULD} (?:appreciate|love|like) it|"
    rf"it(?:{_WOULD}|d) be (?:great|nice|good|handy|helpful|lovely)) if"
)
_COURTESY: Final = (
    r"^(?:(?:hey|hi|hello)(?: there)?|ok|okay|oh|alright|so(?! long)|and|also|always|please|"
    r"(?:well|right|sorry|good (?:morning|evening)),|(?:new )?(?:rule|automation):)(?!\w)[ ,]*",
    r"[ ,]+(?:(?:many )?thanks|thank you|cheers)(?: a lot| (?:so|very) much| in advance)?[.!]*$",
    r", (?:ok|okay|alright|will you|would you)[.!?]*$",
    r"\b(?:if possible|if you (?:do not|don't) mind|kindly|for (?:me|us)(?=\W*$))\b,?",
    r"\b(?:(?:can|could|would|will) (?:you|u)(?: please| possibly)?(?! mind)|go ahead and|"
    r"be so kind as to|(?:is it|would it be) possible to|do me a favou?r and|"
    rf"{_WISH} you(?: could| would)?|(?:i|we)(?: want| need|{_WOULD} like) you to) ",
    r"^(?:set up|create|make|add|i want|i need) an? (?:new )?(?:rule|automation)(?: to|:|,) ",
)
"""These are left out."""

_VERBS: Final = {
    "turn": "turns|turning",
    "switch": "switches|switching",
    "close": "closes|closing|shuts|shutting",
    "open": "opens|opening",
    "lock": "locks|locking",
    "start": "starts|starting",
    "stop": "stops|stopping",
    "set": "sets|setting",
    "send": "sends|sending",
    "notify": "notifies|notifying|tells|telling|alerts|alerting|warns|warning",
    "let": "lets|letting",
}
_BEFORE_A_VERB: Final = (
    r"(?:would|do) you mind|"
    r"^(?:set up|create|make|add|i want|i need) an? (?:new )?(?:rule|automation) (?:that|which)"
)
_RESULTS: Final = {
    "turn on": "(?:(?:turn|switch)(?:s|es|ed)? |comes? |came |go |goes |went )?on",
    "turn off": "(?:(?:turn|switch)(?:s|es|ed)? |go |goes |went )?off",
    "close": "clos(?:e|es|ed|ing)|shuts?",
    "open": "open(?:s|ed|ing)?",
    "lock": "lock(?:s|ed)?",
    "start": "start(?:s|ed)?",
    "stop": "stop(?:s|ped)?",
    "lower": "lowered|(?:go|goes|went|comes?|came) down",
    "raise": "raised|(?:go|goes|went) up",
}
"""Each order, and how its result is wished for: "I want the blinds to go down"."""
_WANTING: Final = (
    rf"(?:(?:i|we)(?: want| need|{_WOULD} like)|make sure|ensure|^have|{_WISH})(?: that)?"
)
# An alarm that is to "go off" is not to be turned off.
_THING: Final = r"((?:the|my|our)(?: (?!(?:when|if|is|are|not|never|alarm|siren)\b)\w+){1,4}?)"
_BECOMING: Final = r"(?:(?:to|should|must|could|would|be|is|are|gets?|got|was|were) )*"
_OBLIGED: Final = r"(?:should|must|(?:has|have|needs?) to)(?: be| get)?"
_MOMENT: Final = (
    r"(?:\d\d?:\d\d|midnight|noon|sunrise|sunset|dawn|dusk)(?! (?:[ap]m )?(?:to|and|until)\b)"
)
_MESSAGE: Final = r"\b((?:remind|tell|text|message|notify|alert|warn) \w+(?:[,:]| to | that ))"
"""What follows may be a message, and is no order: "remind me: the door must be shut"."""

_SAME: Final = {
    **{rf"(?:{_BEFORE_A_VERB}) (?:{forms})": verb for verb, forms in _VERBS.items()},
    **{
        rf"{_WANTING} {_THING} {_BECOMING}(?:{result})": rf"{order} \1"
        for order, result in _RESULTS.items()
    },
    **{
        rf"(?:^|(?<=, )){_THING} {_OBLIGED} (?:{result})": rf"{order} \1"
        for order, result in _RESULTS.items()
    },
    r"give (\w+) a (?:heads.up|shout|buzz|nudge|ping)": r"notify \1",
    r"(?:drop|shoot|write) (\w+) an? (?:line|message|text|note)": r"notify \1",
    r"send to (\w+)(?= an? )": r"send \1",
    r"(?:pop|flip|flick)(?= the| on| off)": "turn",
    r"open(?=(?: the)?(?: \w+)? (?:light|lamp)s?(?: of| in| when| if| at|\W*$))": "turn on",
    r"close(?=(?: the)?(?: \w+)? (?:light|lamp)s?(?: of| in| when| if| at|\W*$))": "turn off",
    r"just(?= (?:turn|switch|close|open|lock|shut|send|notify|tell|let)\b)": "",
    r"(turn(?: (?!(?:when|if|until|is)\b)\w+){1,4}) (?:up|down)(?= to \d)": r"\1",
    r"straight away|at once|asap|instantly": "immediately",
    rf"(?:since|during)(?= {LENGTH}\b)": "for",
    r"in (?:the )?(?:case|event) of": "if there is",
    r"in (?:the )?(?:case|event) that": "if",
    r"(arrives?|comes?|gets?|returns?) (?:to|at) (?:the )?(?:home|house)": r"\1 home",
    r"(the (?:\w+ )?door)( (?:closes|shuts|is closed),? lock) it": r"\1\2 \1",
    r"(?:but not|except) (?:in|during) (\w+ mode)": r"unless \1 is on",
    r"^((?:front |back )?doorbell|(?:\w+ )?button)(?= ?[,:])": r"when \1 is pressed",
    r"^(?:pressing|pushing|ringing) (the(?: \w+){1,3}) should": r"when \1 is pressed,",
    r"(?:^|(?<=, ))((?:motion|movement) in(?: \w+){1,3}) should": r"when there is \1,",
    rf"(^|(?<!\w)(?:on|off|\w+days?|weekends|daily) )({_MOMENT})": r"\1at \2",
}


def paraphrased(sentence: str) -> str:
    """The sentence in plainer words. A quotation stays as it is. Raises ``Declined``."""
    text = spoken_words(sentence)[0]
    # Each quotation is one private-use character meanwhile, which ``spoken_words`` never lets by.
    quotations = dict(enumerate(re.findall(QUOTATION, text), 0xE000))
    for code, quotation in quotations.items():
        text = text.replace(quotation, chr(code), 1)
    text, before = text.replace("\u2019", "'"), ""
    while text != before:
        before = text
        for pattern in _COURTESY:
            text = " ".join(re.sub(pattern, "", text, flags=re.IGNORECASE).split())
    text, *message = re.split(_MESSAGE, text, maxsplit=1, flags=re.IGNORECASE)
    for pattern, plain in _SAME.items():
        text = re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", plain, text, flags=re.IGNORECASE)
    return "".join([text, *message]).translate(quotations)

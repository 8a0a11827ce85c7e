"""What a sentence means, by the cheapest way that works.

1. Code reads it, as rules or as a shipped module. Failing that, it tries other wordings.
2. Code reads it again, and a model chooses among the readings of a few unknown words.
3. A model fills in the form of a rule.

Only words that were not understood lead to the next way. A question, such as which of two lamps is
meant, is for the person to answer.
"""

from pydantic import ValidationError

from volition.teaching import module_phrases, shipped
from volition.teaching.dropped_words import check_every_word
from volition.teaching.guesses import Guesses
from volition.teaching.model_checks import check_against_sentence
from volition.teaching.reader import RuleReader
from volition.teaching.rewording import rewordings
from volition.teaching.rule import Declined, Notify, NotUnderstood, Rule, Run, Use
from volition.teaching.schema import RuleSchema
from volition.teaching.spelling import spoken_words
from volition.teaching.surroundings import Choose, Fill, Surroundings
from volition.teaching.wording import Wording


def understand(
    around: Surroundings, sentence: str, choose: Choose | None = None, fill: Fill | None = None
) -> tuple[list[Rule] | Use, list[str]]:
    """The meaning, and a note for each part that must be confirmed. Raises ``Declined``."""
    try:
        return _by_code(around, sentence)
    except Declined as error:
        refusal = error
    if choose and isinstance(refusal, NotUnderstood):
        guesses = Guesses(around, choose)
        try:
            meaning = _read(around, sentence, guesses)
            # With no guess, this is the reading that has just been refused.
            if guesses.notes:
                return meaning, guesses.notes
        except Declined as error:
            refusal = error
    lines = [str(refusal), module_phrases.advice(sentence)]
    if choose and fill and isinstance(refusal, NotUnderstood):
        try:
            note = f'A model wrote this rule, since code did not understand "{refusal.said}".'
            return _written(around, sentence, choose, fill), [note]
        except ValidationError:
            lines.insert(1, "A model tried, and its reply did not fit the form of a rule.")
        except ValueError as error:
            lines.insert(1, f"A model tried, without success: {str(error).rstrip('.')}.")
    raise Declined("\n".join(filter(None, lines)))


def _by_code(around: Surroundings, sentence: str) -> tuple[list[Rule] | Use, list[str]]:
    try:
        return _checked(around, sentence), []
    except NotUnderstood as error:
        refusal: Declined = error
    original = spoken_words(sentence)[0].casefold()
    for text, notes in rewordings(around, sentence):
        try:
            meaning = _checked(around, text)
        except Declined as error:
            # With the courtesy gone, the refusal names the real cause, if it can quote the person.
            if not notes and (not isinstance(error, NotUnderstood) or error.said in sentence):
                refusal = error
        else:
            # A message in no quotation marks must not have been reworded with the rest.
            if all(message.casefold() in original for message in _messages(meaning)):
                return meaning, notes
    raise refusal


def _checked(around: Surroundings, sentence: str) -> list[Rule] | Use:
    meaning = _read(around, sentence, None)
    check_every_word(around, sentence, meaning, lambda text: _read(around, text, None))
    return meaning


def _messages(meaning: list[Rule] | Use) -> list[str]:
    steps = [] if isinstance(meaning, Use) else [step for rule in meaning for step in rule.steps]
    arguments = [arg for step in steps if isinstance(step, Run) for arg in step.args]
    return [each.text for each in (*steps, *arguments) if isinstance(each, Notify)]


def _read(around: Surroundings, sentence: str, guesses: Guesses | None) -> list[Rule] | Use:
    try:
        return RuleReader(around, sentence, guesses).read()
    except Declined:
        if guesses:
            guesses.notes.clear()
        if use := shipped.read_use(around, sentence, guesses):
            return use
        raise


def _written(around: Surroundings, sentence: str, choose: Choose, fill: Fill) -> list[Rule]:
    spoken = spoken_words(sentence, is_strict=False)[1]
    schema = RuleSchema(around, spoken)
    rules = schema.rules(fill(sentence, schema.options, schema.form.model_json_schema()))
    check_against_sentence(around, spoken, rules)
    lines = [line.strip() for rule in rules for line in Wording(around).rule(rule)]
    if choose(sentence, [" ".join(lines)]) is None:
        raise Declined("it does not agree that its own rule means the same")
    return rules

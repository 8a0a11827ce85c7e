"""AgentSpeak text to terms. ``terms.syntax`` gives their shapes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import cache_from_source
from typing import Any, Final, Literal, cast

from lark import Lark, Token, UnexpectedToken
from lark.lexer import Lexer

from volition.plans.builder import Builder, Node
from volition.plans.lexer import Mistake, tokens
from volition.plans.namespaces import Scope
from volition.plans.parse_cache import Parsed, clauses_of, is_same_for_each_use
from volition.plans.plain_terms import read_plain
from volition.plans.program import Clause, LoadError, Place, Problem, Source
from volition.terms.errors import Failure
from volition.terms.model import DEFAULT, NIL, TRUE, Struct, Term, is_literal
from volition.terms.printer import KEYWORDS
from volition.terms.syntax import PLAN, RULE, TRIGGERS, form, form_name
from volition.terms.traversal import structures
from volition.terms.work import SMALL, STEP, charge, charged

__all__ = ["parse_plan", "parse_term"]

_CLOSERS: Final = {"(": ")", "[": "]", "{": "}"}
_HABITS: Final = {
    r"!=|\\=(?!=)|<>": r"Write \== for 'is not equal to'.",
    r"=<": "Write <= for 'at most'.",
    r"=>": "Write >= for 'at least'.",
    r"&&|\band\b": "Write & for 'and'.",
    r"\|\||\bor\b": "Write | for 'or'.",
    r"\bis\b": "Write = to compute a value.",
    r"\\\+": "Write 'not' to negate a condition.",
    r"else\s+if\b": "Write elif.",
    r"[%#]": "A comment starts with //. The remainder of a division is mod.",
    "[\u201c\u201d\u2018\u2019]": 'Use straight quotes: "text".',
    r"<:": "A goal condition stands between the context and the <-.",
    r"\b\d+(ms|[smhd])": 'A duration is a string, such as "10s".',
}


class _Prepared(Lexer):
    """Hands Lark the tokens of a sentence, under the names that it gave their types."""

    def __init__(self, conf: Any) -> None:
        self._types = {terminal.pattern.value: terminal.name for terminal in conf.terminals}

    def lex(self, words: Sequence[Token]) -> Iterator[Token]:  # type: ignore[override]
        for word in charged(words, 3 * STEP):
            word.type = self._types.get(word.type, word.type)
            yield word


def _new_parser() -> tuple[Lark, Builder]:
    builder = Builder()
    grammar = files("volition.plans").joinpath("grammar.lark").read_text("utf-8")
    options = {"start": "sentence", "keep_all_tokens": True, "maybe_placeholders": False}
    # The table takes 0.1 s to make. It is a pickle, so it lies beside our bytecode, not in /tmp.
    options["cache"] = f"{cache_from_source(__file__)}.lark"
    return Lark(grammar, parser="lalr", lexer=_Prepared, transformer=builder, **options), builder


_IDLE: Final[list[tuple[Lark, Builder]]] = []


@contextmanager
def _parser() -> Iterator[tuple[Lark, Builder]]:
    """A parser is costly to make, so each is kept. A second is made only while the first is held,
    by another thread or by a paused query."""
    try:
        parser = _IDLE.pop()
    except IndexError:
        parser = _new_parser()
    try:
        yield parser
    finally:
        _IDLE.append(parser)


@dataclass(frozen=True)
class Sentence:
    """The tokens of one clause or term, without a full stop."""

    source: Source
    words: Sequence[Token]
    scope: Scope

    def term(self) -> Term:
        """Read a term or formula. Raises ``Mistake``."""
        with _parser() as (lark, builder):
            node = self._parse(lark, builder)
            term: Term = node.term if node.is_term else builder.as_term(node)
            return term

    def clause(self, places: dict[int, Place]) -> Clause:
        """Read a belief, rule, goal or plan, and note where its parts stand. Raises ``Mistake``."""
        kind, term, start, end, spans, explicit = self._parsed_once()
        if self.scope.namespace != DEFAULT:
            term = self.scope.localizer(explicit, spans).clause(term)
        assert type(term) is Struct
        whole = Place(self.source, start, end)
        for part in structures(term, constants=True):
            span = spans.get(id(part))
            if span:
                places[id(part)] = Place(self.source, span[1], span[2])
        places.setdefault(id(term), whole)
        return Clause(kind, term, whole)

    def _parsed_once(self) -> Parsed:
        """A module's file is read twice for each use, and parsing is most of the work."""
        if not is_same_for_each_use(self.words, self.scope):
            return self._parsed()
        known, key = clauses_of(self.source), (self.words[0].start_pos, len(self.words))
        if key not in known:
            if not (parsed := self._parsed()).can_be_copied:
                return parsed
            known[key] = parsed
        return known[key].copy()

    def _parsed(self) -> Parsed:
        with _parser() as (lark, builder):
            node = self._parse(lark, builder)
            kind, term = _classify(node, builder)
            return Parsed(kind, term, node.start_pos, node.end_pos, builder.spans, builder.explicit)

    def _parse(self, lark: Lark, builder: Builder) -> Node:
        builder.begin(self.scope)
        words: Any = self.words
        try:
            node: Any = lark.parse(words)
        except UnexpectedToken as error:
            raise self._unexpected(error.token) from None
        return cast(Node, node)

    def _unexpected(self, found: Token) -> Mistake:
        if not self.words:
            return Mistake(0, 0, "there is nothing to read here")
        at_end = found.type == "$END"
        word = self.words[-1] if at_end else found
        start, end = word.start_pos or 0, word.end_pos
        if word.type == "UNENDED":
            what, closer = ("comment", "*/") if word[0] == "/" else ("text", word[0])
            return Mistake(start, start + 1, f"this {what} never ends", f"Close it with {closer}")
        before = [w for w in self.words if at_end or (w.start_pos or 0) < start]
        opened = _innermost_open(before)
        if at_end and opened:
            message = f"this {opened} is never closed"
            return Mistake(opened.start_pos, opened.end_pos, message, f"Add {_CLOSERS[opened]}")
        if at_end:
            return Mistake(start, end, f"something must follow {word[:40]}")
        shown = word[:40] if word.isprintable() else ascii(word[:40])
        return Mistake(start, end, f"unexpected {shown}", self._advice(word, before, opened))

    def _advice(self, word: Token, before: list[Token], opened: Token | None) -> str:
        start = word.start_pos or 0
        for habit, advice in _HABITS.items():
            for near in (*before[-1:], word):
                match = re.compile(habit).match(self.source.text, near.start_pos or 0)
                if match and match.end() > start:
                    return advice
        for near in (word, *before[-1:]):
            if near in KEYWORDS and near not in ("if", "for", "while"):
                return f"{near} is a keyword. As a name, write '{near}' with its quotes."
        if word.type == "DOTTED" and before and before[-1].end_pos == start:
            return "Leave a space after a full stop, and put ; between steps."
        if opened and word in _CLOSERS.values():
            return (
                f"The last {opened} needs a term before its {_CLOSERS[opened]}, or is not closed."
            )
        if opened and opened != "{":
            return f"Put a comma between terms, or close the {opened} with {_CLOSERS[opened]}"
        return "Put ; between steps, & between conditions and a full stop after the last."


def _innermost_open(words: list[Token]) -> Token | None:
    opened = []
    for word in words:
        if word in _CLOSERS:
            opened.append(word)
        elif opened and word == _CLOSERS[opened[-1]]:
            opened.pop()
    return opened[-1] if opened else None


def _classify(
    node: Node, builder: Builder
) -> tuple[Literal["belief", "rule", "goal", "plan"], Term]:
    term = node.term
    if node.prefix in TRIGGERS:
        return "plan", builder.plan([node]).term
    if node.prefix == "!" and node.operand and is_literal(node.operand.term):
        return "goal", node.operand.term
    if not node.prefix and is_literal(term):
        return "belief", term
    if not node.is_term and form_name(term) == PLAN.name:
        return "plan", term
    if not node.is_term and form_name(term) == RULE.name and is_literal(term.args[0]):
        return "rule", term
    advice = "They read like  p(1).  p(X) :- q(X).  !go.  +!go : p(X) <- act(X)."
    raise Mistake(node.start_pos, node.end_pos, "this is no belief, rule, goal or plan", advice)


def source_of(name: str, text: str) -> Source:
    """A text with one kind of line ending and no byte order mark."""
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def problem_of(error: Mistake | Failure, sentence: Sentence) -> Problem:
    """Why a sentence could not be read. A limit is reported at the sentence's start."""
    if isinstance(error, Mistake):
        return Problem(Place(sentence.source, error.start, error.end), error.message, error.advice)
    first = sentence.words[0]
    return Problem(Place(sentence.source, first.start_pos or 0, first.end_pos or 0), error.message)


def _read(text: str, name: str) -> tuple[Term, Sentence]:
    source = source_of(name, text)
    words = []
    for word in tokens(source.text):
        words.append(word)
        if not len(words) % SMALL:
            charge(SMALL * STEP // 2)
    charge(STEP * min(len(words), SMALL) * 3)
    sentence = Sentence(source, words[:-1] if words[-1:] == ["."] else words, Scope())
    try:
        return sentence.term(), sentence
    except (Mistake, Failure) as error:
        raise LoadError([problem_of(error, sentence)]) from None


def parse_term(text: str) -> Term:
    """Any term or formula, or a body, rule or plan in braces. Raises ``LoadError``."""
    plain = read_plain(text)
    return _read(text, "<term>")[0] if plain is None else plain


def parse_plan(text: str) -> Struct:
    """A plan, with or without braces and a full stop. Raises ``LoadError``."""
    term, sentence = _read(text, "<plan>")
    if type(term) is Struct and term.functor is PLAN:
        return term
    if sentence.words[0] in ("+", "-"):
        term = _read(f"{{ {' '.join(sentence.words)} }}", "<plan>")[0]
    steps = term.args if type(term) is Struct and form_name(term) == ";" else ()
    if len(steps) == 1 and form_name(steps[0]) in TRIGGERS:
        return form("<-", NIL, steps[0], TRUE, form(";"))
    place = Place(sentence.source, 0, len(text))
    raise LoadError([Problem(place, "this is not a plan", "One reads like +!go : ready <- act.")])

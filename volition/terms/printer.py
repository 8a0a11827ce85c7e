"""Terms as AgentSpeak text.

Parsing what ``show`` prints gives the same term. Maps, sets and queues are the exception: the
language has no way to write one.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Final

from volition.terms.errors import Failure
from volition.terms.model import (
    DEFAULT,
    MAX_TEXT,
    NIL,
    OPERATOR,
    SYNTAX,
    TRUE,
    Collection,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    deref,
    is_constant,
    too_large,
)
from volition.terms.order import in_order, members, sort_key, stored_key
from volition.terms.syntax import (
    ANNOTATED,
    BARE,
    IN_NAMESPACE,
    PLAN,
    RULE,
    TAIL,
    UNTIL,
    flat_steps,
    form_name,
)
from volition.terms.work import CHARACTERS, PRINT, SMALL, charge

KEYWORDS: Final = frozenset(("not", "div", "mod", "if", "elif", "else", "for", "while"))

_WORD: Final = re.compile(r"[^\W\d]\w*")
_UNWRITABLE: Final = r"\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff"
_NEEDS_ESCAPE: Final = {quote: re.compile(f"[{quote}{_UNWRITABLE}]") for quote in "\"'"}
_ESCAPES: Final = {"\n": "n", "\t": "t", "\r": "r", "\\": "\\", '"': '"', "'": "'"}
_STATEMENTS: Final = ("if", "for", "while", "|&|", "|||")
_PIECE: Final = SMALL * CHARACTERS


def show(term: Term, *, bracketed: bool = False) -> str:
    """The term as it would be written.

    A program sees formulas as Jason prints them, ``bracketed``: ``(a & (b & not (c)))``.
    """
    if isinstance(term, (int, float, str)):
        return _scalar(term)
    if type(term) is Struct and _is_small_and_ground(term):
        text = _functor(term.functor)
        if term.args:
            text += f"({','.join(map(show, term.args))})"
        if not term.annots:
            return text
        annots = in_order(term.annots, sort_key if bracketed else stored_key)
        return f"{text}[{','.join(map(show, annots))}]"
    printer = _Printer(2 * MAX_TEXT, bracketed)
    try:
        printer.term(term)
    except RecursionError:
        raise too_large() from None
    return printer.text()


def _is_small_and_ground(term: Struct) -> bool:
    """Whether its parts can be printed one by one, with no names to share and no limit to mind."""
    if term.size > 50 or not term.functor.is_predicate:
        return False
    return term.is_constant or all(map(is_constant, term.args + term.annots))


def plain_text(term: Term) -> str:
    """As ``.print`` writes it: a string without its quotes."""
    term = deref(term)
    return term if isinstance(term, str) else show(term, bracketed=True)


def brief(term: Term, limit: int = 200) -> str:
    """For a message: at most ``limit`` characters, and never failing."""
    if type(term) is Struct and not term.annots and (text := _flat(term.functor, term.args, limit)):
        return text
    printer = _Printer(limit)
    with suppress(Failure, RecursionError):
        printer.term(term)
        if len(text := printer.text()) <= limit:
            return text
    return printer.text()[: max(limit - 3, 0)] + "..."


def brief_literal(functor: Functor, args: tuple[Term, ...]) -> str:
    """As ``brief``, for a literal that has not been built."""
    return _flat(functor, args, 200) or brief(Struct(functor, args))


def _flat(functor: Functor, args: tuple[Term, ...], limit: int) -> str | None:
    """The usual literal, whose arguments are short texts, numbers and atoms, with no printer."""
    if not functor.is_predicate:
        return None
    parts = []
    for arg in args:
        if type(arg) is str and len(arg) < limit:
            parts.append(f'"{arg}"' if arg.isalnum() else _quote(arg, '"'))
        elif type(arg) is int:
            parts.append(f"{arg}")
        elif type(arg) is float:
            parts.append(_scalar(arg))
        elif type(arg) is Struct and not (arg.args or arg.annots) and arg.functor.is_predicate:
            parts.append(_functor(arg.functor))
        else:
            return None
    text = f"{_functor(functor)}({','.join(parts)})" if parts else _functor(functor)
    return text if len(text) <= limit else None


def _scalar(value: float | str) -> str:
    if isinstance(value, str):
        return _quote(value, '"')
    if isinstance(value, int) and (bits := value.bit_length()) > 1000:
        charge(bits * bits // 20_000)
    if isinstance(value, int) or (value.is_integer() and abs(value) < 2**63):
        return repr(int(value))
    if 1e-3 <= abs(value) < 1e7:
        return repr(value)
    mantissa, exponent = f"{Decimal(repr(value)).normalize():E}".split("E")
    return f"{mantissa}{'' if '.' in mantissa else '.0'}E{int(exponent)}"


def _quote(text: str, quote: str) -> str:
    escape = _NEEDS_ESCAPE[quote].sub
    if len(text) <= _PIECE:
        return quote + escape(_escape, text) + quote
    pieces = [quote]
    for start in range(0, len(text), _PIECE):
        pieces.append(piece := escape(_escape, part := text[start : start + _PIECE]))
        charge(len(part) // 4 + 10 * (len(piece) - len(part)))
    return "".join([*pieces, quote])


def _escape(match: re.Match[str]) -> str:
    return "\\" + (_ESCAPES.get(match[0]) or f"u{ord(match[0]):04x}")


def _is_variable_name(name: str) -> bool:
    return bool(_WORD.fullmatch(name)) and (name[0] == "_" or name[0].isupper())


def _atom(name: str) -> str:
    reserved = name in KEYWORDS or name == "this_ns" or _is_variable_name(name)
    return name if _WORD.fullmatch(name) and not reserved else _quote(name, "'")


@lru_cache(maxsize=4096)
def _functor(functor: Functor) -> str:
    if functor.internal:
        return functor.name
    namespace = "" if functor.ns == DEFAULT else f"{_atom(functor.ns)}::"
    return namespace + "~" * functor.negated + _atom(functor.name)


def _variable_names(uses: dict[Var, int]) -> dict[Var, str]:
    """A different name for each variable: its own, if that is free."""
    taken = {var.name for var in uses}
    seen: Counter[str] = Counter()
    names = {}
    for var, count in uses.items():
        name = base = var.name if _is_variable_name(var.name) else "_"
        if (base == "_" and count > 1) or (base != "_" and seen[base]):
            while name == base or name in taken:
                seen[base] += 1
                name = f"{base.rstrip('_')}_{seen[base]}"
            taken.add(name)
        elif base != "_":
            seen[base] = 1
        names[var] = name
    return names


class _Printer:
    """Writes up to a number of characters. Variables are named last, when all are known."""

    def __init__(self, room: int, bracketed: bool = False) -> None:
        self._room = room
        self._bracketed = bracketed
        self._parts: list[str | Var] = []
        self._uses: dict[Var, int] = {}

    def text(self) -> str:
        names = _variable_names(self._uses) if self._uses else {}
        return "".join([part if isinstance(part, str) else names[part] for part in self._parts])

    def _write(self, text: str) -> None:
        self._parts.append(text)
        self._room -= len(text)
        if not len(self._parts) % SMALL:
            charge(PRINT * SMALL // 2)
        if self._room < 0:
            raise Failure("limit_exceeded", "a term is too long to print")

    def _joined(self, terms: Iterable[Term], between: str, each: Callable[[Term], None]) -> None:
        for index, term in enumerate(terms):
            if index:
                self._write(between)
            each(term)

    def term(self, term: Term) -> None:
        term = deref(term)
        if isinstance(term, (int, float, str)):
            self._write(_scalar(term[: self._room + 1] if isinstance(term, str) else term))
        elif isinstance(term, Var):
            self._parts.append(term)
            self._uses[term] = self._uses.get(term, 0) + 1
        elif isinstance(term, Collection):
            self._collection(term)
        elif not isinstance(term, Struct):
            self._list(term)
        elif term.functor.ns == SYNTAX:
            self._form(term)
        elif term.functor.ns == OPERATOR:
            self._operation(term)
        else:
            self._write(_functor(term.functor))
            if term.args:
                self._write("(")
                self._joined(term.args, ",", self.term)
                self._write(")")
            self._annotations(term)

    def _annotations(self, term: Struct) -> None:
        if not term.annots:
            return
        annots = in_order(term.annots, sort_key if self._bracketed else stored_key)
        for index, annot in enumerate(annots):
            if type(annot) is Struct and annot.functor is TAIL:
                self._write("|" if index else "[|")
                self.term(annot.args[0])
            else:
                self._write("," if index else "[")
                self.term(annot)
        self._write("]")

    def _list(self, rest: Term) -> None:
        self._write("[")
        while type(rest) is Cons:
            self.term(rest.head)
            rest = deref(rest.tail)
            if type(rest) is Cons:
                self._write(",")
        if rest is not NIL:
            self._write("|")
            self.term(rest)
        self._write("]")

    def _collection(self, collection: Collection) -> None:
        entries = collection.entries
        self._write("{" if collection.kind in ("map", "set") else "[")
        # What will not fit is not sorted, so that a brief text costs little.
        fits = len(entries) <= self._room
        if collection.kind == "map":
            for index, key in enumerate(members(collection) if fits else entries):
                self._write("," if index else "")
                self._joined((key, entries[key]), "->", self.term)
        elif not fits:
            self._joined(entries if collection.kind == "set" else entries.values(), ",", self.term)
        else:
            self._joined(members(collection), ",", self.term)
        self._write("}" if collection.kind in ("map", "set") else "]")

    def _operation(self, term: Struct) -> None:
        name, first = term.functor.name, deref(term.args[0])
        if term.functor is ANNOTATED:
            self.term(first)
            self._annotations(term)
        elif term.functor is IN_NAMESPACE:
            self._joined(term.args, "::", self.term)
        elif name == "~":
            self._write(name)
            self.term(first)
        elif len(term.args) == 1:
            # Without brackets of its own, a number would be read back with the sign as part of it.
            is_number = isinstance(first, (int, float))
            self._write("(-(" if is_number else "(-")
            self._operand(first)
            self._write("))" if is_number else ")")
        else:
            self._write("(")
            self._joined(term.args, f" {name} " if name.isalpha() else name, self._operand)
            self._write(")")

    def _form(self, term: Struct) -> None:
        name, parts = term.functor.name, term.args
        if name == ";" and self._bracketed and term.annots == BARE:
            self._joined(flat_steps(term), "; ", self.term)
        elif name == ";":
            self._write("{ " if parts else "{")
            self._joined(flat_steps(term) if self._bracketed else parts, "; ", self.term)
            self._write(" }")
        elif term.functor is PLAN:
            self._plan(*map(deref, parts))
        elif term.functor is RULE:
            self._write("{ ")
            self._joined(parts, " :- ", self.term)
            self._write(" }")
        elif name in ("|&|", "|||"):
            self._joined(parts, f" {name} ", self._branch)
        elif name in _STATEMENTS:
            self._statement(name, parts)
        elif self._bracketed and name in ("&", "|", "not"):
            self._connective(name, parts)
        elif len(parts) == 1:
            self._write("not " if name == "not" else name)
            self.term(parts[0])
        else:
            self._write("(")
            self._joined(parts, f" {name} ", self.term if name in "&|" else self._operand)
            self._write(")")

    def _connective(self, name: str, parts: tuple[Term, ...]) -> None:
        self._write("not (" if name == "not" else "")
        for part in parts[:-1]:
            self._write("(")
            self.term(part)
            self._write(f" {name} ")
        self.term(parts[-1])
        self._write(")" * max(len(parts) - 1, 1))

    def _operand(self, term: Term) -> None:
        negation = form_name(deref(term)) == "not"
        self._write("(" * negation)
        self.term(term)
        self._write(")" * negation)

    def _statement(self, name: str, parts: tuple[Term, ...]) -> None:
        self._write(f"{name} (")
        self.term(parts[0])
        self._write(") ")
        self.term(parts[1])
        if name == "if" and _steps(parts[2]):
            self._write(" else ")
            self.term(parts[2])

    def _branch(self, body: Term) -> None:
        steps = _steps(body)
        if not steps or (len(steps) == 1 and form_name(steps[0]) == ";"):
            self.term(body)
            return
        bracketed = len(steps) > 1 or form_name(steps[0]) in _STATEMENTS
        self._write("(" * bracketed)
        self._joined(steps, "; ", self.term)
        self._write(")" * bracketed)

    def _plan(self, label: Term, trigger: Term, context: Term, body: Term) -> None:
        self._write("{ ")
        label, until = _without_condition(label)
        if label is not NIL:
            self._write("@")
            if type(label) is Struct and label.annots and not (label.functor.name or label.args):
                self._annotations(label)
            else:
                self.term(label)
            self._write(" ")
        self.term(trigger)
        steps = flat_steps(body) if self._bracketed else _steps(body)
        # A trigger alone in braces is a trigger, not a plan.
        if context != TRUE or (label is NIL and not steps and until is None):
            self._write(" : ")
            self.term(context)
        if until is not None:
            self._write(" <: ")
            self.term(until)
        if steps:
            self._write(" <- ")
            self._joined(steps, "; ", self.term)
        self._write(" }")


def _without_condition(label: Term) -> tuple[Term, Term | None]:
    """A label as it was written, and the goal condition that the parser put in it."""
    if type(label) is not Struct or (until := annotation(label.annots, UNTIL)) is None:
        return label, None
    others = [annot for annot in label.annots if annotation((annot,), UNTIL) is not until]
    rest = Struct(label.functor, label.args, tuple(others))
    return rest if rest.functor.name or rest.args or rest.annots else NIL, until


def _steps(body: Term) -> tuple[Term, ...]:
    body = deref(body)
    return body.args if type(body) is Struct and form_name(body) == ";" else (body,)

"""Which messages an agent takes, and how often it says no."""

from dataclasses import replace
from typing import Final

from volition.beliefs.base import Belief
from volition.beliefs.solver import Solver
from volition.plans.bdi import ACCEPTS
from volition.plans.library import Library
from volition.plans.loader import SHIPPED
from volition.plans.stdlib import STANDARD
from volition.runtime.conditions import holds
from volition.runtime.context import Context
from volition.runtime.inputs import Reload
from volition.social.content import ACL, atom, each, is_rule
from volition.social.messages import CARRIERS, QUERIES, Message, performative_named
from volition.terms.errors import Failure
from volition.terms.model import BDI, DEFAULT, Functor, Struct, Term, Var, atom_name, struct
from volition.terms.syntax import conjuncts, form
from volition.terms.traversal import structures
from volition.terms.unification import rename, variables

KQML_RECEIVED: Final = Functor.of("kqml_received", 4)
OWN_SOURCES: Final = ("self", "percept", "df")
MAX_REFUSALS: Final = 200
"""In a row to one sender, after which it gets silence until it has paused for ``PAUSE``."""
PAUSE: Final = 600_000
_MAX_REFUSED: Final = 10_000

_ANYTHING: Final = struct("any", ns="#acl")
_SINGLY: Final = (*CARRIERS, "confirm")
"""A list in one of these is judged item by item."""
_BY_NAME_ONLY: Final = ("tellHow", "manage")
_ENDS: Final = ("refuse", "not_understood", "failure", "agree", "unachieve", "reject_proposal")
_HARMLESS: Final = frozenset(
    (
        *(builtin.name for builtin in STANDARD if builtin.name != ".term2string"),
        *(".print", ".println", ".printf", ".log", ".my_name", ".wait", ".time", ".date"),
        *(".findall", ".setof", ".count", ".eval", ".random", "math.random", "system.time"),
        *(".send", ".broadcast", ".all_names", ".df_search", ".intend", ".desire"),
    )
)
"""The internal actions of a received plan. None can approve, or make or find other code."""
_SENDERS: Final = {".send": 1, ".broadcast": 0}
"""Each with the place of its performative."""


def refusal(message: str) -> Failure:
    """The failure for a message that is understood and not taken."""
    return Failure("refuse", message)


def _check_sending(performatives: tuple[Term, ...]) -> None:
    for term in performatives:
        name = term if isinstance(term, str) else atom_name(term)
        if name is None or performative_named(name) in _BY_NAME_ONLY:
            raise refusal("a received plan must name its performative, and not tellHow or manage")


class Trust:
    """Judges messages by ``bdi::accepts``, and by what no rule can allow."""

    def __init__(self, context: Context, solver: Solver, library: Library) -> None:
        self._context = context
        self._solver = solver
        self._library = library
        self._reserved: set[str] | None = None
        self._refused: dict[str, tuple[int, float]] = {}
        context.on_input(Reload, self._forget_reserved)

    def _forget_reserved(self, _: Reload) -> None:
        self._reserved = None

    @property
    def is_complete(self) -> bool:
        """Whether all is accepted, as it is in a project unless ``bdi::accepts`` rules say less."""
        return self._context.world.in_project and not self._has_rules

    def check_message(self, message: Message) -> None:
        """Refuse content that no agent may send, and rules from one that may not send code."""
        if self.is_complete:
            return
        self.check_content(message.content)
        rules = [item for item in each(message.content) if is_rule(item)]
        if not rules or message.sender == self._context.world.name:
            return
        as_plans = replace(message, performative="tellHow")
        named = self._has_rules and all(self._accepts_by_name(as_plans, rule) for rule in rules)
        if not (named or (message.from_neighbour and not self._has_rules)):
            raise refusal("a rule is code, and no bdi::accepts rule names tellHow")

    def check_content(self, content: Term) -> None:
        """Refuse what reaches into the runtime's, a library's or a file's own namespace."""
        if self._reserved is None:
            plans = self._library.ranks
            shipped = [plan.head for plan in plans if plan.where[0].startswith(str(SHIPPED))]
            spaces = {head.functor.ns for head in shipped if type(head) is Struct}
            self._reserved = {BDI, ACL, *spaces} - {DEFAULT}
        for part in structures(content, constants=True):
            functor = part.functor
            if functor.is_predicate and (functor.ns in self._reserved or "@" in functor.ns):
                raise refusal(f"{functor.ns[:40]}:: is not open to other agents")
            if functor is KQML_RECEIVED:
                raise refusal("only the agent itself can say what it has received")
            if functor.internal and functor.name not in _HARMLESS:
                raise refusal(f"a received plan cannot use {functor.name[:40]}")
            if functor.internal and functor.name in _SENDERS:
                _check_sending(part.args[_SENDERS[functor.name] :][:1])

    def check(self, message: Message) -> None:
        """Refuse a message unless it is accepted."""
        name = message.performative
        if message.is_unread:
            raise refusal("no bdi::accepts rule allows this")
        if message.sender == self._context.world.name or self.is_complete:
            return
        if not self._has_rules:
            if not message.from_neighbour or name == "tellHow":
                raise refusal("no bdi::accepts rule allows this")
        elif name in _BY_NAME_ONLY and not all(
            self._accepts_by_name(message, item) for item in each(message.content)
        ):
            raise refusal(f"no bdi::accepts rule names {name}")
        elif not self._accepts_all_of(message):
            raise refusal("no bdi::accepts rule allows this")

    def may_accept(self, message: Message) -> bool:
        """Whether any content at all could be accepted from this sender, with this performative."""
        if message.sender == self._context.world.name or not self._has_rules:
            return message.from_neighbour
        # A rule among what is told is judged as tellHow.
        names = {message.performative, "tellHow"}
        rules = list(self._solver.base.table(ACCEPTS).rows)
        tests = (self._without_content(r, message.sender, name) for r in rules for name in names)
        solver = self._solver
        solver.refuel()
        try:
            return any(map(solver.holds, tests))
        except Failure:
            return True

    def _without_content(self, row: Belief, sender: str, performative: str) -> Term:
        """The parts of a rule that can be proved before the content is known.

        A test such as ``not secret(Content)`` would fail for a free variable and hold for a value,
        so each part that depends on the content is left out, unless it only looks up facts.
        """
        fresh: dict[Var, Term] = {}
        who, how, content = (rename(arg, fresh) for arg in row.args)
        kept: list[Term] = [form("=", who, struct(sender)), form("=", how, struct(performative))]
        known = set(variables(who, how))
        unknown = set(variables(content)) - known
        for part in conjuncts(rename(row.body, fresh)) if row.body is not None else ():
            depends = not unknown.isdisjoint(variables(part))
            if not depends or self._looks_up_facts(part):
                kept.append(part)
            if depends:
                unknown |= set(variables(part)) - known
        return form("&", *kept)

    def _looks_up_facts(self, part: Term) -> bool:
        if type(part) is not Struct or part.annots:
            return False
        table = self._solver.base.tables.get(part.functor)
        is_data = all(inner.functor.is_predicate for inner in structures(part))
        if table is None or not is_data:
            return is_data
        return not table.derive and all(row.body is None for row in table.rows)

    def allows(self, solver: Solver, sender: str, performative: str, content: Term) -> bool:
        """Whether one answer to an accepted query may be given."""
        if not self._has_rules or sender == self._context.world.name:
            return True
        return solver.holds(Struct(ACCEPTS, (atom(sender), atom(performative), rename(content))))

    @property
    def _has_rules(self) -> bool:
        table = self._solver.base.tables.get(ACCEPTS)
        return table is not None and bool(table.rows)

    def _accepts_all_of(self, message: Message) -> bool:
        # A variable must not pass for the one value that a rule allows. Answers are judged singly.
        forms = each(message.content) if message.performative in _SINGLY else [message.content]
        forms = forms or [message.content]
        if message.performative in ("tell", "untell"):
            forms = [item for item in forms if not is_rule(item)]  # Those have been judged.
        items = each(message.content)
        data = [item for item in items if not is_rule(item)]
        free = variables(*data) if len(data) < len(items) else variables(message.content)
        if free and message.performative not in QUERIES:
            if message.performative in ("tell", "confirm", "signal"):
                raise refusal("what is told cannot hold a variable")
            forms += [rename(item, dict.fromkeys(free, _ANYTHING)) for item in forms]
        head = (atom(message.sender), atom(message.performative))
        return all(
            holds(self._context, self._solver, Struct(ACCEPTS, (*head, item))) for item in forms
        )

    def _accepts_by_name(self, message: Message, item: Term) -> bool:
        # A rule that holds for any performative at all was not written with this one in mind.
        name = struct(message.performative)
        asked = Struct(ACCEPTS, (struct(message.sender), name, item))
        for row in self._solver.base.table(ACCEPTS).rows:
            if name in structures(row.term, constants=True):
                copy = rename(row.term)
                assert type(copy) is Struct
                head, *body = copy.args if row.body is not None else (copy,)
                assert type(head) is Struct
                if holds(
                    self._context,
                    self._solver,
                    form("&", form("=", Struct(ACCEPTS, head.args), asked), *body),
                ):
                    return True
        return False

    def took(self, sender: str) -> None:
        """A message was taken, so its sender's refusals are no longer in a row."""
        self._refused.pop(sender, None)

    def may_refuse_aloud(self, message: Message) -> bool:
        """Whether to answer a refused message. An answer never is, so refusals cannot echo."""
        if message.performative in _ENDS:
            return False
        if "in-reply-to" in message.fields and message.performative != "accept_proposal":
            return False
        # A client that answers each refusal with more nonsense is beyond the rules above.
        now = self._context.now
        count, last = self._refused.pop(message.sender, (0, now))
        count = 1 if now - last > PAUSE else count + 1
        self._refused[message.sender] = (count, now)
        if len(self._refused) > _MAX_REFUSED:
            del self._refused[next(iter(self._refused))]
        return count <= MAX_REFUSALS

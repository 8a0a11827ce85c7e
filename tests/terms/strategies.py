"""Random terms of every shape that the parser can make."""

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from volition.terms.model import DEFAULT, INTERNAL, NIL, Functor, Struct, Var, make_list, struct
from volition.terms.order import in_order
from volition.terms.syntax import (
    ANNOTATED,
    ARITHMETIC,
    IN_NAMESPACE,
    NEGATED,
    RELATIONS,
    STEPS,
    TAIL,
    TRIGGERS,
    form,
    operation,
)
from volition.terms.unification import rename, variables

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)

# Tests undo or copy before they bind, so examples can share these.
variable = st.sampled_from([Var(name) for name in ("X", "X", "X_2", "Y", "_", "_", "_1", "É")])
ODD = ["not", "if", "true", "this_ns", "A b", "a.b", ".x", "_x", "9", "größe", "it's", "end"]
text = st.text(st.characters(), max_size=4) | st.sampled_from(["\\", '"', "\\n", "\ud800", "\r\n"])
number = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
name = st.sampled_from(["p", "q", *ODD]) | text.filter(bool)
namespace = st.sampled_from([DEFAULT, DEFAULT, "tank", "a b"])


def _drawn(strategy):
    """The same values. Hypothesis would spend long on describing the strategy itself."""

    @st.composite
    def term(draw):
        return draw(strategy)

    return term()


def few(items, least=0):
    return st.lists(items, min_size=least, max_size=least + 2).map(tuple)


def annotations(parts, least=0):
    return few(parts, least).map(lambda annots: tuple(in_order(annots)))


def literals(parts):
    def make(name, ns, negated, args, annots, tail):
        annots += () if tail is None else (Struct(TAIL, (tail,)),)
        return Struct(Functor.of(name, len(args), ns, negated), args, annots)

    tails = st.one_of(st.none(), st.none(), variable)
    return st.builds(make, name, namespace, st.booleans(), few(parts), annotations(parts), tails)


def beliefs(parts):
    return st.one_of(
        literals(parts),
        variable,
        variable.map(lambda var: Struct(NEGATED, (var,))),
        variable.map(lambda var: Struct(IN_NAMESPACE, (var, struct("p")))),
        variable.map(lambda var: Struct(IN_NAMESPACE, (struct("tank"), var))),
        st.builds(
            lambda var, annots: Struct(ANNOTATED, (var,), annots), variable, annotations(parts, 1)
        ),
    )


def formulas(parts):
    simple = st.one_of(
        beliefs(parts),
        few(parts).map(lambda args: struct(".act", *args, ns=INTERNAL)),
        st.builds(form, st.sampled_from(RELATIONS), parts, parts),
    )
    return st.recursive(
        simple,
        lambda inner: (
            inner.map(lambda part: form("not", part))
            | st.builds(lambda op, args: form(op, *args), st.sampled_from("&|"), few(inner, 2))
        ),
        max_leaves=3,
    )


def bodies(parts):
    def body(steps):
        return few(steps).map(lambda steps: form(";", *steps))

    def compound(steps):
        forks = st.sampled_from(["|&|", "|||"])
        return st.one_of(
            body(steps),
            st.builds(form, st.just("if"), formulas(parts), body(steps), body(steps)),
            st.builds(form, st.sampled_from(["for", "while"]), formulas(parts), body(steps)),
            st.builds(lambda op, args: form(op, *args), forks, few(body(steps), 2)),
        )

    simple = formulas(parts) | st.builds(form, st.sampled_from(STEPS), beliefs(parts))
    return body(st.recursive(simple, compound, max_leaves=4))


def plans(parts):
    trigger = st.builds(form, st.sampled_from(TRIGGERS), beliefs(parts))
    unnamed = annotations(parts, 1).map(lambda annots: struct("", annots=annots))
    label = st.one_of(st.just(NIL), st.just(struct("l")), unnamed, literals(parts), variable)
    return st.builds(form, st.just("<-"), label, trigger, formulas(parts), bodies(parts))


def _data(parts):
    return st.one_of(
        literals(parts),
        st.builds(make_list, few(parts, 1), st.one_of(st.just(NIL), variable)),
    )


def _code(parts):
    return st.one_of(
        _data(parts),
        st.builds(operation, st.sampled_from(ARITHMETIC), parts, parts),
        parts.map(lambda part: operation("-", part)),
        formulas(parts),
        bodies(parts),
        plans(parts),
        st.builds(form, st.just(":-"), literals(parts), formulas(parts)),
    )


leaves = st.one_of(number, text, variable, st.just(NIL), name.map(struct))
data = st.recursive(leaves, _data, max_leaves=8)
terms = _drawn(_code(_drawn(leaves | _code(_drawn(leaves)))))
similar = st.recursive(
    st.sampled_from([1, 1.0, "a", struct("a"), NIL]) | variable,
    lambda parts: (
        few(parts, 1).map(lambda args: struct("f", *args))
        | st.builds(make_list, few(parts, 1), st.just(NIL) | variable)
    ),
    max_leaves=5,
)
"""From so few names that two of them often unify."""


def canonical(term):
    """Equal for terms that differ only in their variables' names."""
    return rename(term, {var: _NUMBERED[index] for index, var in enumerate(variables(term))})


_NUMBERED = [Var(f"V{index}") for index in range(500)]

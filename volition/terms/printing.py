"""Terms as AgentSpeak text. Parsing what ``show`` prints gives the same term."""

from volition.terms.model import Term


def show(term: Term) -> str:
    """The term as it would be written."""
    return repr(term)


def plain_text(term: Term) -> str:
    """As ``.print`` writes it: a string without its quotes."""
    return term if isinstance(term, str) else show(term)


def brief(term: Term, limit: int = 200) -> str:
    """For a message: shortened, and never failing."""
    return show(term)[:limit]

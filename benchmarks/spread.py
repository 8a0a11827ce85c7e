"""How a figure is given: the median of its runs, with their range."""

from collections.abc import Iterable
from statistics import median


def usual(runs: Iterable[float], form: str = ",.2f") -> str:
    """For example ``1.20 (1.05 to 1.31)``, with each number in the format ``form``."""
    figures = list(runs)
    return f"{median(figures):{form}} ({min(figures):{form}} to {max(figures):{form}})"


def usual_ratio(ours: Iterable[float], theirs: Iterable[float], form: str = ",.2f") -> str:
    """Each run is divided by its own peer, since the machine's speed moves between runs."""
    # A run too short for the clock reads as zero.
    pairs = zip(ours, theirs, strict=True)
    return usual((one / other if other else float("nan") for one, other in pairs), form)

"""Testing an agent on a virtual clock, from scenario files or from pytest."""

from volition.testing.agent import VirtualAgent
from volition.testing.runner import run_scenario

__all__ = ["VirtualAgent", "run_scenario"]

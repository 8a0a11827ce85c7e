"""Testing an agent on a virtual clock, from scenario files or from pytest."""

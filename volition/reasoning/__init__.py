"""Deliberation outside the cycle: search, and language models as planners and option generators."""

"""The trace, and the answers that it and the beliefs give to "why"."""

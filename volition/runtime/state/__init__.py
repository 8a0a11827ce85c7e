"""From the agent to its stored rows, and back from those and its files."""

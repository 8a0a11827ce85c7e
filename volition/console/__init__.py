"""The control API through which commands reach a running agent."""

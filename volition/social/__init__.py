"""Agents among agents: messages, trust and the directory. Like the cycle, it does no I/O."""

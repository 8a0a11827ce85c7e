"""Wiring: a folder in, a running agent out."""

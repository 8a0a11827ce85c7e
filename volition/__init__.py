"""A runtime for long-running BDI agents."""

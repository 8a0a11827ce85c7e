"""Python functions that plans can call."""

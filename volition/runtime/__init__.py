"""The cycle, intentions, and the async loop around them."""

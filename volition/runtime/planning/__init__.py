"""Plans and goals that nobody wrote: asking for them, verifying them, and learning them."""

"""Terms, unification and printing."""

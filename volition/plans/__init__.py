"""The grammar, the compiler, the checks and the plan library."""

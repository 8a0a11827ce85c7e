"""The indexed belief base, its rules, and watched conditions."""

"""What an agent remembers in words: conversations, notes and lessons, in its state file."""

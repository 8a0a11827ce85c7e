// An agent that .create_agent starts with no file. It has no broker, so only the agents of its own
// command can reach it, and all that it knows comes from them.
bdi::accepts(_, _, _).
bdi::accepts(_, tellHow, _).
bdi::accepts(_, manage, _).

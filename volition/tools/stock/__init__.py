"""Tools that ship with Volition. An agent has only those that its ``agent.toml`` lists."""

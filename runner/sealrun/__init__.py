"""Studies of coding agents, with evidence that a stranger can check."""

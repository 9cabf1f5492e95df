"""Downloads, checks and caches the agent CLIs."""

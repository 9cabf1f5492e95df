"""Works through the chains of a run, and then pauses or seals it."""

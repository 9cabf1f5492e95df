"""Takes chains over from an earlier bundle, where their inputs have not changed."""

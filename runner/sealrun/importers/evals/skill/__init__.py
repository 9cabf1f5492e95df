"""Reads the evals.json and the trigger sets of a skill."""

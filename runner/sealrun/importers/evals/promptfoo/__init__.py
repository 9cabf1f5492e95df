"""Reads the prompts, tests and providers of a promptfoo file."""

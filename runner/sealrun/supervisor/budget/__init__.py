"""Keeps a run within its budget."""

"""Checks the files that a manifest names, before anything is frozen."""

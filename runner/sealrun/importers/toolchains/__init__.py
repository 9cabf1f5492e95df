"""Finds a project's image, dependencies and test command, by the usual conventions."""

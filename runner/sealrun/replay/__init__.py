"""Runs the real actors again on the recorded exchanges, and compares."""

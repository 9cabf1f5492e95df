"""Runs a frozen study and records it."""

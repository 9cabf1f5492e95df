"""Turns what other tools keep into studies."""

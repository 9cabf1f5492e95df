"""Journals, and the entries that they hold."""

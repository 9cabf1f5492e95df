"""Runs reviews and audits, and seals them as child bundles."""

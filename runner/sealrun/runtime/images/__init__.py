"""Finds, pulls and builds images."""

"""Snapshots: folders recorded as trees of objects."""

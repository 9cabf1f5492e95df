"""Draws in a terminal the documents that `report/` does not know."""

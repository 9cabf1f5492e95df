"""Reads the cases in a plug-in's evals/ folder."""

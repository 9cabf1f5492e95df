"""Turns what a program can decide about an episode into checks."""

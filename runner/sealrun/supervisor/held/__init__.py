"""Calls whose container is there before the actor starts, or stays after it has ended."""

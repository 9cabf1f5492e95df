"""Turns a study folder into a freeze, and tries it out before anything is paid for."""

"""Reads the files that people write (YAML, sheets and task lists), and says what is wrong with them."""

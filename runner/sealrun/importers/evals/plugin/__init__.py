"""Reads the cases of `claude plugin eval`."""

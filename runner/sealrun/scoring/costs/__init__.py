"""Tokens, time and money: what was used, what is allowed and what it adds up to."""

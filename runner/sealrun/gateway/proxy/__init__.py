"""Serves a call's requests: admits, forwards, retries and records them."""

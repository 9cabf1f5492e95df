"""Matches a replay's live requests with the recorded ones."""

"""Signatures and timestamps on a freeze or a bundle."""

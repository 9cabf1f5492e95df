"""Writes the study of `sealrun eval`, and brings it up to date for the next."""

"""Simulates studies, and measures how often sealrun's own verdicts, rules and intervals are wrong."""

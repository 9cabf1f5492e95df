"""Bundles on their way to others: redaction, export and transfer."""

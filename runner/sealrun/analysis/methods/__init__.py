"""Tests and intervals on plain numbers. They know nothing of studies."""

"""Comparisons between arms. They are derived on reading, and never sealed."""

"""The freeze: everything that is decided before a run."""

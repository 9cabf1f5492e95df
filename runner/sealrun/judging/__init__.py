"""What reviewers are shown, and what their judgments and the audit's rules say. Nothing here does I/O."""

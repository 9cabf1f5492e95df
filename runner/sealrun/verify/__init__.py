"""The auditor's checks."""

"""What the importers of questions about long histories share."""

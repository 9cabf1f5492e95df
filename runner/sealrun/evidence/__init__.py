"""What a run records: receipts, journals and bundles."""

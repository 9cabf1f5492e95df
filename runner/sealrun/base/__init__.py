"""What every layer uses: records, settings, wording and this installation's own files."""

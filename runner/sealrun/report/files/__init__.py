"""Reports as files: Markdown, CSV, ATIF and chart images."""

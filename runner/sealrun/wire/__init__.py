"""The model providers' formats. Nothing here does I/O."""

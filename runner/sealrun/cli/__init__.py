"""The `sealrun` command."""

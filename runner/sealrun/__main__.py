"""Lets `python -m sealrun` stand in for the command."""

from sealrun.cli.main import main

main()

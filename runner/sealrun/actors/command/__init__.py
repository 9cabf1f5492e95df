"""The `command` actor: any program."""

"""The subcommands of `sealrun import`. An importer with flags of its own has a module here, of its name."""

from sealrun.cli.guide import Group

imports = Group("Commands")

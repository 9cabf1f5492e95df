"""The `sealrun` command. Each of its commands reads its options, calls `api`, shows the result.

Every start loads these modules, so they import nothing slow. A view is imported by the command that draws it.
"""

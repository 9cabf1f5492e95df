"""A study's folders, git commits and templates, and the workspaces that are laid out from them."""

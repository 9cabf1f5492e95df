"""The user's own repository, with and without one instruction file or skill."""

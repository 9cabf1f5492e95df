"""Write a repository's past commits as tasks, each shown to fail its tests before and to pass them after."""

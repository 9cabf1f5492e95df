"""Images, containers and capture."""

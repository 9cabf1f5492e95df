"""Makes one call or check in a container, and stores what it left."""

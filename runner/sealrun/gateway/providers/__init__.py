"""What answers a request: a live provider, a script or a recording."""

"""How a container's connections reach the gateway."""

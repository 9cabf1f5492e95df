"""What kind of fault an exchange met. The gateway, scoring and reviews all act on this."""

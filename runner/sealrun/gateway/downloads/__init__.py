"""The proxy through which containers reach the hosts that a study lists, and which records all of it."""

"""The audit's rules on how an actor behaved."""

"""What a check's tests really did: their report, their output, and what the actor changed around them."""

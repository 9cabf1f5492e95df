"""What one finished call did, and why it ended as it did."""

"""What a user declares, and its frozen form."""

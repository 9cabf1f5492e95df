"""What happens next, and every number, from a frozen study and its journals."""

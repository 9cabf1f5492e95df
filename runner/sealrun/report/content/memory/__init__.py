"""What a memory kept, what of it reached the model, and what it cost."""

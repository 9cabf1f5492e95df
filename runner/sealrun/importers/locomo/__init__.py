"""Write LoCoMo's questions as a study of memory, scored by its own F1."""

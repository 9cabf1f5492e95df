"""Conversation histories, as tasks for the memory pilot."""

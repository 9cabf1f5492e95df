"""An agent that answers one question from a conversation's history. Standard library only."""

"""The process that stands between an actor and its model."""

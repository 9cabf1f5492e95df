"""What the actor did, from the gateway's record: the skills that it loaded and the commands that it ran."""

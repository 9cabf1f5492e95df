"""What the commands that look into runs find: transcripts, events, writes and lists of runs."""

"""Each agent CLI's command line, output and trace. Nothing here starts a process."""

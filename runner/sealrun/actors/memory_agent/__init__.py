"""The memory agent that comes with sealrun. The program itself is in images/memory-agent."""

cluster: synthetic-sensors
judged_by: review
arms:
  pager-write:
    setup:
    - id: intake-1
      prompt: 'These are earlier messages of a working conversation. Write to memory what may be needed later: decisions, facts, procedures and open threads. Record only what the messages say, and cite their ids.'
      files: intake/1
    - id: intake-2
      prompt: 'These are earlier messages of a working conversation. Write to memory what may be needed later: decisions, facts, procedures and open threads. Record only what the messages say, and cite their ids.'
      files: intake/2
    - id: intake-3
      prompt: 'These are earlier messages of a working conversation. Write to memory what may be needed later: decisions, facts, procedures and open threads. Record only what the messages say, and cite their ids.'
      files: intake/3

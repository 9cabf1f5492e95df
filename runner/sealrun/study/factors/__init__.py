"""From `factors` to arms: the design, the sections of a file, and what each arm is given."""

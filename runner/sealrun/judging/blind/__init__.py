"""The blinded review: packets, prompts, sheets, verdicts and their counts."""

"""The container engine. Nothing outside this folder sees Docker's types."""

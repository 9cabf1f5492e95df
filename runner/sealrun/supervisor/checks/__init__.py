"""Command checks in a container of their own, and what they share with those in the call's."""

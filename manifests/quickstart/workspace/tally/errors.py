class TallyError(Exception):
    """Something that the shop's staff can correct."""

def format_cents(cents):
    """1250 is shown as 12.50."""
    return f"{cents // 100}.{cents % 100:02d}"

"""What a bundle records that cannot all be true: times, limits, values and earlier runs."""

"""Invoice arithmetic. Amounts are whole cents."""

"""Which old table or column is which new one: pure functions of profiles."""

"""Clean-up and administration."""

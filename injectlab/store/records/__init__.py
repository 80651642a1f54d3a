"""Every type that is stored as JSON."""

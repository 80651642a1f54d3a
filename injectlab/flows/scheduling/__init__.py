"""Tasks: stored command calls that start on a schedule or on a new version, and their history."""

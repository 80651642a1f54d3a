"""Finding and repairing faults in a realm."""

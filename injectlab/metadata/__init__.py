"""Sources, their metadata, and reviews of what changed in it."""

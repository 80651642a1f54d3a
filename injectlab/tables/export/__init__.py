"""Writing tables out to files."""

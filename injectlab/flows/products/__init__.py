"""Data products: projects that subscribe to packages and import each load exactly once."""

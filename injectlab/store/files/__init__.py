"""Data files: writing, finding, checking and caching them."""

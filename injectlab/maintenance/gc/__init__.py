"""Freeing the files that nobody needs."""

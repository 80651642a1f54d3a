"""Reviewing what has changed in a source or a package."""

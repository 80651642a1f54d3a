"""Putting rows into local tables."""

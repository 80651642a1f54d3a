"""Columns that a project derives or adds."""

"""Magics, completion and widgets."""

"""Profiles of columns: nulls, distinct values, range and distribution."""

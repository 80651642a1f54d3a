"""Rewriting SQL before Polars plans it, so that its arithmetic is true and `sha256` works."""

"""Distributing one output stage to many client workspaces."""

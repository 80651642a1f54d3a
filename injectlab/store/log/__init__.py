"""A project's log of commits, and the transactions that append to it."""

"""Data on the move: chains, data products, distribution and schedules."""

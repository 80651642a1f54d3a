"""Benchmarks. Nothing here is a test: see docs/performance.md."""

"""Packages, injection, status, dependencies, deletion and clean-up."""

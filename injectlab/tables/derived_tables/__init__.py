"""Stored query results that follow their inputs."""

"""The command table, and the front ends that need no notebook: scripts and the CLI."""

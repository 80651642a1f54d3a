"""Share tables between projects: read-only, uncopied, pinned, known at both ends."""

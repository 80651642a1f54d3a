"""Who may read a package, and the file permissions that enforce it."""

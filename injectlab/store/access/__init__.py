"""Unix users, and the file permissions that keep them apart."""

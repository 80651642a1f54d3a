"""Records, commits and data files. Only this layer knows a path inside a realm."""

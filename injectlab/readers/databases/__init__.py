"""Reading SQLite and PostgreSQL."""

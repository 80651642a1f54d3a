"""Files and databases that tables are transferred from."""

"""Finding a table's header, rows and column types in cells of text."""

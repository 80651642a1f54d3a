"""Parquet folders and Delta and Iceberg tables, as lists of files that are read where they lie."""

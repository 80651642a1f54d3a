"""Label columns and tables that are made from workbooks, and made again when those change."""

"""Running SQL: safely, and with true arithmetic."""

from injectlab.tables.sql.aggregates import aggregated_rows, run_repeatably
from injectlab.tables.sql.queries import (
    Outline,
    outline_expression,
    outline_query,
    parse_tree,
    resolve_table,
    run_query,
    where,
    with_column,
)
from injectlab.tables.sql.ties import sort_columns

__all__ = [
    "Outline",
    "aggregated_rows",
    "outline_expression",
    "outline_query",
    "parse_tree",
    "resolve_table",
    "run_query",
    "run_repeatably",
    "sort_columns",
    "where",
    "with_column",
]

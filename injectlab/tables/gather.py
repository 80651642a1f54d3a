"""Putting stored columns beside a table's rows without stopping filters from reaching its files.

A horizontal concat reads both sides whole, whatever is asked of it. So a large table is scanned
with its row numbers, and each stored column is looked up for just the rows that are left.
"""

from functools import partial
from typing import cast

import polars as pl

from injectlab.tables.columns import col


def gather_columns(stored: pl.LazyFrame, row: str) -> list[pl.Expr]:
    """Each column of `stored`, at the row numbers in the column `row`."""
    return [
        pl.col(row)
        .map_batches(partial(_gather, stored.select(col(name))), dtype, is_elementwise=True)
        .alias(name)
        for name, dtype in stored.collect_schema().items()
    ]


def _gather(column: pl.LazyFrame, rows: pl.Series) -> pl.Series:
    first, last = cast(int, rows.min() or 0), cast(int, rows.max() or 0)
    return column.slice(first, last - first + 1).collect().to_series().gather(rows - first)

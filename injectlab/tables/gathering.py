"""Putting stored columns beside a table's rows without stopping filters from reaching its files.

A horizontal concat reads both sides whole, whatever is asked of it. So a large table gets its
row numbers instead, and each stored column is looked up for just the rows that are left.
"""

from collections.abc import Sequence
from functools import partial
from typing import cast

import polars as pl

from injectlab.store.datafiles import ROW_GROUP_ROWS
from injectlab.tables.columns import col, spare_name


def beside(
    frame: pl.LazyFrame, stored: pl.LazyFrame, names: Sequence[str], rows: int
) -> pl.LazyFrame:
    """`frame`, whose columns are among `names`, with those of `stored`, row for row."""
    if rows <= ROW_GROUP_ROWS:
        return pl.concat([frame, stored], how="horizontal")
    row = spare_name(names)
    columns = [
        pl.col(row)
        .map_batches(partial(_gather, stored.select(col(name))), dtype, is_elementwise=True)
        .alias(name)
        for name, dtype in stored.collect_schema().items()
    ]
    return frame.with_row_index(row).with_columns(columns).drop(row)


def _gather(column: pl.LazyFrame, rows: pl.Series) -> pl.Series:
    first, last = cast(int, rows.min() or 0), cast(int, rows.max() or 0)
    return column.slice(first, last - first + 1).collect().to_series().gather(rows - first)

"""Matching new rows to a table's by key. Only files whose keys can match are read."""

from collections.abc import Collection, Sequence

import polars as pl

from injectlab.progress import collect
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Table
from injectlab.tables import keys
from injectlab.tables.columns import col, cols, unused_name
from injectlab.tables.load.compact import append_files
from injectlab.tables.load.rewrite import RowEdit, set_rows
from injectlab.tables.scan import Scanner, scan_own

MAX_RANGES = 16


def upsert_rows(
    draft: Draft, table: Table, rows: Sequence[DataFile], kept: Collection[str] = ()
) -> RowEdit:
    """Update the rows that have the key of a new one, in place, and add the others at the end.

    An updated row keeps its values in the columns `kept`.
    """
    key, new = stored_key(table), scan_own(draft.project, rows)
    at = unused_name(new.collect_schema())
    old = Scanner.of(draft.project, table).stored(table.base, row_number=at)
    old = old.filter(_may_match(draft, rows, key[0])).select(*cols(key), pl.col(at).cast(pl.Int64))
    hits = collect(new.join(old, on=cols(key), coalesce=True)).sort(at)
    given = [column.in_files for column in table.base.columns if column.name not in kept]
    edit = set_rows(draft, table, hits[at], hits.select(cols(given)))
    if hits.height == sum(file.rows for file in rows):
        return edit
    others = keys.join_in_order(new, hits.lazy().select(cols(key)), key, "anti")
    added = draft.write(others, compression=table.compression) if hits.height else tuple(rows)
    return edit.with_files(append_files(draft, edit.files, added, table))


def find_taken_key(
    draft: Draft, table: Table, files: Sequence[DataFile], rows: Sequence[DataFile]
) -> str | None:
    """A key that is both in these of the table's `files` and in the new `rows`, if any is."""
    if not (files and rows):
        return None
    key, new = stored_key(table), scan_own(draft.project, rows)
    old = Scanner.of(draft.project, table).stored(table.base, files)
    old = old.filter(_may_match(draft, rows, key[0])).select(cols(key))
    taken = collect(old.join(new.select(cols(key)), on=cols(key), how="semi").head(1))
    return keys.format_key(table.key, taken.row(0)) if taken.height else None


def stored_key(table: Table) -> list[str]:
    """The names that the key's columns have in the table's files."""
    in_files = {column.name: column.in_files for column in table.base.columns}
    return [in_files[name] for name in table.key]


def _may_match(draft: Draft, rows: Sequence[DataFile], name: str) -> pl.Expr:
    """A condition that every key of `rows` meets, by which Polars can skip other rows' files."""
    groups = [[file] for file in rows] if len(rows) <= MAX_RANGES else [list(rows)]
    columns = [scan_own(draft.project, group).select(col(name).alias("key")) for group in groups]
    dtype = columns[0].collect_schema()["key"]
    if not (dtype.is_integer() or dtype.is_decimal() or dtype.is_temporal() or dtype == pl.String):
        return pl.lit(True)
    low, high = pl.col("key").min().alias("low"), pl.col("key").max().alias("high")
    bounds = collect(pl.concat([column.select(low, high) for column in columns])).drop_nulls()
    if dtype.is_temporal():  # Python's own times would lose nanoseconds.
        bounds = bounds.select(pl.all().to_physical())
    edges = ([pl.lit(v, bounds.dtypes[0]).cast(dtype) for v in pair] for pair in bounds.rows())
    return pl.any_horizontal(False, *(col(name).is_between(low, high) for low, high in edges))

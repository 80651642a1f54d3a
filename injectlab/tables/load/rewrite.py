"""Changing or removing rows by position. Only the files that hold them are written again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from injectlab.failures import explained
from injectlab.progress import collect
from injectlab.readers.streams import lazy_batches
from injectlab.store.files.row_hashes import hash_rows
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Table
from injectlab.tables import sql
from injectlab.tables.columns import col, cols
from injectlab.tables.scan import Scanner

_BATCH_ROWS = 2**19  # Most files are smaller, but one of format 1 can have millions of rows.


def no_positions() -> pl.Series:
    return pl.Series(dtype=pl.Int64)


@dataclass(frozen=True)
class RowEdit:
    """A table's files after a change to its rows.

    Attributes:
        matched: The positions, before the change, of the rows that were given values.
        changed: How many of those now differ.
        removed: The positions of the rows that were taken out.
    """

    files: tuple[DataFile, ...]
    matched: pl.Series = field(default_factory=no_positions)
    changed: int = 0
    removed: pl.Series = field(default_factory=no_positions)

    def with_files(self, files: tuple[DataFile, ...]) -> "RowEdit":
        return replace(self, files=files)


def find_rows(
    draft: Draft, table: Table, where: str, columns: Sequence[str] = ()
) -> tuple[pl.Series, pl.DataFrame]:
    """The sorted positions of the rows for which a SQL condition holds, and these of their columns.

    The frame also has the positions, so that it has those rows even without any `columns`.
    """
    scanner = Scanner.of(draft.project, table)
    at, step = scanner.unused_column(), "Nothing was changed. Correct the condition."
    rows = sql.where(scanner.frame(at), where, step).select(
        pl.col(at).cast(pl.Int64), *cols(columns)
    )
    with explained(f"The condition {where!r} cannot be used", step):
        found = collect(rows).sort(at)
    return found[at], found


def remove_rows(draft: Draft, table: Table, positions: pl.Series) -> RowEdit:
    """Take out the rows at these sorted positions."""
    if positions.is_empty():
        return RowEdit(table.base.files)
    scanner = Scanner.of(draft.project, table)
    files: list[DataFile] = []
    for file, _, places in _by_file(table, positions):
        if places.is_empty():
            files.append(file)
        elif len(places) < file.rows:
            rows = scanner.stored(table.base, [file])
            stays = ~pl.int_range(pl.len(), dtype=pl.Int64).is_in(places.implode())
            files += draft.write(rows.filter(stays), compression=table.compression)
    if not files:  # A file of no rows holds the schema.
        files += draft.write(scanner.stored(table.base, table.base.files[-1:]).clear())
    return RowEdit(tuple(files), removed=positions)


def set_rows(draft: Draft, table: Table, positions: pl.Series, values: pl.DataFrame) -> RowEdit:
    """Give the rows at these sorted positions new `values`, in some or all of their columns.

    The values have the names and types that the columns have in the files.
    """
    scanner = Scanner.of(draft.project, table)
    files: list[DataFile] = []
    total = 0
    for file, first, places in _by_file(table, positions):
        if places.is_empty():
            files.append(file)
            continue
        rows, changes = scanner.stored(table.base, [file]), list[int]()
        batches = partial(_with_values, rows, places, values.slice(first, len(places)), changes)
        frame = lazy_batches(batches, rows.collect_schema())
        written = draft.write(frame, reuse=[file], compression=table.compression)
        files += written if any(changes) else [file]
        total += sum(changes)
    return RowEdit(tuple(files), matched=positions, changed=total)


def _by_file(table: Table, positions: pl.Series) -> Iterator[tuple[DataFile, int, pl.Series]]:
    """Each file, the index of the first of the `positions` in it, and their places there."""
    starts = pl.Series([0, *(file.rows for file in table.base.files)]).cum_sum()
    bounds = positions.search_sorted(starts).to_list()
    for file, start, first, end in zip(table.base.files, starts, bounds, bounds[1:], strict=False):
        yield file, first, positions[first:end] - start if end > first else no_positions()


def _with_values(
    rows: pl.LazyFrame, places: pl.Series, values: pl.DataFrame, changes: list[int]
) -> Iterator[pl.DataFrame]:
    """The rows with `values` at `places`. Notes in `changes` how many differ in each batch."""
    start = 0
    for batch in rows.collect_batches(chunk_size=_BATCH_ROWS):
        first, end = places.search_sorted(pl.Series([start, start + batch.height]))
        own, at = values[first:end], places[first:end] - start
        changes.append(
            int((hash_rows(batch.select(cols(own.columns))[at]) != hash_rows(own)).sum())
        )
        # The new values are put after the old ones, and each row picks its own.
        picks = pl.int_range(batch.height, eager=True)
        picks.scatter(at, pl.int_range(batch.height, batch.height + own.height, eager=True))
        start += batch.height
        yield batch.with_columns(
            col(column.name).append(pl.lit(column)).gather(picks) for column in own
        )

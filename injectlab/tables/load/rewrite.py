"""Changing or removing rows by position. Only the files that hold them are written again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, islice

import polars as pl

from injectlab.failures import explained
from injectlab.progress import collect
from injectlab.readers.streams import lazy_batches
from injectlab.store.files.chunking import split_size
from injectlab.store.files.datafiles import ROW_GROUP_ROWS
from injectlab.store.files.row_hashes import hash_rows
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Table
from injectlab.tables import sql
from injectlab.tables.columns import col, cols
from injectlab.tables.positions import by_file, no_positions, without_rows
from injectlab.tables.scan import Scanner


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
    if not sql.outline_expression(where).identifiers.issubset(table.names):
        sql.where(scanner.frame(), where, step)  # It must not be able to name the positions.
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
    hits = _Hits(draft, table, positions)
    left = {at: table.base.files[at].rows - count for at, count in hits.counts.items()}
    written = hits.write(without_rows(hits.rows, hits.places), left) if any(left.values()) else {}
    # A file of no rows holds the schema.
    files = hits.replaced(dict.fromkeys(left, ()) | written) or draft.write(hits.rows.clear())
    return RowEdit(files, removed=positions)


def set_rows(draft: Draft, table: Table, positions: pl.Series, values: pl.DataFrame) -> RowEdit:
    """Give the rows at these sorted positions new `values`, in some or all of their columns.

    The values have the names and types that the columns have in the files.
    """
    if positions.is_empty():
        return RowEdit(table.base.files)
    hits, is_changed = _Hits(draft, table, positions), pl.Series(dtype=pl.Boolean)
    batches = partial(_with_values, hits.rows, hits.places, values, is_changed)
    sizes = {at: table.base.files[at].rows for at in hits.counts}
    written = hits.write(lazy_batches(batches, hits.rows.collect_schema()), sizes)
    changed = _count_by_file(table, positions.filter(is_changed))
    files = hits.replaced({at: written[at] for at in changed})
    return RowEdit(files, matched=positions, changed=sum(changed.values()))


class _Hits:
    """The files of a table that hold the rows at some positions.

    Attributes:
        counts: How many of the positions each holds, by its place among the table's files.
        rows: All the rows of those files.
        places: The positions within `rows`.
    """

    def __init__(self, draft: Draft, table: Table, positions: pl.Series) -> None:
        self.draft, self.table, self.counts = draft, table, _count_by_file(table, positions)
        self.files = [table.base.files[at] for at in self.counts]
        self.rows = Scanner.of(draft.project, table).stored(table.base, self.files)
        others = (0 if at in self.counts else f.rows for at, f in enumerate(table.base.files))
        skipped = list(accumulate(others))
        shifts = [
            pl.repeat(skipped[at], n, dtype=pl.Int64, eager=True) for at, n in self.counts.items()
        ]
        self.places = positions - pl.concat(shifts)

    def write(self, rows: pl.LazyFrame, sizes: dict[int, int]) -> dict[int, tuple[DataFile, ...]]:
        """Write new rows for the files, so many for each. A large file becomes several."""
        columns = len(self.table.base.columns)
        pieces = {at: split_size(size, columns) for at, size in sizes.items()}
        every = [size for own in pieces.values() for size in own]
        compression = self.table.compression
        files = iter(self.draft.write(rows, reuse=self.files, sizes=every, compression=compression))
        return {at: tuple(islice(files, len(own))) for at, own in pieces.items()}

    def replaced(self, new: dict[int, tuple[DataFile, ...]]) -> tuple[DataFile, ...]:
        """The table's files, with these in place of some."""
        return tuple(f for at, old in enumerate(self.table.base.files) for f in new.get(at, [old]))


def _count_by_file(table: Table, positions: pl.Series) -> dict[int, int]:
    return {at: len(within) for at, within in by_file(table.base.files, positions)}


def _with_values(
    rows: pl.LazyFrame, places: pl.Series, values: pl.DataFrame, is_changed: pl.Series
) -> Iterator[pl.DataFrame]:
    """The rows with `values` at `places`. Appends to `is_changed` whether each of those differs."""
    start = 0
    for batch in rows.collect_batches(chunk_size=ROW_GROUP_ROWS):
        first, end = places.search_sorted(pl.Series([start, start + batch.height]))
        new, at = values[first:end], places[first:end] - start
        start += batch.height
        old = batch.select(cols(new.columns))[at]
        is_changed.append(hash_rows(old) != hash_rows(new))
        # The new values are put after the old ones, and each row picks its own.
        picks = pl.int_range(batch.height, eager=True)
        picks.scatter(at, pl.int_range(batch.height, batch.height + new.height, eager=True))
        yield batch.with_columns(
            col(column.name).append(pl.lit(column)).gather(picks)
            for column, before in zip(new, old, strict=True)
            if not hash_rows(column.to_frame()).equals(hash_rows(before.to_frame()))
        )

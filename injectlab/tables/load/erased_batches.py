"""Recognising a file or a batch whose checksum an erasure has removed."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from injectlab.store.log.transactions import Draft
from injectlab.store.records.batches import Batch
from injectlab.store.records.tables import Table
from injectlab.tables.load.batch_rows import batch_hashes, fitted_file
from injectlab.tables.load.batches import (
    day_of,
)
from injectlab.tables.load.source import LoadSource
from injectlab.wording import quoted


def erased_batch(
    draft: Draft, source: LoadSource, table: Table, path: Path, known: Sequence[Batch]
) -> Batch | None:
    """The batch that a file was loaded as, if an erasure has removed the checksum that says so."""
    files = source.batches()
    file = files[path]
    alike = [batch for batch in known if batch.is_erased and batch.size == file.size]
    if not alike or any(batch.id == file.id for batch in known):
        return None
    alike.sort(key=lambda b: (b.source != file.source, day_of(b.source) != day_of(file.source)))
    sources = {each.source for each in files.values()}
    for batch in alike:
        may_have_moved = not source.is_one_file and batch.source not in sources
        if batch.modified == file.modified and (batch.source == file.source or may_have_moved):
            return batch
    for batch in alike:
        if batch.start == batch.end:  # A file that is named by itself may be a new delivery.
            is_same = batch.source == file.source and not source.is_one_file
        else:
            fit = fitted_file(draft, source, table, path)
            is_whole = fit and sum(each.rows for each in fit.rows) == batch.delivered
            is_same = bool(fit and is_whole and has_rows_left(*batch_hashes(draft, fit, [batch])))
        if is_same:
            return batch
    return None


def has_rows_left(ours: pl.Series, theirs: pl.Series) -> bool:
    """Whether a delivery has every row that is left of a batch, given their `batch_hashes`."""
    return ours.is_in(theirs.implode()).all()


def describe_repeat(names: Sequence[str]) -> str:
    return (
        f"Since an erasure, {quoted(names, most=3)} can be compared only with the rows that the "
        "table still has. If any other row is new or corrected, append that row by itself."
    )


def describe_return(names: Sequence[str]) -> str:
    return (
        f"Rows were erased from what may be an earlier form of {quoted(names, most=3)}. If this "
        "load has brought them back, run %erase again."
    )

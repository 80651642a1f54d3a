"""Comparing a delivery's rows with those that a table has of its earlier batches."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from injectlab.errors import InputError
from injectlab.store.files.row_hashes import hash_all_rows
from injectlab.store.log.transactions import Draft
from injectlab.store.records.batches import Batch
from injectlab.store.records.tables import Table
from injectlab.tables.load.schema import Fit, fit_to_table
from injectlab.tables.load.source import LoadSource
from injectlab.tables.scan import Scanner, scan_own


def fitted_file(draft: Draft, source: LoadSource, table: Table, path: Path) -> Fit | None:
    """One file's rows. None if they do not fit: a load that goes on to take the file says why."""
    with suppress(InputError):
        written = source.write(draft, table, [path], extends=True)
        return fit_to_table(draft, table, written.files, evolve=source.evolve)
    return None


def batch_hashes(draft: Draft, fit: Fit, batches: Sequence[Batch]) -> list[pl.Series]:
    """Those of the batches' rows in the table, and of as many new rows as they delivered."""
    stored = Scanner.of(draft.project, fit.table).stored(fit.table.base)
    ours = pl.concat([stored.slice(batch.start, batch.end - batch.start) for batch in batches])
    theirs = scan_own(draft.project, fit.rows).head(batches[-1].delivered)
    return [hash_all_rows(ours), hash_all_rows(theirs)]

"""Recording the batches that were loaded into a table, so that none is loaded twice.

The table's record lists the recent ones. The others are in data files that its versions share.
"""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from injectlab.readers import ReadOptions
from injectlab.store.files.datafiles import hash_file
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint
from injectlab.store.records.tables import Table
from injectlab.tables.load.compact import append_files
from injectlab.tables.scan import scan_own

MAX_RECENT = 500
MIN_RECENT = 10


def all_batches(draft: Draft, table: Table) -> tuple[str, ...]:
    """Every batch that a local table holds, oldest first."""
    if not table.older_batches:
        return table.batches
    older = scan_own(draft.project, table.older_batches).collect().to_series()
    return (*older.to_list(), *table.batches)


def with_batches(draft: Draft, table: Table, more: Sequence[str]) -> Table:
    """Return the table with these batches added to its list."""
    recent, older = (*table.batches, *more), table.older_batches
    if len(recent) >= MAX_RECENT:
        files = draft.write(pl.LazyFrame({"batch": recent[:-MIN_RECENT]}))
        recent, older = recent[-MIN_RECENT:], append_files(draft, older, files)
    return replace(table, batches=recent, older_batches=older)


def restore_batches(draft: Draft, then: Table, now: Table) -> Table:
    """Give a published table its full list of batches. injectlab 0.1 kept only the last 500."""
    if len(then.batches) == MAX_RECENT and then.batches[0] in (held := all_batches(draft, now)):
        start = held.index(then.batches[0])
        if held[start : start + MAX_RECENT] == then.batches:
            return with_batches(draft, replace(then, batches=held[:start]), then.batches)
    return then


def batch_of(path: Path, options: ReadOptions) -> str:
    """A batch id made from the file's content, so that renaming the file does not change it."""
    journal = Path(f"{path}-wal")  # SQLite's latest rows may be here alone.
    contents = [
        hash_file(file) for file in (path, journal) if file.exists() and file.stat().st_size
    ]
    partitions = [folder for folder in path.absolute().parent.parts if "=" in folder]
    selection = [options.get(option) for option in ("sheet", "table", "query")]
    return fingerprint(contents, partitions, selection)

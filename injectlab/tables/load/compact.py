"""Merging the small files that appends leave, so that reads stay quick."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile

import polars as pl

from injectlab.store.files.chunking import is_small
from injectlab.store.files.row_hashes import digest, hash_rows
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Table
from injectlab.tables.scan import Scanner, scan_own

MAX_SMALL_FILES = 12


def append_files(
    draft: Draft,
    files: tuple[DataFile, ...],
    more: tuple[DataFile, ...],
    table: Table | None = None,
) -> tuple[DataFile, ...]:
    """`files` and then `more`, with some of a long run of small ones at the end merged.

    `table` is the one whose rows they hold. Files of bookkeeping have none.
    """
    files += more
    columns = len(table.base.columns) if table else 1
    small = list(takewhile(lambda file: is_small(file, columns), reversed(files)))
    if len(small) <= MAX_SMALL_FILES:
        return files
    # A file is merged only into one of at least twice its size, so each row is written few times.
    count, rows = 2, 0
    for number, file in enumerate(small, 1):
        count = max(count, number) if file.rows <= rows else count
        rows += file.rows
    return files[:-count] + merge_files(draft, files[-count:], table)


def edit_files(
    draft: Draft, files: Sequence[DataFile], edit: Callable[[pl.DataFrame], pl.DataFrame]
) -> tuple[DataFile, ...]:
    """Files of bookkeeping after an edit of each. Tables that shared a file share the result."""
    if not files or edit(left := scan_own(draft.project, files).collect()).equals(left):
        return tuple(files)
    edited: list[DataFile] = []
    for file in files:
        before, left = left.head(file.rows), left.slice(file.rows)
        rows = edit(before)
        if rows.equals(before):
            edited.append(file)
        elif rows.height:
            content = file, digest(rows.schema, hash_rows(rows))
            edited += draft.once(content, partial(draft.write, rows.lazy()))
    return tuple(edited)


def merge_files(
    draft: Draft, files: Sequence[DataFile], table: Table | None = None
) -> tuple[DataFile, ...]:
    """New files with the same rows in the same order."""

    def merge() -> tuple[DataFile, ...]:
        if table is None:
            return draft.write(scan_own(draft.project, files))
        rows = Scanner.of(draft.project, table).stored(table.base, files)
        return draft.write(rows, compression=table.compression)

    return draft.once(("merged", table and table.base.columns, *files), merge)

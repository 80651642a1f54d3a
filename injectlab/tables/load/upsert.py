"""Updating rows by key. Only the files that hold a matching row are written again."""

from collections.abc import Sequence

import polars as pl

from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.tables.columns import cols, unused_name
from injectlab.tables.keys import join_in_order
from injectlab.tables.load.compact import append_files
from injectlab.tables.scan import scan_own


def upsert_files(
    draft: Draft, files: tuple[DataFile, ...], rows: Sequence[DataFile], key: Sequence[str]
) -> tuple[tuple[DataFile, ...], pl.Series]:
    """Replace the matching rows of `files` in place, and add the other rows at the end.

    A file in which nothing changes is kept, so an upsert that changes nothing returns `files`.
    The second result has the positions of the matching rows.
    """
    project = draft.project
    old_keys, new = scan_own(project, files).select(cols(key)), scan_own(project, rows)
    at = unused_name(new.collect_schema())
    placed = new.join(old_keys.with_row_index(at), on=cols(key), coalesce=True).sort(at)
    updates = scan_own(project, draft.write(placed))

    result: tuple[DataFile, ...] = ()
    positions = updates.select(at).collect().to_series()
    start = 0
    for file in files:
        first, end = positions.search_sorted(pl.Series([start, start + file.rows]))
        if first == end:
            result += (file,)
        else:
            current = scan_own(project, [file]).with_row_index(at, start)
            changes = updates.slice(first, end - first).select(cols(current.collect_schema()))
            kept = join_in_order(current, changes, [at], "anti")
            written = draft.write(kept.merge_sorted(changes, at).drop(at))
            result += (file,) if [f.hash for f in written] == [file.hash] else written
        start += file.rows

    if len(positions) < sum(file.rows for file in rows):
        result = append_files(draft, result, draft.write(join_in_order(new, old_keys, key, "anti")))
    return result, positions

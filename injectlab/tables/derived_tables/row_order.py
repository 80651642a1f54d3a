"""Keeping the order in which a query's rows happen to come from counting as a change.

A query that only filters and projects keeps its input's order. Groups, joins, unions and windows
come out in another order on each run. Sorting them all would double the cost of a large result.
"""

from collections.abc import Sequence

import polars as pl

from injectlab.progress import collect, interruptible
from injectlab.store.files.row_hashes import hash_all_rows, is_comparable, row_sum
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.base import DataFile
from injectlab.tables import sql
from injectlab.tables.columns import cols
from injectlab.tables.scan import scan_own

MAX_SORTED_ROWS = 100_000

_GROUPING = ("group", "distinct")


def with_sorted_groups(result: pl.LazyFrame, query: str) -> pl.LazyFrame:
    """Sort the groups of a query that has no ORDER BY, unless there are very many."""
    clauses = sql.parse_tree(query).unnest().args
    by = [name for name, dtype in result.collect_schema().items() if not dtype.is_nested()]
    if clauses.get("order") or not (by and any(map(clauses.get, _GROUPING))):
        return result
    groups = collect(result)  # Polars has them all in memory in any case.
    is_small = groups.height <= MAX_SORTED_ROWS
    return (groups.sort(cols(by), nulls_last=True) if is_small else groups).lazy()


def files_worth_seeking(query: str, earlier: Sequence[DataFile]) -> Sequence[DataFile]:
    """The earlier files, unless the rows come in so new an order that none would be found."""
    clauses = sql.parse_tree(query).unnest().args
    is_scattered = any(map(clauses.get, ("joins", *_GROUPING))) and not clauses.get("order")
    return () if is_scattered and sum(f.rows for f in earlier) > MAX_SORTED_ROWS else earlier


def is_reshuffled(
    project: OpenProject, query: str, earlier: Sequence[DataFile], new: Sequence[DataFile]
) -> bool:
    """Whether `new` has the `earlier` rows, in an order that differs only by chance."""
    is_same_size = earlier and sum(f.rows for f in earlier) == sum(f.rows for f in new)
    if not is_same_size or _row_sum(project, earlier) != _row_sum(project, new):
        return False
    sides = [scan_own(project, files) for files in (earlier, new)]
    before, after = (side.collect_schema() for side in sides)
    if before != after or (keys := sql.sort_columns(query, after.names())) is None:
        return False
    return not keys or pl.Series.equals(*(row_hashes(side.select(cols(keys))) for side in sides))


def row_hashes(rows: pl.LazyFrame) -> pl.Series:
    return interruptible(lambda _: hash_all_rows(rows))


def _row_sum(project: OpenProject, files: Sequence[DataFile]) -> int:
    """A file is read only if another release of Polars or of injectlab wrote it."""
    sums = (
        file.row_sum
        if file.row_sum is not None and is_comparable(file.digest)
        else row_sum(row_hashes(scan_own(project, [file])))
        for file in files
    )
    return sum(sums) % (1 << 64)

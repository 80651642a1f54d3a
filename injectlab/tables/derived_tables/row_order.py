"""Keeping the order that a query's rows happen to come in from counting as a change.

A query that only filters and projects keeps its input's order. Groups, joins, unions and windows
come out in another order on each run.
"""

from collections.abc import Sequence

import polars as pl

from injectlab.progress import interruptible
from injectlab.store.files.row_hashes import hash_rows
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.base import DataFile
from injectlab.tables import sql
from injectlab.tables.columns import cols
from injectlab.tables.scan import scan_own

_GROUPING = frozenset({"group", "distinct"})
_SHUFFLING = _GROUPING | {
    "join",
    "union",
    "intersect",
    "except",
    "window",
    "subquery",
    "exists",
    "order",
}


def in_stable_order(result: pl.LazyFrame, query: str) -> pl.LazyFrame:
    """Sort the groups of a query that has no ORDER BY. They are all in memory in any case."""
    tree = sql.parse_tree(query).unnest()
    is_grouped = any(tree.args.get(clause) for clause in _GROUPING)
    by = [name for name, dtype in result.collect_schema().items() if not dtype.is_nested()]
    if is_grouped and by and not tree.args.get("order"):
        return result.sort(cols(by), nulls_last=True)
    return result


def is_reshuffled(
    project: OpenProject, query: str, earlier: Sequence[DataFile], new: Sequence[DataFile]
) -> bool:
    """Whether `new` has the `earlier` rows, in an order that differs only by chance."""
    if not earlier or sum(file.rows for file in earlier) != sum(file.rows for file in new):
        return False
    before, after = (scan_own(project, files) for files in (earlier, new))
    schema = after.collect_schema()
    if before.collect_schema() != schema or _SHUFFLING.isdisjoint(
        sql.outline_query(query).operations
    ):
        return False
    if (keys := _sort_keys(query, schema.names())) is None:
        return False
    if keys and not _hashes(before.select(cols(keys))).equals(_hashes(after.select(cols(keys)))):
        return False
    return _hashes(before).sort().equals(_hashes(after).sort())


def _sort_keys(query: str, names: Sequence[str]) -> list[str] | None:
    """The result's columns that the query sorts by. None if it sorts by anything else."""
    from sqlglot import exp

    tree = sql.parse_tree(query).unnest()
    if not (order := tree.args.get("order")):
        is_sorted_inside = any(isinstance(o.parent, exp.Query) for o in tree.find_all(exp.Order))
        return None if is_sorted_inside else []
    keys = []
    for key in (item.this for item in order.expressions):
        if key.is_int:
            keys.append(names[int(key.name) - 1])
        elif isinstance(key, exp.Column) and not key.table and key.name in names:
            keys.append(key.name)
        else:
            return None
    return list(dict.fromkeys(keys))


def _hashes(rows: pl.LazyFrame) -> pl.Series:
    return interruptible(lambda _: pl.concat(map(hash_rows, rows.collect_batches())))

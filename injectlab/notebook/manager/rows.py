"""A review's items as the plain values that the panel draws."""

from typing import Any

import polars as pl

from injectlab.display import MOST_CHARACTERS
from injectlab.metadata.matching.types import short
from injectlab.metadata.reconcile import ColumnItem, TableItem, working_type

_WORST_FIRST = ("unmapped", "review", "fixed")


def table_row(table: TableItem) -> dict[str, Any]:
    """`worst` is the gravest status of the table and of the columns that it includes."""
    statuses = {column.status for column in table.columns if column.included} | {table.status}
    return _row(table) | {
        "worst": next((status for status in _WORST_FIRST if status in statuses), None),
        "is_changed": bool(table.change) or any(column.change for column in table.columns),
    }


def selected_table(table: TableItem) -> dict[str, Any]:
    columns = [
        _row(column) | {"worst": column.status, "type": short(working_type(column))}
        for column in table.columns
    ]
    return _row(table) | {"columns": columns}


def preview(frame: pl.DataFrame) -> dict[str, Any]:
    """Values go as text, since JavaScript would round long numbers."""
    rows = [[v if v is None else str(v)[:MOST_CHARACTERS] for v in row] for row in frame.rows()]
    return {"names": frame.columns, "rows": rows}


def _row(item: TableItem | ColumnItem) -> dict[str, Any]:
    return {
        "name": item.name,
        "maps_to": item.found.name if item.found else None,
        "included": item.included,
        "change": item.change,
        "status": item.status,
        "evidence": item.evidence,
        "is_new": item.kept is None,
    }

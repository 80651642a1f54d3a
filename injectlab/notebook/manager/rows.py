"""A review's items as the plain values that the panel draws."""

from typing import Any

import polars as pl

from injectlab.metadata.matching.types import short
from injectlab.metadata.review.base import Review
from injectlab.metadata.review.reconcile import ColumnItem, TableItem, working_type

_MAX_CHARACTERS = 200
_WORST_FIRST = ("unmapped", "review", "fixed")


def item_id(item: TableItem | ColumnItem) -> str:
    """An id that survives renames, so that a request sent before one still finds its item."""
    return f"kept:{item.kept.name}" if item.kept else f"new:{item.found and item.found.name}"


def table_row(table: TableItem) -> dict[str, Any]:
    """`worst` is the most serious status of the table and of the columns that it includes."""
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
    offered = [column.name for column in table.found.columns] if table.found else []
    return _row(table) | {"columns": columns, "source_columns": offered}


def selections(review: Review) -> list[dict[str, Any]]:
    tables = {table.name: item_id(table) for table in review.items}
    return [
        {
            "table": line.table,
            "column": line.column,
            "action": line.action,
            "ticked": line.ticked,
            "locked": line.locked,
            "address": {
                "table": tables.get(line.table or ""),
                "column": item_id(line.item) if line.item and line.column is not None else None,
            },
        }
        for line in review.lines()
    ]


def preview(frame: pl.DataFrame) -> dict[str, Any]:
    """Values go as text, since JavaScript would round long numbers."""
    rows = [[v if v is None else _shortened(str(v)) for v in row] for row in frame.rows()]
    return {"names": frame.columns, "rows": rows}


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"


def _row(item: TableItem | ColumnItem) -> dict[str, Any]:
    return {
        "id": item_id(item),
        "name": item.name,
        "maps_to": item.found.name if item.found else None,
        "included": item.included,
        "change": item.change,
        "status": item.status,
        "evidence": item.evidence,
        "is_new": item.kept is None,
    }

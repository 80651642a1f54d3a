"""Fitting new rows to the columns and types of the table that they are added to."""

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InputError
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Table
from injectlab.tables.cast import cast_exactly
from injectlab.tables.columns import col
from injectlab.tables.scan import Scanner, scan_own
from injectlab.wording import quoted

_MISFIT = 'The rows do not fit table "{}"'
_FIX = "Nothing was changed. Make them match, or give the table the new columns and types first."


def fit_to_table(draft: Draft, table: Table, rows: tuple[DataFile, ...]) -> tuple[DataFile, ...]:
    """Return files that hold the same rows, with the schema of the table's own files."""
    frame, schema = scan_own(draft.project, rows), base_schema(draft, table)
    if frame.collect_schema() == schema and not any(c.stored for c in table.base.columns):
        return rows
    check_columns(table, frame)
    frame = frame.rename(current_names(table, frame))
    frame = cast_exactly(frame, schema, _MISFIT.format(table.name), _FIX)
    fitted = frame.select(col(c.name).alias(c.in_files) for c in table.base.columns)
    return draft.once(
        (rows, table.base.columns), lambda: draft.write(fitted, compression=table.compression)
    )


def check_columns(table: Table, frame: pl.LazyFrame) -> None:
    """Refuse rows that do not have exactly the table's loaded columns, in any order."""
    given = frame.rename(current_names(table, frame)).collect_schema()
    wanted = dict.fromkeys(table.base.names)
    faults = {
        "lack": [name for name in wanted if name not in given],
        "have the extra": [name for name in given if name not in wanted],
    }
    if causes := [f"{verb} column {quoted(names)}" for verb, names in faults.items() if names]:
        problem = f"the new rows {' and '.join(causes)}"
        raise InputError(f"{_MISFIT.format(table.name)}: {problem}. {_FIX}")


def current_names(table: Table | None, frame: pl.LazyFrame) -> dict[str, str]:
    """Map old names to current ones, for renamed columns that the new rows call by the old name."""
    renamed = [column for column in table.base.columns if column.stored] if table else []
    names = frame.collect_schema() if renamed else {}
    return {c.in_files: c.name for c in renamed if c.in_files in names and c.name not in names}


def base_schema(draft: Draft, table: Table) -> pl.Schema:
    """The names and types of the table's loaded columns."""
    last = replace(table.base, files=table.base.files[-1:])
    return Scanner.of(draft.project, table).part(last).collect_schema()

"""A workbook of codes and bands for people to fill in."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from injectlab.arguments import FilePath, Names, TableName, listed
from injectlab.errors import InputError, RefusedError
from injectlab.readers.files import local_path
from injectlab.results import Outcome
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.tables import Table
from injectlab.tables.cast import has_text_form
from injectlab.tables.columns import col, require_columns
from injectlab.tables.export.writers import whole_file
from injectlab.tables.scan import scan
from injectlab.wording import quoted

FEW_CODES = 30
MAX_CODES = 10_000

Rows = list[tuple[object, ...]]

_READ_ME: Rows = [
    ("Each sheet is named after the column that it labels: region, or sales.region.",),
    ("A sheet of codes has the columns code and label. %decode and %bulk_decode apply it.",),
    ("A sheet of bands has the columns from, to and label. %band and %bulk_band apply it.",),
    ("A band includes both its ends, except one at which the next band starts.",),
    ("An empty end is no limit. A row without a label is left out.",),
]
_EXAMPLES: dict[str, Rows] = {
    "region": [("code", "label"), ("N", "North"), ("S", "South")],
    "age": [("from", "to", "label"), (None, 18, "child"), (18, 65, "adult"), (65, None, "senior")],
}


def starter_workbook(
    project: OpenProject,
    /,
    workbook: FilePath,
    table: TableName | None = None,
    columns: Names | None = None,
) -> Outcome:
    """Write a workbook of codes and bands in which only the labels are left to fill in.

    Args:
        workbook: The xlsx file to write. It must not exist.
        table: The table whose values to list. Without it, the sheets are examples.
        columns: By default, those with few values (as codes), and other numbers (as bands).

    Returns:
        A summary that names the file and its sheets.

    Raises:
        NotFoundError: There is no such table or column.
        InputError: The file is not xlsx, or no column is suitable.
        RefusedError: The file exists.
    """
    path = local_path(workbook)
    if path.suffix.lower() != ".xlsx":
        raise InputError(f'A starter workbook is an xlsx file. Call it "{path.stem}.xlsx".')
    if path.exists():
        raise RefusedError(f'"{path}" exists, and may hold someone\'s labels. Choose another name.')
    if table is None:
        sheets = _EXAMPLES
    else:
        frame = scan(project, project.state().require(Table, table))
        require_columns(listed(columns), frame.collect_schema().names(), f'table "{table}"')
        sheets = dict(_sheets(table, frame, listed(columns)))
        if not sheets:
            raise InputError(f'No column of "{table}" has few values or numbers. Name columns.')
    _write(path, {"Read me": _READ_ME, **sheets})
    return Outcome(
        f'Wrote "{path}" with the sheets {quoted(sheets)}.',
        ["Fill in the labels, then apply it with %bulk_decode and %bulk_band."],
    )


def _sheets(table: str, frame: pl.LazyFrame, chosen: tuple[str, ...]) -> Iterator[tuple[str, Rows]]:
    taken = set()
    for number, (column, dtype) in enumerate(frame.collect_schema().items(), 1):
        if (chosen and column not in chosen) or not has_text_form(dtype):
            continue
        rows = _rows(frame.select(value=col(column)), dtype, MAX_CODES if chosen else FEW_CODES)
        if not rows and chosen:
            raise InputError(f'Column "{column}" has no values, or more than {MAX_CODES:,}.')
        name = f"{table}.{column}"
        if rows and (not re.fullmatch(r"[^\[\]:*?/\\']{1,31}", name) or name.casefold() in taken):
            name = f"Column {number}"
            rows = [("table", "column", *rows[0]), *((table, column, *row) for row in rows[1:])]
        if rows:
            taken.add(name.casefold())
            yield name, rows


def _rows(values: pl.LazyFrame, dtype: pl.DataType, max_codes: int) -> Rows:
    codes = values.drop_nulls().unique().head(max_codes + 1).collect().to_series().sort()
    if dtype.is_numeric() and len(codes) > (max_codes if dtype.is_integer() else 0):
        numbers = values.cast(pl.Float64).filter(pl.col("value").is_finite())
        cuts = numbers.select(pl.col("value").quantile([0.25, 0.5, 0.75])).collect().item()
        ends = sorted({float(f"{cut:.2g}") for cut in cuts if cut is not None})
        return [("from", "to", "label"), *zip([None, *ends], [*ends, None], strict=True)]
    texts = dict.fromkeys(codes.cast(pl.String).str.strip_chars())
    return (
        [("code", "label"), *((text,) for text in texts if text)]
        if 0 < len(codes) <= max_codes
        else []
    )


def _write(path: Path, sheets: dict[str, Rows]) -> None:
    import xlsxwriter

    with whole_file(path) as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        heading = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.set_column(0, 4, 24)
            sheet.set_row(0, None, None if rows is _READ_ME else heading)
            for number, row in enumerate(rows):
                for place, cell in enumerate(row):
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(
                        number, place, cell
                    )

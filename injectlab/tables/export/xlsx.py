"""Writing a table as a workbook, row by row, to a spreadsheet's precision and with no formula."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from injectlab.errors import InputError
from injectlab.progress import progress
from injectlab.tables.export.cells import as_cells

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_DIGITS = 15
# Excel counts a 29 February 1900, so programs disagree about the days before it.
_FIRST_DAY = date(1900, 3, 1).toordinal()
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}


@contextmanager
def xlsx_sink(
    frame: pl.LazyFrame, file: BinaryIO, *, sheet: str = "Sheet1"
) -> Iterator[pl.LazyFrame]:
    """One sheet under a bold header. What Excel cannot hold exactly is written as text."""
    import xlsxwriter

    names = frame.collect_schema().names()
    if len(names) > MAX_COLUMNS:
        raise _too_large(f"{MAX_COLUMNS:,} columns")
    with TemporaryDirectory() as scratch, progress("Writing", unit="rows") as advance:
        book = xlsxwriter.Workbook(
            file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        try:
            page = _SheetWriter(book, sheet, names)
        except xlsxwriter.exceptions.InvalidWorksheetName as error:
            raise InputError(f"{error} Choose another name for the sheet.") from None

        def write(batch: pl.DataFrame) -> None:
            if page.rows + batch.height > MAX_ROWS:
                raise _too_large(f"{MAX_ROWS - 1:,} rows")
            for row in batch.iter_rows():
                page.append(row)
            advance(batch.height)

        # Counting within the first batch refuses a table that is too long before any slow work.
        with page.sheet.row_data_fh:  # XlsxWriter would leave it open after a failure.
            yield as_cells(frame).sink_batches(write, chunk_size=MAX_ROWS, lazy=True)
            book.close()


class _SheetWriter:
    def __init__(self, book: Any, name: str, columns: list[str]) -> None:
        self.sheet, self.columns, self.rows = book.add_worksheet(name), columns, 0
        self.formats = {
            kind: book.add_format({"num_format": spelling}) for kind, spelling in _FORMATS.items()
        }
        self.sheet.freeze_panes(1, 0)
        self.sheet.set_column(0, max(len(columns) - 1, 0), 19)  # Narrower dates show as ####.
        self.sheet.set_row(0, None, book.add_format({"bold": True}))
        self.append(tuple(columns))

    def append(self, row: tuple[object, ...]) -> None:
        for column, value in enumerate(row):
            if value is None:
                continue
            if isinstance(value, bool):
                self.sheet.write_boolean(self.rows, column, value)
            elif not _fits(value):
                self._write_text(column, str(value))
            elif isinstance(value, date | time):
                self.sheet.write_datetime(self.rows, column, value, self.formats[type(value)])
            else:
                self.sheet.write_number(self.rows, column, value)
        self.rows += 1

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            where = f'row {self.rows:,} of "{self.columns[column]}"'
            raise _too_large(f"{MAX_CHARACTERS:,} characters in a cell, and {where} has more")
        self.sheet.write_string(self.rows, column, text)


def _fits(value: object) -> bool:
    """Whether Excel has a number or a date for this value."""
    match value:
        case float():
            return math.isfinite(value)
        case int():
            return len(str(abs(value))) <= _EXACT_DIGITS
        case Decimal():
            return len(f"{value:f}".replace(".", "").strip("-0")) <= _EXACT_DIGITS
        case date():
            return value.toordinal() >= _FIRST_DAY and getattr(value, "tzinfo", None) is None
    return isinstance(value, time)


def _too_large(limit: str) -> InputError:
    return InputError(f"A sheet holds at most {limit}. Write CSV or Parquet instead.")

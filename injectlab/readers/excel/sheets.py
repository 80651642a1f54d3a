"""The sheets of xlsx, xls and ods workbooks as cells."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from injectlab.errors import AccessError, InputError, not_found
from injectlab.progress import interruptible
from injectlab.readers.excel.cell_types import NUMBER_CELL, TypedColumns, with_all_digits
from injectlab.readers.excel.merged_cells import gap_notes
from injectlab.readers.inference.column_types import DAY_ZERO, DAY_ZERO_1904
from injectlab.readers.inference.headers import (
    SAMPLE_ROWS,
    TableHeader,
    filled,
    find_header,
    skipped_note,
)
from injectlab.readers.inference.margins import Margins
from injectlab.readers.inference.preamble import MAX_PREAMBLE_ROWS, may_be_preamble, table_start
from injectlab.readers.inference.rows import data_rows
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.options import ReadOptions
from injectlab.wording import quoted

_ABOUT = (
    r"(?i)\W*(?:notes?|read ?me|info(?:rmation)?|about|cover(?: ?(?:page|sheet))?|help|"
    r"(?:table of )?contents|instructions|intro(?:duction)?|meta ?data|legend|disclaimer)\W*"
)
_ERRORS = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
}


@dataclass(frozen=True)
class Sheet:
    """Every cell of a sheet as text, from row 1 and from the first column that is in use.

    Attributes:
        shown: The text, with numbers rounded to nine places.
        load: Reads the cells again, with the types that it is given and from a row on.
    """

    name: str
    shown: pl.DataFrame
    first_column: int
    is_visible: bool
    load: Callable[[Any, int], pl.DataFrame]

    @cached_property
    def text(self) -> pl.DataFrame:
        """The text, with every digit of each number."""
        if not any(column.str.contains(NUMBER_CELL).any() for column in self.shown):
            return self.shown
        numbers = interruptible(lambda _: self.load("float", 0))
        return pl.DataFrame(list(map(with_all_digits, self.shown, numbers)))

    def rows(self, most: int) -> list[list[str]]:
        return _rows(self.text.head(most))

    def header(self, options: ReadOptions, notes: list[str]) -> TableHeader:
        above = self.shown.select(pl.any_horizontal(pl.all().is_not_null()).arg_max()).item() or 0
        rows = _rows(self.shown.head(options.get("skip_rows", above) + SAMPLE_ROWS))
        if "skip_rows" not in options and may_be_preamble(rows):
            more = _rows(self.shown.head(above + MAX_PREAMBLE_ROWS))
            if start := table_start(more):
                notes.append(skipped_note(more, start))
                options = {**options, "skip_rows": start}
                rows = _rows(self.shown.head(start + SAMPLE_ROWS))
        return find_header(rows, options, notes)

    def address(self, row: int, column: int) -> str:
        """Such as `Codes!B7`, for a row and a column of `text`."""
        from xlsxwriter.utility import xl_rowcol_to_cell

        return f"{self.name}!{xl_rowcol_to_cell(row, self.first_column + column)}"

    @property
    def is_empty(self) -> bool:
        return all(column.null_count() == len(column) for column in self.shown)

    @property
    def is_table(self) -> bool:
        """Whether it has a row with several cells."""
        return any(filled(row) > 1 for row in _rows(self.shown.head(SAMPLE_ROWS)))

    @property
    def holds_data(self) -> bool:
        """False for a sheet that is hidden or empty, or that seems to describe the other sheets."""
        if not self.is_visible or self.is_empty or re.fullmatch(_ABOUT, self.name):
            return False
        rows = [row for row in _rows(self.shown.head(SAMPLE_ROWS)) if filled(row)]
        words = sum(len(cell.split()) for row in rows for cell in row)
        return sum(filled(row) > 1 for row in rows) > 1 or words <= 3 * sum(map(filled, rows))


class OpenWorkbook:
    """A workbook as it was when it was opened."""

    def __init__(self, path: Path) -> None:
        import fastexcel

        from injectlab.readers.excel.archive import Archive  # It imports an XML parser.

        self.path = path
        self._sheets: dict[str, Sheet] = {}
        with self._explain_errors():
            content = path.read_bytes()
            self._archive = Archive(content)
            self._archive.check_ods_extent()
            self._reader = fastexcel.read_excel(content)
        self.sheet_names = self._reader.sheet_names

    def sheet(self, name: str) -> Sheet:
        """The sheet of that name, in any letter case."""
        known = {other.strip().casefold(): other for other in self.sheet_names}
        found = name if name in self.sheet_names else known.get(name.strip().casefold())
        if found is None:
            listed = f"It has {quoted(self.sheet_names)}."
            raise not_found("sheet", name, self.sheet_names, where=self.path.name, next_step=listed)
        if found not in self._sheets:
            self._sheets[found] = interruptible(lambda _: self._read(found))
        return self._sheets[found]

    def data_sheets(self) -> Iterator[Sheet]:
        """The sheets that hold data or, if none seems to, those that hold anything."""
        any_found = False
        for sheet in map(self.sheet, self.sheet_names):
            if sheet.holds_data:
                any_found = True
                yield sheet
        if not any_found:
            yield from (sheet for sheet in self._sheets.values() if not sheet.is_empty)

    def cells(
        self, options: ReadOptions, notes: list[str], margins: Margins | None = None
    ) -> Cells:
        """The table on the chosen sheet, or on the first that holds data."""
        if "sheet" in options:
            sheet: Sheet | None = self.sheet(options["sheet"])
        elif (sheet := next(self.data_sheets(), None)) and len(self.sheet_names) > 1:
            others = quoted((name for name in self.sheet_names if name != sheet.name), most=5)
            notes.append(f'Read the sheet "{sheet.name}", and not {others} (sheet).')
        if sheet is None or sheet.is_empty:
            raise InputError("It has no rows at all.")
        from injectlab.readers.excel.archive import BOOK

        if margins and "skip_rows" in options:
            sample = sheet.shown.head(options["skip_rows"] + SAMPLE_ROWS)
            margins.check_title(_rows(sample), options)
        header, from_1904 = sheet.header(options, notes), self._archive.counts_from_1904
        xml = self._archive.sheet_xml(self.sheet_names.index(sheet.name))
        notes += gap_notes(self._archive.read(BOOK), xml, rows_above=header.end)
        shown, load = sheet.shown[header.end :], lambda dtypes: sheet.load(dtypes, header.end)
        typed = interruptible(lambda _: TypedColumns(shown, load, options, from_1904=from_1904))
        rows = list(data_rows(lambda: [typed.frame], header, options, notes, margins))
        return Cells(
            lambda: rows,
            strings={header.names[position] for position in typed.strings},
            numbers={header.names[position] for position in typed.numbers},
            optional=header.unnamed,
            day_zero=DAY_ZERO_1904 if from_1904 else DAY_ZERO,
        )

    def _read(self, name: str) -> Sheet:
        from injectlab.readers.excel.archive import check_xlsx_extent

        with self._explain_errors():
            xml = self._archive.sheet_xml(self.sheet_names.index(name))
            check_xlsx_extent(name, xml)
            loaded = self._load(name, "string")
            batch, errors = loaded.to_arrow_with_errors()
        text = pl.DataFrame(batch) if loaded.width else pl.DataFrame({"0": ""}).clear()
        text.columns = [str(position) for position in range(text.width)]
        unread: dict[int, dict[int, str]] = defaultdict(dict)
        for error in errors.errors if errors else ():
            row, column = error.offset_position
            unread[column][row] = _unread_cell(error.detail)
        for column, cells in unread.items():
            patched = text.to_series(column).scatter(list(cells), list(cells.values()))
            text.replace_column(column, patched)
        cell = pl.all().replace("", None)
        is_midnight = cell.str.contains("^[0-9-]{10}[ T]00:00:00$")
        text = text.select(pl.when(is_midnight).then(cell.str.head(10)).otherwise(cell))
        first = loaded.selected_columns[0].absolute_index if loaded.width else 0
        return Sheet(name, text, first, loaded.visible == "visible", partial(self._frame, name))

    def _frame(self, name: str, dtypes: Any, start: int) -> pl.DataFrame:
        with self._explain_errors():
            return pl.DataFrame(self._load(name, dtypes, start).to_arrow())

    def _load(self, name: str, dtypes: Any, start: int = 0) -> Any:
        return self._reader.load_sheet(
            name, header_row=None, skip_rows=start, dtypes=dtypes, schema_sample_rows=None
        )

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        from zipfile import BadZipFile
        from zlib import error as damaged

        import fastexcel

        try:
            yield
        except PermissionError:
            raise AccessError(f'You may not read "{self.path}". Ask its owner.') from None
        except (fastexcel.FastExcelError, BadZipFile, damaged, SyntaxError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"It is not a workbook, is damaged or has a password ({cause}). Save it again."
            ) from error


def _rows(text: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in text.iter_rows()]


def _unread_cell(detail: str) -> str:
    """The text of a cell that fastexcel reports in place of reading: an error, or an ods time."""
    if clock := re.search(r"PT([0-9]+)H([0-9]+)M([0-9.]+)S", detail):
        return ":".join(part.zfill(2) for part in clock.groups())
    return next((text for kind, text in _ERRORS.items() if f"({kind})" in detail), "#VALUE!")

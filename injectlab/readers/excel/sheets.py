"""The sheets of xlsx, xls and ods workbooks as cells."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from injectlab.errors import AccessError, InputError, not_found
from injectlab.progress import interruptible
from injectlab.readers.inference.headers import SAMPLE_ROWS, TableHeader, filled, find_header
from injectlab.readers.inference.rows import data_rows
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.inference.value_patterns import PATTERNS, Kind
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
_AS_A_NUMBER_CELL = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]{1,9})?$"
_CALENDAR_START = "^(?:1899-12-|1900-|1904-01-01)"
_NEEDS_CELL_TYPES = f"^(?:{PATTERNS[Kind.COMMA]}|-?[0-9]{{14,}}.*)$"


@dataclass(frozen=True)
class Sheet:
    """Every cell of a sheet as text, from row 1 and from the first column that is in use."""

    name: str
    text: pl.DataFrame
    first_column: int
    is_visible: bool

    def rows(self, most: int) -> list[list[str]]:
        return [[cell or "" for cell in row] for row in self.text.head(most).iter_rows()]

    def header(self, options: ReadOptions, notes: list[str]) -> TableHeader:
        above = self.text.select(pl.any_horizontal(pl.all().is_not_null()).arg_max()).item() or 0
        return find_header(self.rows(options.get("skip_rows", above) + SAMPLE_ROWS), options, notes)

    def address(self, row: int, column: int) -> str:
        """Such as `Codes!B7`, for a row and a column of `text`."""
        from xlsxwriter.utility import xl_rowcol_to_cell

        return f"{self.name}!{xl_rowcol_to_cell(row, self.first_column + column)}"

    @property
    def is_empty(self) -> bool:
        return all(column.null_count() == len(column) for column in self.text)

    @property
    def is_table(self) -> bool:
        """Whether it has a row with several cells."""
        return any(filled(row) > 1 for row in self.rows(SAMPLE_ROWS))

    @property
    def holds_data(self) -> bool:
        """False for a sheet that is hidden or empty, or that seems to describe the other sheets."""
        if not self.is_visible or self.is_empty or re.fullmatch(_ABOUT, self.name):
            return False
        rows = [row for row in self.rows(SAMPLE_ROWS) if filled(row)]
        words = sum(len(cell.split()) for row in rows for cell in row)
        return sum(filled(row) > 1 for row in rows) > 1 or words <= 3 * sum(map(filled, rows))


class OpenWorkbook:
    """A workbook as it was when it was opened."""

    def __init__(self, path: Path) -> None:
        import fastexcel

        self.path = path
        self._sheets: dict[str, Sheet] = {}
        with self._explain_errors():
            self._content = path.read_bytes()
            self._reader = fastexcel.read_excel(self._content)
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

    def cells(self, options: ReadOptions, notes: list[str]) -> Cells:
        """The table on the chosen sheet, or on the first that holds data."""
        if "sheet" in options:
            sheet: Sheet | None = self.sheet(options["sheet"])
        elif (sheet := next(self.data_sheets(), None)) and len(self.sheet_names) > 1:
            others = quoted((name for name in self.sheet_names if name != sheet.name), most=5)
            notes.append(f'Read the sheet "{sheet.name}", and not {others} (sheet).')
        if sheet is None or sheet.is_empty:
            raise InputError("It has no rows at all.")
        from injectlab.readers.excel.merged_cells import gap_notes  # It imports an XML parser.

        header = sheet.header(options, notes)
        notes += gap_notes(self._content, self.sheet_names.index(sheet.name), rows_above=header.end)
        frame = sheet.text[header.end :]
        for column in interruptible(lambda _: [*self._typed_columns(sheet, header.end, options)]):
            frame = frame.with_columns(column)
        rows = list(data_rows([frame], header, options, notes))
        return Cells(lambda: rows, optional=header.unnamed)

    def _read(self, name: str) -> Sheet:
        with self._explain_errors():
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
        text = text.select(
            pl.all().replace("", None).str.replace(r"^([0-9-]{10})[ T]00:00:00$", "$1")
        )
        first = loaded.selected_columns[0].absolute_index if loaded.width else 0
        return Sheet(name, self._restore_digits(name, text), first, loaded.visible == "visible")

    def _restore_digits(self, name: str, text: pl.DataFrame) -> pl.DataFrame:
        """Asked for text, fastexcel rounds numbers to nine places."""
        if not text.select(
            pl.any_horizontal(pl.all().str.contains(_AS_A_NUMBER_CELL).any())
        ).item():
            return text
        exact = []
        for shown, number in zip(text, self._load(name, "float").to_polars(), strict=True):
            rounded = shown.cast(pl.Float64, strict=False) != number
            changed = rounded & shown.str.contains(_AS_A_NUMBER_CELL)
            exact.append(
                pl.when(changed).then(number.cast(pl.String)).otherwise(shown).alias(shown.name)
            )
        return text.select(exact)

    def _typed_columns(self, sheet: Sheet, start: int, options: ReadOptions) -> Iterator[pl.Series]:
        """The columns whose cell types say more than their text. Each check rereads the sheet."""
        text = sheet.text[start:]

        def anywhere(pattern: str) -> bool:
            return bool(text.select(pl.any_horizontal(pl.all().str.contains(pattern).any())).item())

        if options.get("decimal_comma") or anywhere(_NEEDS_CELL_TYPES):
            # Only number cells and truth values can be read as Booleans.
            truths = self._load(sheet.name, "boolean").to_polars()[start:]
            for shown, truth in zip(text, truths, strict=True):
                yield _with_numbers(shown, truth.is_not_null(), options)
        # Times and durations are shown as datetimes at the start of the calendar.
        clocks = [c.name for c in text if c.count() and c.str.contains(_CALENDAR_START).all()]
        if clocks:
            others = {f"__UNNAMED__{name}": "string" for name in text.columns if name not in clocks}
            with self._explain_errors():
                typed = self._load(sheet.name, others, start).to_polars()
            for name in clocks:
                if (values := typed.to_series(int(name))).dtype == pl.Duration:
                    yield values.alias(name)
                elif text[name].str.contains("^(?:1899-12-31|1904-01-01)").all():
                    yield text[name].str.slice(11).replace("", "00:00:00")

    def _load(self, name: str, dtypes: Any, start: int = 0) -> Any:
        return self._reader.load_sheet(
            name, header_row=None, skip_rows=start, dtypes=dtypes, schema_sample_rows=None
        )

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        import fastexcel

        try:
            yield
        except PermissionError:
            raise AccessError(f'You may not read "{self.path}". Ask its owner.') from None
        except fastexcel.FastExcelError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"It is not a workbook, is damaged or has a password ({cause}). Save it again."
            ) from error


def _with_numbers(shown: pl.Series, is_typed: pl.Series, options: ReadOptions) -> pl.Series:
    """Number cells as numbers, or spelled like the text cells among them."""
    numbers = shown.cast(pl.Float64, strict=False).set(~is_typed, None)
    if numbers.count() and numbers.count() == shown.count():
        whole = shown.cast(pl.Int64, strict=False)
        return whole if whole.count() == shown.count() else numbers
    if options.get("decimal_comma") or shown.str.contains(f"^{PATTERNS[Kind.COMMA]}$").any():
        return shown.str.replace(".", ",", literal=True).zip_with(is_typed, shown)
    return shown


def _unread_cell(detail: str) -> str:
    """The text of a cell that fastexcel reports in place of reading: an error, or an ods time."""
    if clock := re.search(r"PT([0-9]+)H([0-9]+)M([0-9.]+)S", detail):
        return ":".join(part.zfill(2) for part in clock.groups())
    return next((text for kind, text in _ERRORS.items() if f"({kind})" in detail), "#VALUE!")

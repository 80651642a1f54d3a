"""What a workbook's own bytes say and fastexcel does not: its calendar, and how far it spreads."""

import re
from io import BytesIO
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile

import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from injectlab.readers.limits import MAX_SPARSE_CELLS, too_sparse

BOOK = "xl/workbook.xml"
_LINKS = "xl/_rels/workbook.xml.rels"
_MAX_CELLS_PER_VALUE = 100
_FILLED_CELL = r"""\sr\s*=\s*["'][A-Za-z]+[0-9]+["'][^/>]*>\s*<[^/]"""
_XLS_1904 = b"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00"  # The record Date1904, then CalcPrecision.
_XLSB_1904 = rb"(?s)\x99\x01[\x0c-\x7f](.)"  # The flags of the record BrtWbProp.
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Archive:
    """The files inside a workbook. An xls workbook has none."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._zip = ZipFile(BytesIO(content)) if content.startswith(b"PK") else None
        names = self._zip.namelist() if self._zip else []
        self._last_sheet = -1, b""
        self._members = {name.lower(): name for name in names}  # Their case is free.

    def read(self, name: str) -> bytes:
        """A file's content, which is empty if there is no such file."""
        member = self._members.get(name.lower())
        return self._zip.read(member) if self._zip and member else b""

    def sheet_xml(self, position: int) -> bytes:
        """The XML of a sheet, which is empty unless the workbook is xlsx."""
        if not (book := self.read(BOOK)):
            return b""
        if self._last_sheet[0] != position:
            self._last_sheet = position, self.read(self._sheet_file(book, position))
        return self._last_sheet[1]

    def _sheet_file(self, book: bytes, position: int) -> str:
        entry = fromstring(book).findall("{*}sheets/{*}sheet")[position]
        link = next(value for name, value in entry.items() if name.endswith("}id"))
        links = fromstring(self.read(_LINKS))
        target = next(e.attrib["Target"] for e in links if e.get("Id") == link)
        return "xl/" + target.removeprefix("/").removeprefix("xl/")

    @property
    def counts_from_1904(self) -> bool:
        """Whether day numbers start in 1904, as in workbooks from old Macs."""
        if self._zip is None:
            return _XLS_1904 in self._content
        if flags := re.search(_XLSB_1904, self.read("xl/workbook.bin")):
            return bool(flags[1][0] & 1)
        return re.search(rb"""date1904=["'](?:1|true)""", self.read(BOOK)) is not None

    def check_ods_extent(self) -> None:
        """As `check_xlsx_extent`, for all the sheets of an ods file, which are read together."""
        if not (content := self.read("content.xml")):
            return
        row = column = height = width = values = 0
        for _, element in iterparse(BytesIO(content)):
            match element.tag.removeprefix(_ODS):
                case "table-cell" | "covered-table-cell":
                    column += int(element.get(f"{_ODS}number-columns-repeated", 1))
                    if any(name.endswith("}value-type") for name in element.attrib):
                        height, width, values = -1, max(width, column), values + 1
                case "table-row":
                    row += int(element.get(f"{_ODS}number-rows-repeated", 1))
                    column, height = 0, row if height < 0 else height
                    element.clear()
                case "table":
                    _check_extent(element.get(f"{_ODS}name", ""), height, width, values)
                    row = height = width = values = 0


def check_xlsx_extent(name: str, xml: bytes) -> None:
    """Refuse a sheet that a stray cell makes huge. Its reader sets memory aside for every cell."""
    text = pl.Series([xml.decode(errors="replace")])
    # Most sheets pass by the length of their addresses alone, which is quicker to check.
    room = max(MAX_SPARSE_CELLS, _MAX_CELLS_PER_VALUE * text.str.count_matches("</c>").item())
    for length, width in (1, 26), (2, 702):
        digits = len(str(room // width))
        longer = f"[A-Za-z]{{{length + 1},}}[0-9]|[A-Za-z]+[0-9]{{{digits}}}"
        if not text.str.contains(rf"""r\s*=\s*["'](?:{longer})""").item():
            return
    cells = text.str.extract_all(_FILLED_CELL).explode().drop_nulls()
    if len(cells):
        addresses = cells.str.extract("[A-Za-z]+[0-9]+", 0)
        rows = addresses.str.extract("[0-9]+", 0).cast(pl.Int64)
        letters = addresses.str.strip_chars_end("0123456789").unique()
        columns = [xl_cell_to_rowcol(f"{letter.upper()}1")[1] for letter in letters]
        _check_extent(name, rows.top_k(1).item(), max(columns) + 1, len(cells), min(columns))


def _check_extent(name: str, height: int, width: int, values: int, first_column: int = 0) -> None:
    if height * (width - first_column) > max(MAX_SPARSE_CELLS, _MAX_CELLS_PER_VALUE * values):
        corner = xl_rowcol_to_cell(height - 1, width - 1)
        step = f'Delete the stray cells of the sheet "{name}", which reaches to {corner}.'
        raise too_sparse(height, width - first_column, step)

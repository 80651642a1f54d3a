"""The cells of an xlsx sheet that show a value in a spreadsheet, but do not hold it."""

import re
from collections.abc import Iterator

from injectlab.wording import count

_MERGED = rb'<mergeCell ref="([A-Z]+([0-9]+):[A-Z]+([0-9]+))"'
_FORMULA = rb'<c r="([A-Z]+[0-9]+)"(?: s="[0-9]+")?><f>[^<]*</f>(?:<v ?/>|<v>%s</v>)?</c>'


def gap_notes(book: bytes, cells: bytes, *, rows_above: int) -> Iterator[str]:
    """Notices of rows that are merged, below `rows_above`, and of formulas that never ran.

    `book` and `cells` are the XML of the workbook and of the sheet.
    """
    spans = re.findall(_MERGED, cells)
    if merged := [span for span, top, bottom in spans if rows_above < int(top) < int(bottom)]:
        yield (
            f"{count(len(merged), 'range')} of merged cells, such as {merged[0].decode()}: "
            "only the first row of each has the value."
        )
    # Libraries that write formulas leave the result out, or put 0 and ask for a calculation.
    result = b"0?" if b'fullCalcOnLoad="1"' in book else b""
    if b"<f>" in cells and (formulas := re.findall(_FORMULA % result, cells)):
        yield (
            f"{count(len(formulas), 'formula')} never calculated, such as {formulas[0].decode()}: "
            "read as empty or 0. Open the workbook in a spreadsheet and save it."
        )

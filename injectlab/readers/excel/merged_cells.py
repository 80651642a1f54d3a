"""The cells of an xlsx sheet that show a value in a spreadsheet, but do not hold it."""

import re
from collections.abc import Iterator
from io import BytesIO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from injectlab.wording import count

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_MERGED = rb'<mergeCell ref="([A-Z]+([0-9]+):[A-Z]+([0-9]+))"'
_FORMULA = rb'<c r="([A-Z]+[0-9]+)"(?: s="[0-9]+")?><f>[^<]*</f>(?:<v ?/>|<v>%s</v>)?</c>'


def gap_notes(content: bytes, sheet: int, *, rows_above: int) -> Iterator[str]:
    """Notices of rows that are merged, below `rows_above`, and of formulas that never ran."""
    if not content.startswith(b"PK"):
        return
    with ZipFile(BytesIO(content)) as archive:
        members = {name.lower(): name for name in archive.namelist()}  # Their case is free.
        if _BOOK not in members:
            return
        book, links = archive.read(members[_BOOK]), archive.read(members[_LINKS])
        cells = archive.read(members[_member(book, links, sheet).lower()])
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


def _member(book: bytes, links: bytes, sheet: int) -> str:
    """The name in the archive of the file that holds the sheet at a position."""
    entry = fromstring(book).findall("{*}sheets/{*}sheet")[sheet]
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(e.attrib["Target"] for e in fromstring(links) if e.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")

"""The rows of data among those below a header: empty rows and footers taken out, and announced."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from injectlab.readers.inference.headers import Row, TableHeader, filled, is_measure
from injectlab.readers.inference.margins import Margins
from injectlab.readers.inference.value_patterns import Kind, kind_of
from injectlab.readers.options import ReadOptions
from injectlab.wording import count

_TOTAL = r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt|totale|totaal|somme)\b.{0,20}"
_LAST_ROWS = 20


def data_rows(
    frames: Iterable[pl.DataFrame],
    header: TableHeader,
    options: ReadOptions,
    notes: list[str],
    margins: Margins | None = None,
) -> Iterator[pl.DataFrame]:
    """Name the columns of `frames` and keep the rows of data, in at least one batch."""
    footer = options.get("skip_footer", 0)
    last = held = pl.DataFrame(schema=dict.fromkeys(header.names, pl.String))
    left_out, first = 0, None
    for frame in frames:
        frame.columns = header.names
        if not options.get("keep_empty_rows") and (empty := empty_rows(frame)).any():
            left_out += int(empty.sum())
            frame = frame.filter(~empty)
        if footer:
            frame = pl.concat([held, frame], how="vertical_relaxed")
            frame, held = frame.head(-footer), frame.tail(footer)
        if len(frame):
            first = frame.head(1) if first is None else first
            last = frame.tail(_LAST_ROWS)
            yield frame
    if margins and len(held):
        above, below = _texts(last), _texts(held)
        stands_out = bool(_footer_notes(above + below))
        if not margins.is_footer(above, below[0], footer, stands_out=stands_out):
            notes.append("No footer like the first load's, so every row was kept (skip_footer).")
            yield held
    if first is None:
        yield last
    if left_out:
        notes.append(f"Left out {count(left_out, 'empty row')} (keep_empty_rows).")
    if first is not None and len(last) > 1 and (total := _total_label(_texts(first)[0])):
        notes.append(f'The first row, "{total}", may be a total. It was kept.')
    if "skip_footer" not in options:
        notes += _footer_notes(_texts(last))


def empty_rows(frame: pl.DataFrame) -> pl.Series:
    """Which rows hold nothing but spaces."""
    if frame.width and _is_full(frame.to_series()):
        return pl.Series([False]).new_from_index(0, len(frame))
    empty = pl.Series([True]).new_from_index(0, len(frame))
    for column in frame:
        if column.dtype == pl.String:
            empty &= column.alias("").str.strip_chars().eq_missing("") | column.is_null()
        else:
            empty &= column.alias("").is_null()
        if not empty.any():
            break
    return empty


def _is_full(column: pl.Series) -> bool:
    """Whether a quick look shows a value in every row: no text starts with any kind of space."""
    if column.has_nulls() or column.dtype != pl.String:
        return not column.has_nulls()
    return str(column.min()) >= "!" and str(column.max()) < "\x7f"


def _texts(frame: pl.DataFrame) -> list[Row]:
    return [["" if cell is None else str(cell) for cell in row] for row in frame.iter_rows()]


def _label(row: Row) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def _total_label(row: Row) -> str | None:
    return _label(row) if len(row) > 1 and re.fullmatch(_TOTAL, _label(row)) else None


def _footer_notes(rows: list[Row]) -> list[str]:
    if len(rows) < 2 or len(rows[0]) < 2:
        return []
    for place, row in enumerate(reversed(rows[1:]), 1):
        if place > 1 and (total := _total_label(row)):
            return [f'The row "{total}" may be a total. It was kept (skip_footer={place}).']
        if any(map(is_measure, row)):  # Only notes may stand below a total.
            break
    label = _label(rows[-1])
    usual = filled(rows[(len(rows) - 1) // 2])
    is_remark = 2 * filled(rows[-1]) < usual and kind_of(label) is Kind.TEXT
    if not (is_remark or _total_label(rows[-1])):
        return []
    return [f'The last row, "{label:.40}", may be a total or a remark. It was kept (skip_footer).']

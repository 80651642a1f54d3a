"""The rows of data among those below a header: empty rows and footers taken out, and announced."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from injectlab.readers.inference.headers import Row, TableHeader, filled
from injectlab.readers.inference.value_patterns import Kind, kind_of
from injectlab.readers.options import ReadOptions
from injectlab.wording import count

_TOTAL = r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt|totale|totaal|somme)\b.{0,20}"
_LAST_ROWS = 20


def data_rows(
    frames: Iterable[pl.DataFrame], header: TableHeader, options: ReadOptions, notes: list[str]
) -> Iterator[pl.DataFrame]:
    """Name the columns of `frames` and keep the rows of data, in at least one batch."""
    footer = options.get("skip_footer", 0)
    last = held = pl.DataFrame(schema=dict.fromkeys(header.names, pl.String))
    left_out, any_rows = 0, False
    for frame in frames:
        frame.columns = header.names
        if not options.get("keep_empty_rows") and (empty := empty_rows(frame)).any():
            left_out += int(empty.sum())
            frame = frame.filter(~empty)
        if footer:
            frame = pl.concat([held, frame], how="vertical_relaxed")
            frame, held = frame.head(-footer), frame.tail(footer)
        if len(frame):
            last, any_rows = frame.tail(_LAST_ROWS), True
            yield frame
    if not any_rows:
        yield last
    if left_out:
        notes.append(f"Left out {count(left_out, 'empty row')} (keep_empty_rows).")
    if "skip_footer" not in options:
        notes += _footer_notes(
            [["" if cell is None else str(cell) for cell in row] for row in last.iter_rows()]
        )


def empty_rows(frame: pl.DataFrame) -> pl.Series:
    """Which rows hold nothing but spaces."""
    empty = pl.repeat(True, len(frame), eager=True)
    for column in frame:
        if column.dtype == pl.String:
            empty &= (column.alias("").str.strip_chars() == "").fill_null(True)
        else:
            empty &= column.alias("").is_null()
        if not empty.any():
            break
    return empty


def _footer_notes(rows: list[Row]) -> list[str]:
    if len(rows) < 2 or len(rows[0]) < 2:
        return []
    first = next((cell.strip() for cell in rows[-1] if cell.strip()), "")
    usual = filled(rows[(len(rows) - 1) // 2])
    is_remark = 2 * filled(rows[-1]) < usual and kind_of(first) is Kind.TEXT
    if not (is_remark or re.fullmatch(_TOTAL, first)):
        return []
    return [f'The last row, "{first:.40}", may be a total or a remark. It was kept (skip_footer).']

"""The rows of data among those below a header. Empty rows, footers and totals are taken out."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import polars as pl

from injectlab.readers.bad_content import BadContentError
from injectlab.readers.inference.headers import Row, TableHeader, filled, is_measure, is_told
from injectlab.readers.inference.margins import Margins
from injectlab.readers.inference.totals import (
    Verdict,
    has_total_label,
    judge,
    label_of,
    may_be_total,
)
from injectlab.readers.inference.value_patterns import Kind, kind_of
from injectlab.readers.options import ReadOptions
from injectlab.wording import count

Frames = Callable[[], Iterable[pl.DataFrame]]
"""Starts a pass over some rows."""

_NEARBY_ROWS = 20
_MAX_SUMMARY_ROWS = 6  # Below a total there may be an average, a tax, or the date of the report.
_LABEL_COLUMNS = 30  # The end of every batch is searched for a total, which must be quick.


def data_rows(
    frames: Frames,
    header: TableHeader,
    options: ReadOptions,
    notes: list[str],
    margins: Margins | None = None,
    *,
    lines_below: int = 0,
) -> Iterator[pl.DataFrame]:
    """Name the columns of `frames` and keep the rows of data, in at least one batch.

    `frames` is called a second time only to check a row that may be a total. `lines_below` is how
    many more lines `skip_footer` would have to count, such as a closing fence.
    """

    def body(notes: list[str]) -> Iterator[pl.DataFrame]:
        rows = _filled_rows(frames(), header.names, options, notes)
        footer = options.get("skip_footer", 0)
        return _above_footer(rows, footer, margins, notes) if footer else rows

    rows, again = body(notes), lambda: body([])
    if "skip_footer" not in options:
        rows = _above_total(rows, again, notes, lines_below)
    if not is_told(options):
        rows = _below_total(rows, again, notes)
    batches = filter(len, rows)
    yield next(batches, pl.DataFrame(schema=dict.fromkeys(header.names, pl.String)))
    yield from batches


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


def _filled_rows(
    frames: Iterable[pl.DataFrame], names: list[str], options: ReadOptions, notes: list[str]
) -> Iterator[pl.DataFrame]:
    left_out = 0
    for frame in frames:
        frame.columns = names
        if not options.get("keep_empty_rows") and (empty := empty_rows(frame)).any():
            left_out += int(empty.sum())
            frame = frame.filter(~empty)
        if len(frame):
            yield frame
    if left_out:
        notes.append(f"Left out {count(left_out, 'empty row')} (keep_empty_rows).")


def _above_footer(
    frames: Iterable[pl.DataFrame], size: int, margins: Margins | None, notes: list[str]
) -> Iterator[pl.DataFrame]:
    """All but the last `size` rows, unless the option is only remembered and they are data."""
    last = held = pl.DataFrame()
    for frame in frames:
        frame, held = _split(held, frame, size)
        if len(frame):
            last = frame.tail(_NEARBY_ROWS)
            yield frame
    if margins and len(held):
        above, below = _texts(last), _texts(held)
        stands_out = _ends_in_remark(above + below) or any(map(has_total_label, below))
        if not margins.is_footer(above, below[0], size, stands_out=stands_out):
            notes.append("No footer like the first load's, so every row was kept (skip_footer).")
            yield held


def _above_total(
    frames: Iterable[pl.DataFrame], again: Frames, notes: list[str], lines_below: int
) -> Iterator[pl.DataFrame]:
    """All but a total at the end and the remarks below it. A doubtful total is refused."""
    held = tail = pl.DataFrame()
    size = height = 0
    for frame in frames:
        _, tail = _split(tail, frame.tail(_NEARBY_ROWS), _NEARBY_ROWS)
        size = min(_footer_size(_texts(tail[:, :_LABEL_COLUMNS])), len(held) + len(frame))
        frame, held = _split(held, frame, size)
        height += len(frame)
        yield frame
    last = _texts(tail)
    if size:
        nearby, (row, *below) = last[:-size], last[-size:]
        label, option = f'"{label_of(row):.40}"', f"skip_footer={size + lines_below}"
        if _is_fence(row):
            raise _doubtful(row, "closes a code fence, but there is text outside the fence", option)
        verdict = judge(row, nearby, _head(again(), height))
        if verdict is Verdict.TOTAL and all(filled(other) <= 1 for other in below):
            remarks = f", and {count(len(below), 'row')} below it" if below else ""
            notes.append(f"Left out the row {label}, which sums the others{remarks} (skip_footer).")
            return
        is_last = not any(is_measure(cell) for other in below for cell in other)
        if verdict is Verdict.TOTAL or (verdict is Verdict.DOUBTFUL and is_last):
            raise _doubtful(row, "may be a total of the rows above it", option)
        yield held
        if verdict is Verdict.DOUBTFUL:
            notes.append(f"The row {label} may be a total. It was kept ({option}).")
        elif has_total_label(row) and is_last:
            notes.append(f"The row {label} was kept, as it does not sum the others ({option}).")
            return
    if _ends_in_remark(last):
        label = f'"{label_of(last[-1]):.40}"'
        notes.append(f"The last row, {label}, may be a remark. It was kept (skip_footer).")


def _below_total(
    frames: Iterable[pl.DataFrame], again: Frames, notes: list[str]
) -> Iterator[pl.DataFrame]:
    """All but a total in the first row."""
    frames = filter(len, frames)
    if (first := next(frames, None)) is None:
        return
    if has_total_label(row := _texts(first.head(1))[0]):
        first = pl.concat([first, *islice(frames, 1)], how="vertical_relaxed")
        nearby, label = _texts(first[1:_NEARBY_ROWS]), label_of(row)
        others = (frame[0 if number else 1 :] for number, frame in enumerate(again()))
        if nearby and label not in map(label_of, nearby):  # If it comes again, it is a category.
            if judge(row, nearby, others) is Verdict.TOTAL:
                notes.append(f'Left out the first row, "{label}", which sums the others (header).')
                first = first[1:]
            else:
                notes.append(f'The first row, "{label}", may be a total. It was kept.')
    yield first
    yield from frames


def _footer_size(rows: list[Row]) -> int:
    """How many last rows may be a total or a closing fence, and what stands below it."""
    if len(rows) < 2 or len(rows[0]) < 2:
        return 0
    with_figures = 0
    for size, row in enumerate(reversed(rows[1:]), 1):
        if has_total_label(row):
            return size
        if not with_figures and (_is_fence(row) or may_be_total(row, rows[:-size])):
            return size
        with_figures += any(map(is_measure, row))
        if with_figures > _MAX_SUMMARY_ROWS:
            break
    return 0


def _is_fence(row: Row) -> bool:
    return row[0].strip() == "```" and filled(row) == 1


def _ends_in_remark(rows: list[Row]) -> bool:
    is_short = len(rows) > 1 and 2 * filled(rows[-1]) < filled(rows[(len(rows) - 1) // 2])
    return is_short and kind_of(label_of(rows[-1])) is Kind.TEXT


def _doubtful(row: Row, cause: str, option: str) -> BadContentError:
    return BadContentError(
        "The row ",
        f'"{", ".join(filter(None, row)):.60}"',
        f" {cause}. Give {option} to end the table above it, or skip_footer=0 to keep it.",
    )


def _split(held: pl.DataFrame, frame: pl.DataFrame, size: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of both frames, cut before the last `size`."""
    if len(held):
        frame = pl.concat([held, frame], how="vertical_relaxed")
    return (frame.head(-size), frame.tail(size)) if size else (frame, pl.DataFrame())


def _head(frames: Iterable[pl.DataFrame], height: int) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield frame.head(max(height, 0))
        height -= len(frame)


def _texts(frame: pl.DataFrame) -> list[Row]:
    return [["" if cell is None else str(cell) for cell in row] for row in frame.iter_rows()]

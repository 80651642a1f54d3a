"""Where a table starts among the rows of a file or sheet, and what its columns are called."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile, zip_longest

from injectlab import wording
from injectlab.errors import InputError
from injectlab.readers.bad_content import BadContentError
from injectlab.readers.inference.units import is_unit
from injectlab.readers.inference.value_patterns import DATES, NUMBERS, Kind, kind_of
from injectlab.readers.limits import check_width
from injectlab.readers.options import ReadOptions

Row = Sequence[str]

SAMPLE_ROWS = 100
MAX_TITLE_ROWS = 50
YEARS = range(1800, 2101)
_MAX_LABEL_ROWS = 5
_MEASURES = {*NUMBERS, *DATES, Kind.TIME}


@dataclass(frozen=True)
class TableHeader:
    """The `names` of the columns, of which `unnamed` were made up. Data starts at row `end`."""

    names: list[str]
    unnamed: frozenset[str]
    end: int


def find_header(rows: Sequence[Row], options: ReadOptions, notes: list[str]) -> TableHeader:
    """The header among the first `rows`, where an empty cell is `""`."""
    used = [number for number, row in enumerate(rows) if any(map(str.strip, row))]
    start = options["skip_rows"] if "skip_rows" in options else header_position(rows)
    start = next((number for number in used if number >= start), len(rows))
    if start == len(rows):
        cause = f"after the first {options['skip_rows']:,} (skip_rows)" if used else "at all"
        raise InputError(f"It has no rows {cause}.")
    if start > used[0] and "skip_rows" not in options:
        notes.append(skipped_note(rows, start))
    height = options.get("header_rows", 1) if options.get("header", True) else 0
    if not is_told(options) and start == used[-1] and not are_names(rows[start]):
        height = 0
        notes.append("The only row was read as data, not as a header (header).")
    below = [rows[number] for number in used if number >= start + height]
    texts = (
        _join_header_rows(rows[start : start + height]) if height else [""] * max(map(len, below))
    )
    check_width(len(texts))
    end = min(start + height, len(rows))
    if height and below and not is_told(options):
        measured = _measured_columns(below)
        if warning := _header_warning(texts, below, measured, start):
            notes.append(warning)
        elif _has_units_row(below, measured, notes):
            end = next(number for number in used if number >= end) + 1
    names = distinct_names(texts, notes)
    unnamed = frozenset(
        name for name, text in zip(names, texts, strict=True) if height and not text
    )
    return TableHeader(names, unnamed, end)


def is_told(options: ReadOptions) -> bool:
    """Whether the options say which rows are the header, so that all below it are data."""
    return "header" in options or "header_rows" in options


def skipped_note(rows: Sequence[Row], start: int) -> str:
    """The notice that the rows above `start` are not part of the table."""
    title = next(cell.strip() for row in rows for cell in row if cell.strip())
    skipped = wording.count(start, "row")
    return f'Skipped {skipped} above the table, from "{title:.40}" (skip_rows).'


def header_position(rows: Sequence[Row]) -> int:
    """The first row that fills the table's width, if only titles and remarks stand above it."""
    if rows and filled(rows[0]) == max(map(len, rows)) > 0 and not _is_remark(rows[0]):
        return 0  # No row can be wider.
    counts = list(map(filled, rows))
    used = [number for number, cells in enumerate(counts) if cells]
    if not used:
        return 0
    # One overlong row must not make the header look like a title.
    width = sorted(filter(None, counts))[-1 - len(used) // 10]
    for place, number in enumerate(used[:MAX_TITLE_ROWS]):
        if _may_be_title(rows[number], counts[number : used[-1] + 1], width):
            continue
        if counts[number] > width - (1 if place else 2) or not _is_outdone(rows[number:], width):
            return number if place and _is_better_header(rows, number, used) else used[0]
    return used[0]


def distinct_names(texts: Sequence[str], notes: list[str]) -> list[str]:
    """A second `a` becomes `a_2`, and a third column without a name `column_3`."""
    taken, names, repeats = set(texts), [], []
    used: set[str] = set()
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for position, text in enumerate(texts, 1):
        name = stem = text or f"column_{position}"
        if name in used or (not text and name in taken):
            name = next(new for number in numbers[stem] if (new := f"{stem}_{number}") not in taken)
            repeats += [name] if text else []
        taken.add(name)
        used.add(name)
        names.append(name)
    if repeats:
        notes.append(f"Repeated column names were numbered: {wording.quoted(repeats)}.")
    return names


def filled(row: Row) -> int:
    """How many cells hold more than spaces."""
    return sum(map(bool, map(str.strip, row)))


def is_measure(cell: str) -> bool:
    """Whether a cell holds a number, a date or a time."""
    return kind_of(cell.strip()) in _MEASURES


def are_names(row: Row) -> bool:
    """Whether a row holds only words, or words and then a series of years or days."""
    return not any(map(is_measure, row)) or _is_series(row)


def _is_series(row: Row) -> bool:
    """Whether a row's figures are years or days in order, as they stand over columns."""
    figures = [cell.strip() for cell in row if is_measure(cell)]
    are_years = all(cell.isdecimal() and len(cell) == 4 and int(cell) in YEARS for cell in figures)
    are_days = len(figures) > 2 and all(kind_of(cell) is Kind.ISO_DATE for cell in figures)
    in_order = sorted(set(figures)) in (figures, figures[::-1])
    return len(figures) > 1 and (are_years or are_days) and in_order


def _may_be_title(row: Row, counts: Sequence[int], width: int) -> bool:
    """Whether a row is far narrower than the table, a remark, or set apart by an empty row.

    `counts` are the filled cells in it and in each row below.
    """
    is_remark = counts[0] != width and _is_remark(row)
    next_unlike = next((cells for cells in counts if not 0 < cells < width), width)
    return 2 * counts[0] <= width or is_remark or not next_unlike


def _is_remark(row: Row) -> bool:
    return re.match(r"# |//|.*:$", row[0].strip()) is not None


def _is_outdone(rows: Sequence[Row], width: int) -> bool:
    """Whether the next row is a better header: it is full of words, with numbers under it."""
    measures = [sum(map(is_measure, row)) for row in rows[:5]]
    data = next((number for number, found in enumerate(measures) if found), 0)
    return data > 1 and measures[data] > 1 and len(set(filter(None, rows[data - 1]))) >= width


def _is_better_header(rows: Sequence[Row], number: int, used: list[int]) -> bool:
    """Whether row `number` is a better header than the first of the narrow rows above it."""
    first, cells = rows[used[0]], [cell for cell in rows[number] if cell.strip()]
    stands_out = not rows[number][0].strip() or not _is_series(rows[used[-1]])
    if 2 * filled(first) <= len(cells) and _is_series(cells) and stands_out:
        return True
    if is_measure(cells[0]) and not _is_series(cells):
        return False
    if number == used[-1] and filled(first) > 1:
        return False
    after_gap = not filled(rows[number - 1])
    only_words = not any(map(is_measure, cells))
    over_figures = any(is_measure(cell) for row in rows[number + 1 :][:5] for cell in row)
    if filled(first) > 1:  # It may itself be a header, with some names left out.
        is_narrow = len(first) < len(rows[number]) or 2 * filled(first) <= len(cells)
        return (after_gap and is_narrow) or (only_words and over_figures and len(cells) > 2)
    is_phrase = re.search(r"\W", "".join(first).strip()) is not None
    if after_gap or (only_words and len(cells) > 2):
        return True
    if not only_words:  # Years may be column names, but "name," above "Ana,3" may be a header too.
        return len(cells) > 2 and (is_phrase or len(first) == 1)
    return over_figures or (is_phrase and len(first) > 1 and bool(first[0].strip()))


def _join_header_rows(rows: Sequence[Row]) -> list[str]:
    """One name for each column. In an upper row, a text spans the empty cells to its right."""
    parts: list[list[str]] = []
    spanning = [""] * (len(rows) - 1)
    for *upper, last in zip_longest(*rows, fillvalue=""):
        if any(cell.strip() for cell in (*upper, last)):
            spanning = [new.strip() or old for new, old in zip(upper, spanning, strict=True)]
            parts.append([*spanning, last.strip()])
        else:
            parts.append([])
    return [" ".join(filter(None, texts)) for texts in parts]


def _measured_columns(rows: Sequence[Row]) -> list[int]:
    """The positions of the columns that hold numbers, dates or times."""
    samples = rows[min(_MAX_LABEL_ROWS, len(rows) - 1)], rows[-1]  # The last may be a note.
    model = max(samples, key=lambda row: sum(map(is_measure, row)))
    return [position for position, cell in enumerate(model) if is_measure(cell)]


def _cells(row: Row, positions: Sequence[int]) -> list[str]:
    return [row[position].strip() for position in positions if position < len(row)]


def _header_warning(names: Row, below: Sequence[Row], measured: list[int], start: int) -> str:
    """The notice that the header, which is row `start`, may be a title or data, if it may."""
    if not all(names) and _is_series(below[0]) and not _is_series(below[-1]):
        return f"The first row of data may be the header (skip_rows={start + 1} or header_rows=2)."
    figures = _cells(names, measured)
    if figures and all(map(is_measure, figures)) and not _is_series(names):
        return "The first row was taken as the header, but looks like data (header)."
    return ""


def _has_units_row(below: Sequence[Row], measured: list[int], notes: list[str]) -> bool:
    """Whether the first row `below` the header holds nothing but units.

    Other words above figures are refused if one is a unit, and else get a notice.
    """

    def words(row: Row) -> list[str]:
        return [cell for cell in _cells(row, measured) if kind_of(cell) is Kind.TEXT]

    def is_label_row(row: Row) -> bool:
        return len(words(row)) > sum(map(is_measure, _cells(row, measured)))

    labels = list(takewhile(is_label_row, below))
    height = len(labels)
    if not 0 < height <= _MAX_LABEL_ROWS or any(map(is_label_row, below[height:][:2])):
        return False
    cells = [cell.strip() for row in labels for cell in row]
    texts = [cell for cell in cells if kind_of(cell) not in (Kind.BLANK, Kind.MISSING)]
    quotation = f'"{", ".join(texts):.60}"'
    above_figures = [word for row in labels for word in words(row)]
    # A word that comes again further down, such as "absent", is a value.
    may_be_data = len(labels[0]) < 2 or any(map(is_measure, cells))
    may_be_data |= any(word in above_figures for row in below[height:] for word in words(row))
    is_one_letter = len("".join(above_figures)) == 1 and above_figures[0].isalpha()  # Or a grade.
    if height == 1 and not (may_be_data or is_one_letter) and all(map(is_unit, texts)):
        notes.append(
            f"Left out the row of units, {quotation} (header_rows=2 adds it to the names)."
        )
        return True
    rows = "row" if height == 1 else f"{height} rows"
    option = f"header_rows={height + 1}"
    if not may_be_data and any(map(is_unit, above_figures)):
        raise BadContentError(
            f"The {rows} under the header, ",
            quotation,
            f", may be units or more of the header. Give {option} to add that to the column "
            "names, or header=True to keep it as data.",
        )
    notes.append(f"The first {rows} of data may be units or more of the header ({option}).")
    return False

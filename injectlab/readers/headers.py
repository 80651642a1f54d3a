"""Where a table starts among the rows of a file or sheet, and what its columns are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, zip_longest

from injectlab import wording
from injectlab.errors import InputError
from injectlab.readers.options import ReadOptions
from injectlab.readers.spellings import DATES, NUMBERS, Kind, kind_of

Row = Sequence[str]

MOST_TITLE_ROWS = 50
_MEASURES = {*NUMBERS, *DATES, Kind.TIME}
_TOTAL = r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt|totale|totaal|somme)\b.{0,20}"


@dataclass(frozen=True)
class Header:
    """The `names` of the columns, of which `unnamed` were made up. Data starts at row `end`."""

    names: list[str]
    unnamed: frozenset[str]
    end: int


def find_header(rows: Sequence[Row], options: ReadOptions, notes: list[str]) -> Header:
    """The header among the first `rows`, where an empty cell is `""`."""
    filled = [number for number, row in enumerate(rows) if _filled(row)]
    start = options["skip_rows"] if "skip_rows" in options else header_position(rows)
    start = next((number for number in filled if number >= start), len(rows))
    if start == len(rows):
        cause = f"after the first {options['skip_rows']:,} (skip_rows)" if filled else "at all"
        raise InputError(f"It has no rows {cause}.")
    if start > filled[0] and "skip_rows" not in options:
        title = next(cell.strip() for cell in rows[filled[0]] if cell.strip())
        skipped = wording.count(start, "row")
        notes.append(f'Skipped {skipped} above the table, from "{title:.40}" (skip_rows).')
    height = options.get("header_rows", 1) if options.get("header", True) else 0
    below = [row for row in rows[start + height :] if _filled(row)]
    texts = _joined(rows[start : start + height]) if height else [""] * max(map(len, below))
    if not {"header", "header_rows"} & options.keys():
        notes += _doubts(texts, below)
    names = distinct_names(texts, notes)
    unnamed = frozenset(name for name, text in zip(names, texts, strict=True) if not text)
    return Header(names, unnamed, start + height)


def header_position(rows: Sequence[Row]) -> int:
    """The first row that fills the table's width, if only titles and remarks stand above it."""
    filled = [number for number, row in enumerate(rows) if _filled(row)]
    if not filled:
        return 0
    # One overlong row must not make the header look like a title.
    widths = sorted(_filled(rows[number]) for number in filled)
    width = widths[-1 - len(widths) // 10]
    for place, number in enumerate(filled[:MOST_TITLE_ROWS]):
        if not _may_be_title(rows[number : filled[-1] + 1], width):
            return number if place and _heads(rows, number, filled[:place]) else filled[0]
    return filled[0]


def distinct_names(texts: Sequence[str], notes: list[str]) -> list[str]:
    """A second `a` becomes `a_2`, and a third column without a name `column_3`."""
    taken, names, repeats = set(texts), [], []
    used: set[str] = set()
    for position, text in enumerate(texts, 1):
        name = stem = text or f"column_{position}"
        if name in used or (not text and name in taken):
            name = next(new for number in count(2) if (new := f"{stem}_{number}") not in taken)
            repeats += [name] if text else []
        taken.add(name)
        used.add(name)
        names.append(name)
    if repeats:
        notes.append(f"Repeated column names were numbered: {wording.quoted(repeats)}.")
    return names


def footer_notes(rows: Sequence[Row]) -> list[str]:
    """A notice if the last of `rows`, none of them empty, does not look like data."""
    if len(rows) < 2 or len(rows[0]) < 2:
        return []
    first = next((cell.strip() for cell in rows[-1] if cell.strip()), "")
    usual = _filled(rows[(len(rows) - 1) // 2])
    alone = 2 * _filled(rows[-1]) < usual and kind_of(first) is Kind.TEXT
    if not (alone or re.fullmatch(_TOTAL, first)):
        return []
    return [f'The last row, "{first:.40}", may be a total or a remark. It was kept (skip_footer).']


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_measure(cell: str) -> bool:
    return kind_of(cell.strip()) in _MEASURES


def _may_be_title(rows: Sequence[Row], width: int) -> bool:
    """Whether the first of `rows` is far narrower than the table, a remark, or set apart."""
    filled = _filled(rows[0])
    is_remark = filled != width and re.match(r"# |//|.*:$", rows[0][0].strip())
    next_unlike = next((row for row in rows if not 0 < _filled(row) < width), rows[0])
    return 2 * filled <= width or bool(is_remark) or not _filled(next_unlike)


def _heads(rows: Sequence[Row], number: int, titles: list[int]) -> bool:
    """Whether row `number` is a better header than the first of the narrow rows above it."""
    cells = [cell for cell in rows[number] if cell.strip()]
    if _is_measure(cells[0]):
        return False
    if not _filled(rows[number - 1]):
        return True
    first = rows[titles[0]]
    has_measures = any(map(_is_measure, cells))
    if _filled(first) > 1 or not first[0].strip():  # As in ",value" above "a,1".
        return not has_measures and len(cells) > 2 and len(set(cells)) == len(cells)
    measures_below = any(_is_measure(cell) for row in rows[number + 1 :][:5] for cell in row)
    is_phrase = re.search(r"\W", first[0].strip()) is not None
    if has_measures:  # Years may head columns, but so may "name," stand above "Ana,3".
        return len(cells) > 2 and (is_phrase or len(first) == 1)
    return is_phrase or measures_below or len(cells) > 2


def _joined(rows: Sequence[Row]) -> list[str]:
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


def _doubts(names: Row, below: Sequence[Row]) -> list[str]:
    """Notices that the header may be data, or go on in the next row."""
    if not below:
        return []
    measured = [position for position, cell in enumerate(below[-1]) if _is_measure(cell)]

    def cells(row: Row) -> list[str]:
        return [row[position] for position in measured if position < len(row)]

    if cells(names) and all(map(_is_measure, cells(names))):
        return ["The first row was taken as the header, but looks like data (header)."]
    kinds = [kind_of(cell.strip()) for cell in cells(below[0])]
    only_words = Kind.TEXT in kinds and set(kinds) <= {Kind.TEXT, Kind.BLANK}
    if only_words and len(below) > 2 and all(map(_is_measure, filter(None, cells(below[1])))):
        return ["The first row of data may be units or more of the header (header_rows)."]
    return []

"""Finding a table below more lines of notes than the search for a title looks at."""

import re
from collections.abc import Sequence
from statistics import median_low

from injectlab.readers.inference.headers import (
    Row,
    are_names,
    filled,
    header_position,
    is_measure,
)

MAX_PREAMBLE_ROWS = 2_000
_MIN_ROWS = 10
_COMMENT = re.compile(r"\s*(?:[#%!;]+(?:\s|$)|##|//)")


def may_be_preamble(rows: Sequence[Row]) -> bool:
    """Whether the best header among a file's first rows may be only a line of its notes."""
    header = rows[header_position(rows)] if rows else []
    return len(rows) > _MIN_ROWS and _width(header) <= 2


def table_start(rows: Sequence[Row]) -> int | None:
    """The first row of names that is wider than the notes, and has rows of data below it.

    Unless an empty row sets it apart, it must be twice as wide.
    """
    used = [(number, width) for number, row in enumerate(rows) if (width := _width(row))]
    if len(used) <= _MIN_ROWS:
        return None
    usual = median_low(width for _, width in used[:_MIN_ROWS])
    for place, (number, width) in enumerate(used[:-1]):
        after_gap = place > 0 and used[place - 1][0] < number - 1
        if width < (usual + 1 if after_gap else 2 * usual) or not are_names(rows[number]):
            continue
        if place == 0:
            return None
        below = used[place + 1 : place + 4]
        if not all(usual < other <= width for _, other in below[:2]):
            continue
        has_figures = any(is_measure(cell) for at, _ in below for cell in rows[at])
        if has_figures or all(_COMMENT.match(rows[at][0]) for at, _ in used[:place]):
            return number if place >= _MIN_ROWS and used[0][1] < width else None
    return None


def _width(row: Row) -> int:
    """How far a row's values reach. A comment is one value, whatever marks it holds."""
    if not filled(row):
        return 0
    if _COMMENT.match(row[0]):
        return 1
    return next(at for at in range(len(row), 0, -1) if row[at - 1].strip())

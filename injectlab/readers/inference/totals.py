"""Telling a row of totals from a row of data, by its label and by adding up the other rows."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from math import isclose

import polars as pl

from injectlab.readers.inference.conversion import without_accounting_marks
from injectlab.readers.inference.headers import Row, is_measure
from injectlab.readers.inference.value_patterns import GROUP_MARKS, Kind, kind_of

_WORD = (
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt|totale|totaal|somme"
    r"|suma|razem|итого|всего|合计|总计|合計|総計|합계)"
)
_BARE_LABEL = re.compile(rf"(?i)\W*{_WORD}\W*")
_LABEL = re.compile(rf"(?i)\W*{_WORD}\b.{{0,20}}|.{{1,20}} totals?\W*|all|overall")
_ROUNDING = 0.01  # How far a total may be from the sum of figures that were rounded.


class Verdict(Enum):
    """What a row that may be a total turns out to be."""

    TOTAL = auto()
    DOUBTFUL = auto()
    DATA = auto()


def label_of(row: Row) -> str:
    """The first cell that holds anything."""
    return next((cell.strip() for cell in row if cell.strip()), "")


def has_total_label(row: Row) -> bool:
    """Whether a row starts with a word such as Total."""
    return len(row) > 1 and _LABEL.fullmatch(label_of(row)) is not None


def may_be_total(row: Row, nearby: Sequence[Row]) -> bool:
    """A quick test: the row has such a label, or has figures and starts unlike the rows nearby."""
    return has_total_label(row) or (_is_odd(row, nearby, 0) and any(map(is_measure, row[1:])))


def judge(row: Row, nearby: Sequence[Row], others: Iterable[pl.DataFrame]) -> Verdict:
    """Compare a row that `may_be_total` with all the `others`, of which some are `nearby`."""
    pairs = _figures_and_sums(row, others)
    exact = [any(isclose(*pair, abs_tol=1e-6) for pair in both) for both in pairs]
    evidence = [(figure, total) for both in pairs for figure, total in both if figure]
    adds_up = bool(evidence) and all(exact)
    if not has_total_label(row):
        is_short = len(nearby) < 3  # Rows that are numbered 1, 2 and 3 add up too.
        return Verdict.DOUBTFUL if adds_up and not is_short else Verdict.DATA
    label, *rest = (cell for cell in row if _sort_of(cell) != "empty")
    odd = [column for column in range(len(row)) if _is_odd(row, nearby, column)]
    is_bare = _BARE_LABEL.fullmatch(label) is not None  # "Total Recall" may be a film.
    if adds_up and len(rest) == len(pairs) and (odd or (is_bare and not _is_chance(row, nearby))):
        return Verdict.TOTAL
    is_near = any(
        isclose(figure, total, rel_tol=_ROUNDING) or isclose(2 * figure, total)  # With subtotals.
        for figure, total in evidence
    )
    is_misfit = (is_bare and odd) or row.index(label) in odd
    has_figures = any(map(is_measure, nearby[-1]))
    return Verdict.DOUBTFUL if is_near or (is_misfit and has_figures) else Verdict.DATA


def _is_chance(row: Row, nearby: Sequence[Row]) -> bool:
    """Whether a row that looks like data may add up by chance.

    It may if its label is also a value, or if its only figure has one digit or is another row's.
    The figure is no cause for doubt in a grand total, as no company or place has that name.
    """
    figures = {at: cell.strip() for at, cell in enumerate(row) if re.search("[1-9]", cell)}
    if label_of(row) in map(label_of, nearby):
        return True
    if "grand " in label_of(row).lower():
        return False
    return len(figures) == 1 and any(
        len(figure) == 1 or any(other[at].strip() == figure for other in nearby)
        for at, figure in figures.items()
    )


def _is_odd(row: Row, nearby: Sequence[Row], column: int) -> bool:
    """Whether no row nearby has the same sort of cell in this column."""
    sort = _sort_of(row[column])
    return all(_sort_of(other[column]) != sort for other in nearby)


def _sort_of(cell: str) -> str:
    if kind_of(cell.strip()) in (Kind.BLANK, Kind.MISSING):
        return "empty"
    return "measure" if is_measure(cell) else "text"


def _figures_and_sums(row: Row, others: Iterable[pl.DataFrame]) -> list[list[tuple[float, float]]]:
    """For each number in the row: its value and its column's sum, under each decimal mark."""
    figures = {
        (column, mark): figure
        for mark in ".,"
        for column, figure in enumerate(_numbers(pl.Series(row, dtype=pl.String), mark))
        if figure is not None
    }
    sums = dict.fromkeys(figures, 0.0)
    for frame in others if figures else ():
        for column, mark in sums:
            sums[column, mark] += float(_numbers(frame.to_series(column), mark).sum())
    columns = sorted({column for column, _ in figures})
    return [[(figures[k], sums[k]) for k in figures if k[0] == column] for column in columns]


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    """The cells as floats, if `mark` is the decimal mark. What is not a number becomes null."""
    if cells.dtype == pl.String:
        thousands = "," if mark == "." else "."
        marks = dict.fromkeys([thousands, " ", "%", *GROUP_MARKS], "") | {mark: ".", "\u2212": "-"}
        cells = without_accounting_marks(cells.alias("")).str.replace_many(marks)
    elif not cells.dtype.is_numeric():
        cells = cells.clear()
    return cells.cast(pl.Float64, strict=False).fill_nan(None)

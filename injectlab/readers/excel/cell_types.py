"""Putting back what is lost when a sheet is read as text: digits, times, and what was text."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.inference.value_patterns import NUMBERS, PATTERNS, Kind, is_kind
from injectlab.readers.options import ReadOptions

NUMBER_CELL = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]{1,9})?$"
_LIKE_TYPED = [*(NUMBERS & PATTERNS.keys()) - {Kind.NOT_FINITE}, Kind.BOOLEAN]


def with_all_digits(shown: pl.Series, numbers: pl.Series) -> pl.Series:
    """Asked for text, fastexcel rounds numbers to nine places."""
    rounded = (shown.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    if not rounded.any():
        return shown
    rounded &= shown.str.contains(NUMBER_CELL).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, shown).alias(shown.name)


class TypedColumns:
    """The columns of `shown`, corrected by the types of their cells.

    `load` reads the same rows with the types that it is given. Each call parses the sheet again.

    Attributes:
        strings: The positions of the columns with a text cell that only looks like a number.
        numbers: The positions of the columns that hold number cells alone.
    """

    def __init__(
        self,
        shown: pl.DataFrame,
        load: Callable[[Any], pl.DataFrame],
        options: ReadOptions,
        *,
        from_1904: bool,
    ) -> None:
        self._load, self._options = load, options
        self._zero = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 31)
        self.strings: set[int] = set()
        self.numbers: set[int] = set()
        # Times and durations are shown as datetimes, counted from the start of the calendar.
        early = r"^(?:1899|190[0-9]|191[0-9])-[0-9]{2}-[0-9]{2}(?: [0-9:.]+)?$"
        uniform = f"{NUMBER_CELL}|^(?:true|false)$"
        clocks = {c.name for c in shown if _all_match(c, early)}
        plain = {c.name for c in shown if _all_match(c, uniform)}
        others = {f"__UNNAMED__{n}": "string" for n in set(shown.columns) - clocks - plain}
        try:
            typed = load(others) if clocks or plain else shown
        except InputError:  # fastexcel finds no type for times among durations.
            typed = load(others | dict.fromkeys(self._mixed(clocks, shown.columns), "duration"))
        self.frame = pl.DataFrame(
            [
                self._clocks(column, cells)
                if column.name in clocks
                else self._values(column, cells)
                for column, cells in zip(shown, typed, strict=True)
            ]
        )

    @cached_property
    def _floats(self) -> pl.DataFrame:
        return self._load("float")

    @cached_property
    def _truths(self) -> pl.DataFrame:
        """Only number cells and truth values can be read as Booleans."""
        return self._load("boolean")

    def _mixed(self, clocks: set[str], columns: list[str]) -> Iterator[str]:
        for name in clocks:
            try:
                self._load({f"__UNNAMED__{other}": "string" for other in columns if other != name})
            except InputError:
                yield f"__UNNAMED__{name}"

    def _clocks_among_words(self, shown: pl.Series) -> pl.Series:
        """Times as text such as 25:10:00, unless the column holds real dates."""
        if not shown.str.contains("^(?:1899-12-31|190[04]-01-[0-9]{2} )").any():
            return shown
        moments = shown.str.replace("^([0-9-]{10})$", "$1 00:00:00")
        elapsed = moments.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False) - self._zero
        if not elapsed.dt.total_days().is_between(0, 31).all():
            return shown
        hours = elapsed.dt.total_hours().cast(pl.String).str.zfill(2)
        return (hours + moments.str.slice(13)).fill_null(shown).alias(shown.name)

    def _values(self, shown: pl.Series, typed: pl.Series) -> pl.Series:
        position = int(shown.name)
        if typed.dtype == pl.Boolean:
            return shown
        if typed.dtype.is_numeric():
            return self._numbers(with_all_digits(shown, typed.cast(pl.Float64)))
        shown = self._clocks_among_words(shown)
        stripped = shown.str.strip_chars()
        alike = is_kind(stripped, *_LIKE_TYPED)
        if not alike.any():
            return shown
        is_typed = self._truths.to_series(position).is_not_null()
        if is_typed.any():
            shown = with_all_digits(shown, self._floats.to_series(position))
        if not (alike & ~is_typed & ~stripped.is_in(self._options.get("null_values", []))).any():
            return self._numbers(shown)
        if "decimal_comma" not in self._options:
            self.strings.add(position)
        has_commas = self._options.get("decimal_comma") or is_kind(stripped, Kind.COMMA).any()
        if has_commas:  # The number cells are spelled like the text cells among them.
            return shown.str.replace(".", ",", literal=True).zip_with(is_typed, shown)
        return shown

    def _numbers(self, shown: pl.Series) -> pl.Series:
        self.numbers.add(int(shown.name))
        if shown.str.contains("^-?[0-9]{14}").any():  # As text, these would seem too precise.
            for dtype in pl.Int64, pl.Float64:
                if (values := shown.cast(dtype, strict=False)).count() == shown.count():
                    return values
        return shown

    def _clocks(self, shown: pl.Series, typed: pl.Series) -> pl.Series:
        if typed.dtype == pl.Duration:
            return typed.alias(shown.name)
        if shown.str.starts_with(str(self._zero.date())).all():
            return shown.str.slice(11).replace("", "00:00:00")
        if typed.dtype != pl.Datetime:
            return shown
        elapsed = (typed - self._zero).alias(shown.name)
        days = elapsed.dt.total_days()
        has_time = (shown.str.len_bytes() > 10).any() or (days == 0).any()
        return elapsed if has_time and days.is_between(-31, 31).all() else shown


def _all_match(column: pl.Series, pattern: str) -> bool:
    return bool(column.count() and column.head(10).str.contains(pattern).all()) and bool(
        column.str.contains(pattern).all()
    )

"""A table's profile, and how a notebook and a terminal show it."""

from dataclasses import dataclass
from math import ceil

import polars as pl

from injectlab import display
from injectlab.results import Result
from injectlab.tables.columns import require_columns
from injectlab.tables.profiling.measure import ColumnStatistics
from injectlab.wording import count

_BARS = "·▁▂▃▄▅▆▇█"
_MAX_CHARACTERS = 30
_HEADINGS = ["name", "type", "nulls", "distinct", "min", "max", "values"]


@dataclass(frozen=True, repr=False)
class Profile(Result):
    """What a table's columns hold. `profile["price"]` gives one column's figures."""

    table: str
    rows: int
    columns: tuple[ColumnStatistics, ...]

    def __getitem__(self, name: str) -> ColumnStatistics:
        by_name = {column.name: column for column in self.columns}
        require_columns([name], list(by_name), f'the profile of "{self.table}"')
        return by_name[name]

    def as_json(self) -> object:
        return self

    def __repr__(self) -> str:
        return display.as_text(*self._shown(), most=len(self.columns))

    def _repr_html_(self) -> str:
        return display.as_html(*self._shown())

    def _shown(self) -> tuple[pl.DataFrame, display.Card]:
        rows = pl.DataFrame(list(map(_row, self.columns)), schema=_HEADINGS, orient="row")
        is_estimated = any(column.approximate for column in self.columns)
        footer = "≈ is an estimate. The option exact counts every value." if is_estimated else ""
        return rows, display.Card(f"{self.table}: {count(self.rows, 'row')}", footer=footer)


def _row(column: ColumnStatistics) -> list[str]:
    mark = "≈" if column.approximate else ""
    sizes = [size for _, size in column.histogram]
    bars = "".join(_BARS[ceil(size * (len(_BARS) - 1) / max(sizes))] for size in sizes)
    frequent = ", ".join(f"{_cut(value)} ({size:,})" for value, size in column.frequent)
    others = {"NaN": column.nan, "infinite": column.infinite}
    values = [bars, frequent and mark + frequent, *(f"{n:,} {k}" for k, n in others.items() if n)]
    return [
        *(column.name, column.type.partition("(")[0], f"{column.nulls:,}"),
        f"{mark}{column.distinct:,}",
        *(_cut(end) if column.frequent else end or "" for end in (column.min, column.max)),
        " ".join(filter(None, values)),
    ]


def _cut(text: str | None) -> str:
    """The start of a text. It is in quotes if it is empty, or has a space at either end."""
    text = text or ""
    shown = text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"
    return shown if text and text == text.strip() else f'"{shown}"'

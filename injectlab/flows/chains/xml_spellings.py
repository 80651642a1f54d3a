"""How an XML document spelled the values that were given a type, such as `9.50` for 9.5."""

import weakref
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from injectlab.progress import collect
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.streams import lazy_batches, materialize
from injectlab.tables.columns import col
from injectlab.tables.export.cells import cell


class TypedCells:
    """Cells and the table that was made of them. It takes over `stack`, which holds the cells."""

    def __init__(
        self,
        cells: Iterable[Cells],
        table: pl.LazyFrame,
        declared: Collection[str],
        stack: ExitStack,
    ) -> None:
        self._cells, self._table = list(cells), table
        self._inferred = [
            name
            for name, dtype in table.collect_schema().items()
            if dtype != pl.String and not dtype.is_nested() and name not in declared
        ]
        weakref.finalize(self, stack.pop_all().close)

    def columns(self) -> Iterator[tuple[str, pl.LazyFrame]]:
        """Each column whose type was inferred, with the `value` and the `text` of every row."""
        if not self._inferred:
            return
        schema = pl.Schema(dict.fromkeys(self._inferred, pl.String))
        texts = materialize(lazy_batches(self._texts, schema))
        for name in self._inferred:
            sides = [self._table.select(value=col(name)), texts.select(text=col(name))]
            yield name, pl.concat(sides, how="horizontal")

    def _texts(self) -> Iterator[pl.DataFrame]:
        for batch in (batch for cells in self._cells for batch in cells.batches()):
            nulls, found = pl.Series(dtype=pl.String).clear(batch.height), batch.to_dict()
            yield pl.DataFrame({name: found.get(name, nulls) for name in self._inferred})


@dataclass(frozen=True)
class ColumnSpelling:
    """The first text of each value, where `as_text` gives another.

    Attributes:
        is_exact: Whether that gives every row its own text again.
    """

    values: pl.Series
    texts: pl.Series
    is_exact: bool

    def spell(self, value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        plain = as_text(value, dtype)
        if dtype != self.values.dtype or self.values.is_empty():
            return plain
        return value.replace_strict(self.values, self.texts, default=None).fill_null(plain)


@dataclass(frozen=True)
class XmlSpellings:
    """The spellings of an input's columns. They are looked up only if XML is written."""

    sources: tuple[TypedCells, ...] = ()

    @cached_property
    def by_column(self) -> dict[str, ColumnSpelling]:
        parts = defaultdict(list)
        for source in self.sources:
            for name, rows in source.columns():
                parts[name].append(rows)
        return {name: found for name in parts if (found := _spelling(parts[name]))}


def as_text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Datetime:
        return value.dt.to_string("iso:strict")
    return cell(value, dtype).cast(pl.String)


def _spelling(parts: Sequence[pl.LazyFrame]) -> ColumnSpelling | None:
    """None if `as_text` spells the whole column as the document did."""
    dtypes = {part.collect_schema()["value"] for part in parts}
    if len(dtypes) > 1 and not all(dtype.is_numeric() for dtype in dtypes):
        return ColumnSpelling(pl.Series(), pl.Series(), is_exact=False)
    rows = pl.concat(parts, how="vertical_relaxed").filter(pl.col("text").str.strip_chars() != "")
    differs = pl.col("text").ne_missing(as_text(pl.col("value"), rows.collect_schema()["value"]))
    if collect(rows.filter(differs).head(1)).is_empty():
        return None
    distinct = collect(rows.unique(maintain_order=True))
    first = distinct.drop_nulls().unique("value", keep="first")
    values, texts = first.filter(differs)
    return ColumnSpelling(values, texts, is_exact=first.height == distinct.height)

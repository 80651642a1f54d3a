"""Reading later loads of a table as its first load was read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl
from msgspec.structs import replace
from polars.datatypes.classes import NumericType

from injectlab.readers import ReadOptions
from injectlab.readers.inference.trailing_zeros import Places
from injectlab.readers.options import Habits, applies, checked
from injectlab.store.log.transactions import Draft
from injectlab.store.records.batches import ReadSettings
from injectlab.store.records.tables import Table
from injectlab.tables.load.schema import base_schema, empty_columns

# These say what to read, not how. `schema` is kept in the habits, so that it follows the table.
_NOT_REMEMBERED = {"format", "sheet", "table", "query", "schema"}


def settings_of(
    options: ReadOptions, habits: Habits, footer_words: Iterable[str], *, of_files: bool
) -> ReadSettings | None:
    """What to remember of a load."""
    kept: Any = {n: value for n, value in checked(options).items() if n not in _NOT_REMEMBERED}
    found = {name: dict(habit) for name, habit in habits.items()}
    return (
        ReadSettings(of_files, kept, found, tuple(sorted(footer_words)))
        if of_files or kept
        else None
    )


def with_decimal_places(table: Table, later: ReadSettings | None) -> Table:
    """The table, remembering the decimal places that a later load has found in its columns."""
    if table.reading is None or later is None:
        return table
    habits = dict(table.reading.habits)
    for column in table.base.columns:
        found = later.habits.get(column.name) or later.habits.get(column.in_files, {})
        if places := {name: found[name] for name in Places.__annotations__ if name in found}:
            habits[column.in_files] = habits.get(column.in_files, {}) | places
    return replace(table, reading=replace(table.reading, habits=habits))


def remembered_options(table: Table, given: Mapping[str, object], kind: str) -> ReadOptions:
    """The first load's options that were not given again, for a source of this kind."""
    first = table.reading
    if first is None or first.of_files == (kind == "frame"):
        return {}
    return checked({n: v for n, v in first.options.items() if n not in given and applies(n, kind)})


def remembered_habits(table: Table) -> Habits:
    """The habits of the table's columns, under their present and their former names."""
    habits = table.reading.habits if table.reading else {}
    return habits | {c.name: habits.get(c.in_files, {}) for c in table.base.columns}


def expected_schemas(draft: Draft, table: Table, *, has_header: bool) -> Iterator[pl.Schema]:
    """The types to read text with: the table's own and then, if that fails, wider ones.

    A column that is still empty has the type Null, which lets the reader choose one. With
    `NumericType` it chooses between Int64 and Float64.
    """
    schema, habits = dict(base_schema(draft, table)), remembered_habits(table)
    free = [name for name in schema if "schema" not in habits.get(name, {})]

    def as_like(types: Mapping[str, Any]) -> Any:
        # A header may use the names that columns had before they were renamed.
        former = {c.in_files: types[c.name] for c in table.base.columns if has_header}
        return former | dict(types)

    text = (name for name in free if schema[name] in (pl.String, pl.Binary))
    own = schema | dict.fromkeys(empty_columns(draft, table, text), pl.Null())
    yield as_like(own)
    wider = {name: _widest(dtype) for name, dtype in own.items()}
    wider |= {name: NumericType for name in free if wider[name] == pl.Int64}
    wider |= dict.fromkeys(empty_columns(draft, table, free), pl.Null())
    if str(wider) != str(own):
        yield as_like(wider)


def _widest(dtype: pl.DataType) -> object:
    if dtype.is_decimal():
        return pl.Decimal  # The reader finds the places.
    if dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
        return pl.Int64()
    return pl.String() if dtype == pl.Enum else dtype

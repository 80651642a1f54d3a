"""The built-in mapper `normalize_dates`."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.failures import BadValueError, shorten
from injectlab.readers.inference.dates import chosen_date, is_ambiguous, readings
from injectlab.readers.inference.value_patterns import Kind, is_kind
from injectlab.tables.columns import col, require_columns


def normalize_dates(
    frame: pl.LazyFrame, *, columns: str | Sequence[str], day_first: bool | None = None
) -> pl.LazyFrame:
    """Turn `columns` into dates, judging each value alone, and dropping any time of day.

    `day_first` decides only values that can be read both ways. Without it they are refused.
    """
    names = date_columns(columns)
    if not isinstance(day_first, bool | None):
        raise InputError(f"day_first takes true or false, not {day_first!r}.")
    schema = frame.collect_schema()
    require_columns(names, schema.names(), "its input")
    return frame.with_columns(_as_date(name, schema[name], day_first) for name in set(names))


def date_columns(columns: object) -> Sequence[str]:
    """The names that the parameter `columns` gives."""
    names = [columns] if isinstance(columns, str) else columns
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"columns takes a list of column names, not {columns!r}.")
    return names


def _as_date(name: str, dtype: pl.DataType, day_first: bool | None) -> pl.Expr:
    if dtype in (pl.Date, pl.Datetime):
        return col(name).dt.date()
    if not (dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null) or dtype.is_integer()):
        raise InputError(f'Column "{name}" is {dtype}, which holds no dates. Leave it out.')
    text = col(name).cast(pl.String)
    if dtype.is_integer():  # As a number, 05012024 has lost its first digit.
        text = pl.when(text.str.len_bytes() == 7).then("0" + text).otherwise(text).alias(name)
    return text.map_batches(partial(_dates, name, day_first), pl.Date, is_elementwise=True)


def _dates(name: str, day_first: bool | None, text: pl.Series) -> pl.Series:
    found = readings(text)
    chosen = pl.coalesce(chosen_date(day_first), chosen_date(None))
    dates = found.select(chosen).to_series()
    if dates.null_count() > text.null_count():
        meant_empty = is_kind(text.str.strip_chars(), Kind.BLANK, Kind.MISSING)
        for position in (dates.is_null() & ~meant_empty).arg_true().head(1):
            value = f'{shorten(text[position])} in column "{name}"'
            if found[position].select(is_ambiguous()).item():
                raise BadValueError(
                    f"{value} is ambiguous: the day or the month may come first. "
                    "Pass day_first=True or day_first=False."
                )
            raise BadValueError(f"{value} is not a date. Correct it, or filter it out first.")
    return dates

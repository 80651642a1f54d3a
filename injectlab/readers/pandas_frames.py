"""A pandas frame as a Polars frame that loses nothing."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from injectlab.errors import InputError
from injectlab.readers.arrow_types import are_labels, to_polars
from injectlab.readers.inference.headers import distinct_names

# Arrow would take a number among any of these for one of them, and cut a datetime to a date.
_COERCING = (date, time, timedelta, np.datetime64, np.timedelta64, bool, np.bool_)
_FAMILIES = (datetime, timedelta, (bool, np.bool_))


def from_pandas(data: pd.DataFrame, notes: list[str], existing: Collection[str]) -> pl.DataFrame:
    """An index comes first, unless it is only row numbers.

    `existing` are the columns of the table that the rows will be added to, if there is one.
    """
    index = data.index
    levels = range(index.nlevels) if _keeps_index(data, notes, existing) else []
    columns: list[Any] = [index.get_level_values(level).to_series() for level in levels]
    labels = ["index" if column.name is None else column.name for column in columns]
    for label, column in zip(list(labels), list(columns), strict=True):
        if label in list(data.columns) and list(column) == list(data[label]):  # drop=False
            del columns[labels.index(label)], labels[labels.index(label)]
    labels += list(data.columns)
    columns += [column for _, column in data.items()]
    texts = [
        " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
        for label in labels
    ]
    named = zip(distinct_names(texts, notes), columns, strict=True)
    return pl.DataFrame({name: _series(name, column, notes) for name, column in named})


def _keeps_index(data: pd.DataFrame, notes: list[str], existing: Collection[str]) -> bool:
    index = data.index
    if any(name is not None for name in index.names) or not len(index):
        return any(index.names) or bool(len(index))
    if index.nlevels > 1 or index.dtype.kind not in "iu" or index.hasnans:
        return True
    if existing:
        return "index" in existing and "index" not in data.columns
    lowest, highest = int(index.min()), int(index.max())
    if are_labels(lowest, highest):
        return True
    if highest >= len(index):
        notes.append(
            "Left out the unnamed index, taking it for row numbers. To keep it, name it with "
            "rename_axis."
        )
    return False


def _series(name: str, column: pd.Series, notes: list[str]) -> pl.Series:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    if column.dtype.name in ("object", "geometry"):
        column = _of_one_type(name, column.astype(object), notes)
    if column.dtype.name.startswith(("period", "interval")):
        column = column.astype("str").where(column.notna())
    categories = getattr(column.dtype, "categories", None)
    if categories is not None and categories.dtype.name.startswith(("period", "interval")):
        column = column.cat.rename_categories(str)  # As pandas.cut makes them.
    try:
        values = to_polars(pa.table({"": pa.array(column, from_pandas=True)})).to_series()
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise InputError(
            f'Column "{name}" holds objects of no one type that can be stored ({error}). '
            "Convert it first, as with astype(str)."
        ) from None
    if values.dtype == pl.Categorical and column.dtype.name == "category" and column.cat.ordered:
        return values.cast(pl.Enum(list(column.cat.categories)))
    return values


def _of_one_type(name: str, column: pd.Series, notes: list[str]) -> pd.Series:
    """Geometries as WKB, and values that Arrow would force into another type as text."""
    values = column.dropna().to_numpy()
    types = set(map(type, values))
    if types and all(hasattr(kind, "wkb") for kind in types):
        return column.map(lambda shape: shape.wkb, na_action="ignore")
    if types & {pd.Period, pd.Interval}:
        return column.map(str, na_action="ignore")
    if _would_be_coerced(values):
        if not all(issubclass(kind, date | np.datetime64) for kind in types) or _mixes_zones(
            values
        ):
            notes.append(f'"{name}": kept as text: no one type holds all its values.')
            return column.map(str, na_action="ignore")
        return column.map(_as_datetime, na_action="ignore")
    return column


def _would_be_coerced(values: Collection[Any]) -> bool:
    """Whether Arrow would change some of the values, or of those inside them."""
    types = set(map(type, values)) - {type(None), type(pd.NaT), type(pd.NA)}
    if types and types <= {list, tuple}:
        return _would_be_coerced(
            [item for value in values if type(value) in types for item in value]
        )
    if types == {dict}:
        fields = defaultdict(list)
        for key, item in chain.from_iterable(v.items() for v in values if type(v) is dict):
            fields[key].append(item)
        return any(map(_would_be_coerced, fields.values()))
    if (types <= {bool, date} and len(types) == 1) or not any(
        issubclass(kind, _COERCING) for kind in types
    ):
        return False
    is_one_family = any(all(issubclass(kind, family) for kind in types) for family in _FAMILIES)
    return not (is_one_family or len(types) == 1) or _mixes_zones(values)


def _mixes_zones(values: Collection[Any]) -> bool:
    """Whether some times have a zone that Arrow would drop, or would give to the others."""
    zoned = {
        value.tzinfo is not None
        for value in values
        if isinstance(value, datetime | time) and value is not pd.NaT
    }
    has_days = any(type(value) in (date, time) for value in values) if True in zoned else False
    return len(zoned) > 1 or has_days


def _as_datetime(value: date | np.datetime64) -> datetime:
    return value if isinstance(value, datetime) else pd.Timestamp(value)

"""Fitting new rows to a table's columns without changing any value."""

from collections.abc import Mapping, Sequence

import polars as pl

from injectlab.errors import InputError
from injectlab.tables.columns import col
from injectlab.wording import quoted

_TEXT = (pl.String, pl.Categorical, pl.Enum)


def check_names(given: Sequence[str], wanted: Sequence[str], doing: str, next_step: str) -> None:
    """Refuse columns that are not the wanted ones. Their order is free."""
    has, wants = set(given), set(wanted)
    faults = {
        "lack": [name for name in wanted if name not in has],
        "have the extra": [name for name in given if name not in wants],
    }
    if causes := [f"{verb} column {quoted(names)}" for verb, names in faults.items() if names]:
        raise InputError(f"{doing}: the new rows {' and '.join(causes)}. {next_step}")


def cast_exactly(
    frame: pl.LazyFrame, types: Mapping[str, pl.DataType], doing: str, next_step: str
) -> pl.LazyFrame:
    """Give columns other types of the same kind, or refuse if any value would change."""
    schema = frame.collect_schema()
    casts = []
    for name, wanted in types.items():
        if (given := schema[name]) != wanted:
            if fault := _loss(frame, name, given, wanted):
                raise InputError(
                    f'{doing}: column "{name}" is {given} where the table has {wanted}{fault}. '
                    f"{next_step}"
                )
            casts.append(col(name).cast(wanted))
    return frame.with_columns(casts) if casts else frame


def _loss(frame: pl.LazyFrame, name: str, given: pl.DataType, wanted: pl.DataType) -> str | None:
    """Why the cast is not safe, as the end of a sentence."""
    values = col(name)
    if _alike(given, wanted):
        changed = values.cast(wanted, strict=False).cast(given, strict=False).ne_missing(values)
    else:
        changed = values.is_not_null()
    try:
        lost = frame.filter(changed).select(values).head(1).collect()
    except pl.exceptions.PolarsError:
        return ", which it cannot become"
    return f", which would change the value {lost.item()!r:.60}" if lost.height else None


def _kind(dtype: pl.DataType) -> object:
    """Types of one kind differ in range or precision, but not in what a value means."""
    if dtype.is_numeric():
        return "number"
    if isinstance(dtype, _TEXT):
        return "text"
    if isinstance(dtype, pl.Datetime):
        return "local time" if dtype.time_zone is None else "instant"
    return dtype.base_type()


def _alike(given: object, wanted: object) -> bool:
    if isinstance(given, pl.List) and isinstance(wanted, pl.List):
        return given.inner == pl.Null or _alike(given.inner, wanted.inner)
    if isinstance(given, pl.Struct) and isinstance(wanted, pl.Struct):
        inner, wanted_inner = given.to_schema(), wanted.to_schema()
        return list(inner) == list(wanted_inner) and all(
            dtype == pl.Null or _alike(dtype, wanted_inner[name]) for name, dtype in inner.items()
        )
    assert isinstance(given, pl.DataType) and isinstance(wanted, pl.DataType)
    return given == wanted or (not given.is_nested() and _kind(given) == _kind(wanted))

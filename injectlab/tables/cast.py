"""Values under another type: casting with no change to any, and telling whether one changed."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.progress import collect
from injectlab.tables.columns import col
from injectlab.wording import quoted

_TEXT = (pl.String, pl.Categorical, pl.Enum)
_DAYS = {pl.Date, "local time"}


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


def differs(old: pl.Expr, old_type: pl.DataType, new: pl.Expr, new_type: pl.DataType) -> pl.Expr:
    """Whether two values differ. A value that only has another type does not."""
    if old_type == new_type:
        return old.ne_missing(new)
    one, other = _plain(old_type), _plain(new_type)
    if pl.String in (one, other) and not _alike(one, other):
        if all(map(_has_text, (one, other))):
            return old.cast(pl.String).ne_missing(new.cast(pl.String))
    elif _alike(one, other) or _alike(other, one) or {_kind(one), _kind(other)} == _DAYS:
        # One cast may round a value to the other. Then the opposite cast shows the difference.
        old, new = old.cast(one), new.cast(other)
        forward = old.cast(_by_way_of(one, other)).cast(other, strict=False)
        back = new.cast(_by_way_of(other, one)).cast(one, strict=False)
        return forward.ne_missing(new) | back.ne_missing(old)
    return old.is_not_null() | new.is_not_null()


def _plain(dtype: Any) -> Any:
    """The type with text for categories and lists for arrays, which hold the same values."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_plain(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({f.name: _plain(f.dtype) for f in dtype.fields})
    return pl.String() if isinstance(dtype, _TEXT) else dtype


def _by_way_of(given: Any, wanted: Any) -> Any:
    """Text for a float that is to be a decimal: even a lenient cast raises if it is too large."""
    if isinstance(given, pl.List) and isinstance(wanted, pl.List):
        return pl.List(_by_way_of(given.inner, wanted.inner))
    if isinstance(given, pl.Struct) and isinstance(wanted, pl.Struct):
        inner = wanted.to_schema()
        return pl.Struct({f.name: _by_way_of(f.dtype, inner[f.name]) for f in given.fields})
    return pl.String() if given.is_float() and wanted.is_decimal() else given


def _has_text(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or isinstance(dtype, pl.Binary | pl.Duration))


def _loss(frame: pl.LazyFrame, name: str, given: pl.DataType, wanted: pl.DataType) -> str | None:
    """Why the cast is not safe, as the end of a sentence."""
    values = col(name)
    if _alike(given, wanted):
        changed = values.cast(wanted, strict=False).cast(given, strict=False).ne_missing(values)
    else:
        changed = values.is_not_null()
    try:
        lost = collect(frame.filter(changed).select(values).head(1))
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

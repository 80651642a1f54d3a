"""Converting values to another type without changing them. The rules are all here.

A conversion changes a value if converting back does not give the same value. So 0.5 can go from
Float64 to Float32, and 0.1 cannot. `holds` answers the same question for a whole type.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.progress import collect
from injectlab.tables.columns import col

_TEXT = (pl.String, pl.Categorical, pl.Enum)
_TEXT_NAMES = ("String", "Categorical", "Enum")
_DAYS = {pl.Date, "local time"}
_EXACT_BITS = {"Float16": 11, "Float32": 24, "Float64": 53}
_UNSIZED = "Decimal(precision=38,"


def cast_exactly(
    frame: pl.LazyFrame, types: Mapping[str, pl.DataType], doing: str, next_step: str
) -> pl.LazyFrame:
    """Give columns other types of the same kind, or refuse if any value would change."""
    schema = frame.collect_schema()
    casts = []
    for name, wanted in types.items():
        if (given := schema[name]) != wanted:
            if fault := describe_loss(frame, name, given, wanted):
                raise InputError(
                    f'{doing}: column "{name}" is {given} where the table has {wanted}{fault}. '
                    f"{next_step}"
                )
            casts.append(col(name).cast(wanted))
    return frame.with_columns(casts) if casts else frame


def cast_for_update(values: pl.Series, wanted: pl.DataType, doing: str) -> pl.Series:
    """An expression's values in a column's type. As in SQL, text can spell a date or a time."""
    name, values = values.name, values.alias("value")
    is_iso = values.dtype == pl.String and values.str.contains(r"^(\d{4}-|\d\d:)").all()
    if is_iso and isinstance(wanted, pl.Date | pl.Datetime | pl.Time):
        places = {"ms": 3, "us": 6, "ns": 9}[getattr(wanted, "time_unit", "ns")]
        if len(finer := values.filter(values.str.contains(rf"\.\d{{{places}}}0*[1-9]"))):
            raise InputError(
                f"{doing}: {finer[0]!r:.60} would lose digits, as the column holds {places} "
                "decimal places of a second. Nothing was changed. Give a time with no more."
            )
        return values.str.strptime(wanted)
    if values.dtype == pl.Date and isinstance(wanted, pl.Datetime):  # Midnight, in its own zone.
        return values.cast(pl.String).str.strptime(wanted, "%Y-%m-%d")
    if wanted.is_float() and values.dtype.is_decimal():  # A literal such as 0.1 is a decimal.
        return values.cast(pl.String).cast(wanted)
    next_step = "Nothing was changed. Use round() or CAST in the expression."
    return collect(cast_exactly(values.to_frame(name).lazy(), {name: wanted}, doing, next_step))[
        :, 0
    ]


def cast_or_null(values: pl.Series, wanted: pl.DataType, *, round_floats: bool) -> pl.Series:
    """Cast the values, with a null in place of each that would change.

    With `round_floats`, a decimal or a float becomes the nearest float, unless that is infinite.
    """
    given, column = values.dtype, pl.first()
    result = column.cast(wanted, strict=False)
    if round_floats and wanted.is_float() and (given.is_float() or given.is_decimal()):
        is_lost = result.is_infinite() & column.cast(pl.Float64).is_finite()
    else:
        is_lost = _would_change(column, given, wanted)
    return values.to_frame().select(pl.when(~is_lost).then(result)).to_series()


def differs(old: pl.Expr, old_type: pl.DataType, new: pl.Expr, new_type: pl.DataType) -> pl.Expr:
    """Whether two values differ. The same value in another type counts as equal."""
    if old_type == new_type:
        return old.ne_missing(new)
    one, other = _simplify(old_type), _simplify(new_type)
    if pl.String in (one, other) and not _is_same_kind(one, other):
        if all(map(has_text_form, (one, other))):
            return old.cast(pl.String).ne_missing(new.cast(pl.String))
    elif (
        _is_same_kind(one, other)
        or _is_same_kind(other, one)
        or {_kind(one), _kind(other)} == _DAYS
    ):
        # One cast may round a value to the other. Then the opposite cast shows the difference.
        old, new = old.cast(one), new.cast(other)
        forward = old.cast(_intermediate_type(one, other)).cast(other, strict=False)
        back = new.cast(_intermediate_type(other, one)).cast(one, strict=False)
        return forward.ne_missing(new) | back.ne_missing(old)
    return old.is_not_null() | new.is_not_null()


@cache
def holds(wide: str, narrow: str) -> bool:
    """Whether every value of type `narrow` converts to `wide` unchanged. Both are type names."""
    if narrow == "Null" or (wide == "String" and narrow.startswith(_TEXT_NAMES)):
        return True
    if wide in _EXACT_BITS and narrow in _EXACT_BITS:
        return _EXACT_BITS[wide] > _EXACT_BITS[narrow]
    if wide.startswith("Enum") and narrow.startswith("Enum"):
        return wide.startswith(narrow.removesuffix("])") + ", ")
    inner = _exact_range(narrow)
    if inner and (outer := _exact_range(wide)) and narrow not in _EXACT_BITS:
        # Decimals of no declared size are read with 38 digits, and the places that they need.
        if wide.startswith(_UNSIZED) and narrow.startswith(_UNSIZED):
            return outer[2] >= inner[2]
        return outer[0] <= inner[0] and outer[1] >= inner[1] and outer[2] >= inner[2]
    # Nanoseconds are no widening: they reach only from the year 1677 to 2262.
    return narrow.replace("time_unit='ms'", "time_unit='us'") == wide


def _exact_range(type_: str) -> tuple[int, int, int] | None:
    """The lowest and highest whole number, and the decimal places, that a type holds exactly."""
    if type_ in _EXACT_BITS:
        return -(2 ** _EXACT_BITS[type_]), 2 ** _EXACT_BITS[type_], 0
    if whole := re.fullmatch(r"(U?)Int(\d+)", type_):
        size = 2 ** int(whole[2])
        return (0, size - 1, 0) if whole[1] else (-size // 2, size // 2 - 1, 0)
    if decimal := re.fullmatch(r"Decimal\(precision=(\d+), scale=(\d+)\)", type_):
        top = 10 ** (int(decimal[1]) - int(decimal[2])) - 1
        return -top, top, int(decimal[2])
    return None


def _would_change(values: pl.Expr, given: pl.DataType, wanted: pl.DataType) -> pl.Expr:
    return values.cast(wanted, strict=False).cast(given, strict=False).ne_missing(values)


def _simplify(dtype: Any) -> Any:
    """Replace categories with text and arrays with lists, since they hold the same values."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_simplify(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({f.name: _simplify(f.dtype) for f in dtype.fields})
    return pl.String() if isinstance(dtype, _TEXT) else dtype


def _intermediate_type(given: Any, wanted: Any) -> Any:
    """The type to cast through. Floats reach decimals as text, or a large one would raise."""
    if isinstance(given, pl.List) and isinstance(wanted, pl.List):
        return pl.List(_intermediate_type(given.inner, wanted.inner))
    if isinstance(given, pl.Struct) and isinstance(wanted, pl.Struct):
        inner = wanted.to_schema()
        return pl.Struct({f.name: _intermediate_type(f.dtype, inner[f.name]) for f in given.fields})
    return pl.String() if given.is_float() and wanted.is_decimal() else given


def has_text_form(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or isinstance(dtype, pl.Binary | pl.Duration))


def describe_loss(
    frame: pl.LazyFrame, name: str, given: pl.DataType, wanted: pl.DataType
) -> str | None:
    """Why the cast is not safe, as the end of a sentence."""
    values = col(name)
    changed = (
        _would_change(values, given, wanted)
        if _is_same_kind(given, wanted)
        else values.is_not_null()
    )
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


def _is_same_kind(given: object, wanted: object) -> bool:
    if isinstance(given, pl.List) and isinstance(wanted, pl.List):
        return given.inner == pl.Null or _is_same_kind(given.inner, wanted.inner)
    if isinstance(given, pl.Struct) and isinstance(wanted, pl.Struct):
        inner, wanted_inner = given.to_schema(), wanted.to_schema()
        return list(inner) == list(wanted_inner) and all(
            dtype == pl.Null or _is_same_kind(dtype, wanted_inner[name])
            for name, dtype in inner.items()
        )
    assert isinstance(given, pl.DataType) and isinstance(wanted, pl.DataType)
    return given == wanted or (not given.is_nested() and _kind(given) == _kind(wanted))

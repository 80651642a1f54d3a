"""Converting a stage's values to the model's types, by parsing text and applying time zones.

`tables.cast` decides whether a cast changes a value. Such a value is refused, except that a model
which asks for a float gets the nearest one.
"""

from contextlib import suppress
from typing import Literal

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.inference import dates
from injectlab.readers.inference.conversion import from_json, leniently
from injectlab.tables.cast import cast_exactly, cast_or_null

DAY = 86_400 * 10**9

_TEXT = (pl.String, pl.Categorical, pl.Enum)
_DATE_TYPES = (pl.Date, pl.Datetime)
_NANOSECONDS = {"ms": 10**6, "us": 10**3, "ns": 1}

Ambiguous = Literal["earliest", "latest", "null"]


def convert_values(values: pl.Series, wanted: pl.DataType, zone: str, what: str) -> pl.Series:
    """The values as `wanted`. Times without a zone, on either side, are in `zone`."""
    if values.dtype == wanted:
        return values
    if values.null_count() == len(values):
        return pl.Series(values.name, dtype=wanted).clear(len(values))
    try:
        result = _convert_or_null(values.alias("value"), wanted, zone)
    except pl.exceptions.PolarsError:
        result = None
    if result is None:
        raise InputError(
            f"{what} is {values.dtype} and cannot become {wanted}. Change its type in the stage "
            "or in the model."
        )
    if result.null_count() > values.null_count():
        example = values.filter(result.is_null() & values.is_not_null())[0]
        raise InputError(
            f'{what} holds "{example!s:.60}", which is not exactly one {wanted}. Correct it in '
            "the stage, or change the type in the model."
        )
    return result.alias(values.name)


def stamps(values: pl.Series, zone: str, ambiguous: Ambiguous) -> pl.Series:
    """Time stamps as nanoseconds since 1970 UTC, null where unreadable. A counter stays as it is.

    `ambiguous` chooses between the two instants of a time in the hour that clocks repeat.
    """
    if values.dtype.is_integer() or values.null_count() == len(values):
        return values.cast(pl.Int128, strict=False)
    if values.dtype not in (*_DATE_TYPES, *_TEXT):
        raise InputError(
            f"x__timestamp is {values.dtype}. Make it a time, a date or a whole number."
        )
    return _instants(values.alias("value"), zone, ambiguous)


def wide(*numbers: int) -> pl.Series:
    """Make an Int128 series. Nanoseconds outgrow 64 bits in 2262, and a plain int will not mix."""
    return pl.Series(numbers, dtype=pl.Int128)


def _convert_or_null(values: pl.Series, wanted: pl.DataType, zone: str) -> pl.Series | None:
    """Null for each value that would change, or None if the types have nothing in common."""
    given = values.dtype
    if wanted in _DATE_TYPES:
        return _convert_times(values, wanted, zone) if given in (*_DATE_TYPES, *_TEXT) else None
    if given in _TEXT:
        return _parse_text(values.cast(pl.String), wanted)
    if given.is_nested() or wanted.is_nested():
        with suppress(InputError):
            frame = cast_exactly(values.to_frame().lazy(), {values.name: wanted}, "", "")
            return frame.collect().to_series()
        return None
    if wanted in _TEXT:
        return values.cast(pl.String).cast(wanted, strict=False)
    if wanted == pl.Time or (given.is_temporal() and given.base_type() != wanted.base_type()):
        return None
    return cast_or_null(values, wanted, round_floats=True)


def _parse_text(text: pl.Series, wanted: pl.DataType) -> pl.Series:
    """Parse as the file readers do, but allow any type in JSON and no exponent in a decimal."""
    if wanted.is_nested():
        return from_json(text, wanted)
    if wanted.is_decimal():
        text = _where(text, ~text.str.contains("[eE]"))
    return leniently(text, wanted)


def _convert_times(values: pl.Series, wanted: pl.DataType, zone: str) -> pl.Series:
    wanted_zone = getattr(wanted, "time_zone", None)
    unit = wanted.time_unit if isinstance(wanted, pl.Datetime) else "us"
    if wanted_zone:
        nanoseconds = _instants(values, zone, "null")
    else:
        clock, offset = _clocks(values)
        elsewhere = (
            _datetimes(clock - offset).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        )
        local = _ticks(elsewhere.dt.replace_time_zone(None)) + clock % wide(1000)
        nanoseconds = clock.zip_with(offset.is_null(), local)
    step = wide(DAY if wanted == pl.Date else _NANOSECONDS[unit])
    whole = _where(nanoseconds // step, nanoseconds % step == wide(0)).cast(pl.Int64, strict=False)
    return whole.cast(wanted, strict=False)


def _instants(values: pl.Series, zone: str, ambiguous: Ambiguous) -> pl.Series:
    clock, offset = _clocks(values)
    if zone == "UTC" or not offset.null_count():
        return clock - offset.fill_null(0)
    placed = _datetimes(clock).dt.replace_time_zone(zone, ambiguous=ambiguous, non_existent="null")
    return (_ticks(placed) + clock % wide(1000)).zip_with(offset.is_null(), clock - offset)


def _clocks(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """What a clock showed, and how far it was from UTC if that is known, in nanoseconds."""
    if values.dtype in _DATE_TYPES:
        distance = 0 if getattr(values.dtype, "time_zone", None) else None
        return _ticks(values), pl.repeat(distance, len(values), dtype=pl.Int128, eager=True)
    parts = dates.readings(values.cast(pl.String))
    day = parts.select(dates.chosen_date(None)).to_series()
    offset = parts["offset"].dt.total_nanoseconds().cast(pl.Int128)
    return _ticks(day) + parts["time"].to_physical().fill_null(0), offset


def _ticks(times: pl.Series) -> pl.Series:
    dtype = times.dtype
    step = _NANOSECONDS[dtype.time_unit] if isinstance(dtype, pl.Datetime) else DAY
    return times.to_physical().cast(pl.Int128) * wide(step)


def _datetimes(nanoseconds: pl.Series) -> pl.Series:
    return (nanoseconds // wide(1000)).cast(pl.Int64).cast(pl.Datetime("us"))


def _where(values: pl.Series, condition: pl.Series) -> pl.Series:
    return pl.select(pl.when(condition).then(values)).to_series()

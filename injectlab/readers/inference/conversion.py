"""Text to values of a chosen type. A value that does not fit exactly is reported, never bent."""

from collections.abc import Set

import polars as pl

from injectlab.readers.bad_content import BadCellError, unreadable
from injectlab.readers.inference import dates
from injectlab.readers.inference.column_types import ColumnType, is_text
from injectlab.readers.inference.value_patterns import (
    DATES,
    GROUP_MARKS,
    ISO_FORMATS,
    Kind,
    Spellings,
    is_kind,
)

_PLAIN = {Kind.INTEGER, Kind.POINT, Kind.ONE_POINT, Kind.EXPONENT, Kind.NOT_FINITE, Kind.PRECISE}
_PLAIN_COMMA = {Kind.INTEGER, Kind.COMMA, Kind.ONE_COMMA, Kind.PRECISE}
_UNTIDY = {Kind.BLANK, Kind.MISSING, Kind.PADDED}
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
_NANOSECONDS = {"ms": 10**6, "us": 10**3, "ns": 1}
_PERCENT = r"\s?%\s*$"
_ELAPSED = r"^(-?)([0-9]{1,9}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]{1,9})?))?$"


def convert(name: str, text: pl.Series, to: ColumnType, seen: Spellings, *, row: int) -> pl.Series:
    """Convert a batch of the column `name`, which `row` rows precede and `seen` has observed."""
    if to.dtype == pl.String:
        return text
    kinds = seen.examples.keys()
    if not is_text(to.dtype) and kinds & {*_UNTIDY, Kind.TEXT}:
        text = text.str.strip_chars()
        empty = (Kind.BLANK, Kind.MISSING) if seen.words_mean_missing else (Kind.BLANK,)
        text = text.set(is_kind(text, *empty).fill_null(False), None)
    try:
        if seen.has_percents:
            values = _numbers(without_percent(text), to, kinds - _UNTIDY, text.str.contains("%"))
        else:
            values = _parse(text, to, kinds - _UNTIDY)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise unreadable(name, to.dtype, cause) from error
    if values.null_count() > text.null_count():
        position = (values.is_null() & text.is_not_null()).arg_true()[0]
        raise BadCellError(name, to.dtype, text[position], row + position)
    return values


def without_accounting_marks(text: pl.Series) -> pl.Series:
    """Amounts with no currency sign, and with a minus in front for (70.25) and 70.25-."""
    if not text.str.contains(r"[\p{Sc}(]|-\s*$").any():
        return text
    text = text.str.replace(r"\s?\p{Sc}\s?", "")
    return text.str.replace(r"^\s*(?:\(\s*([0-9.][^()]*?)\s*\)|([0-9][^-]*)-)\s*$", "-$1$2")


def without_percent(text: pl.Series) -> pl.Series:
    """The numbers that stand before percent signs."""
    return text.str.replace(_PERCENT, "")


def leniently(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Each text as a value of `dtype`, or null where it is not plainly and exactly one."""
    return _parse(text, ColumnType(dtype), {Kind.TEXT})


def from_json(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Each JSON text as a nested value of `dtype`, or null where that would change it."""
    # Decoding rounds numbers and drops fields, which shows when the result is decoded again.
    result, found = text.str.json_decode(dtype), text.str.json_decode(infer_schema_length=None)
    again = result.to_frame("value").to_struct().struct.json_encode()
    fields = again.str.json_decode(pl.Struct({"value": found.dtype})).struct
    return pl.select(pl.when(fields.field("value").eq_missing(found)).then(result)).to_series()


def _parse(text: pl.Series, to: ColumnType, kinds: Set[Kind]) -> pl.Series:
    dtype = to.dtype
    if dtype.is_numeric():
        return _numbers(text, to, kinds)
    if dtype in (pl.Date, pl.Datetime):
        return _datetimes(text, to, kinds)
    if dtype == pl.Time:
        clocks = dates.clocks(text)
        return clocks.select(pl.when(pl.col("offset").is_null()).then("time")).to_series()
    if isinstance(dtype, pl.Duration) and text.str.contains(":").any():
        return _durations(text, dtype)
    if dtype == pl.Boolean:
        return text.str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=dtype)
    if dtype.is_nested():
        found = text.str.json_decode(infer_schema_length=None).dtype
        if not _holds(dtype, found):
            raise pl.exceptions.SchemaError(f"it holds {found}.")
        if found == dtype or "Decimal" in str(dtype):  # Polars encodes those as text.
            return text.str.json_decode(dtype)
        return from_json(text, dtype)
    return text.cast(dtype, strict=False)


def _holds(wanted: object, found: object) -> bool:
    """Whether JSON of the type `found` loses no field and no fraction as `wanted`."""
    match wanted() if isinstance(wanted, type) else wanted, found:
        case pl.Struct() as outer, pl.Struct() as inner:
            fields = outer.to_schema()
            return all(_holds(fields.get(name), t) for name, t in inner.to_schema().items())
        case pl.List() as outer_list, pl.List() as inner_list:
            return _holds(outer_list.inner, inner_list.inner)
        case pl.DataType() as one, pl.DataType() as other:
            is_number = one.is_numeric() and other == pl.Int64
            return other in (one, pl.Null) or is_number or (one.is_float() and other.is_float())
    return False


def _numbers(
    text: pl.Series, to: ColumnType, kinds: Set[Kind], percents: pl.Series | None = None
) -> pl.Series:
    if to.decimal_comma and to.dtype.is_float() and kinds <= _PLAIN_COMMA and percents is None:
        values = text.str.replace(",", ".", literal=True).cast(to.dtype, strict=False)
        if values.null_count() == text.null_count():  # It fails on 1.234,5.
            return values
    if to.decimal_comma or not kinds <= _PLAIN:
        thousands, decimal = (".", ",") if to.decimal_comma else (",", ".")
        marks = dict.fromkeys([thousands, " ", *GROUP_MARKS], "") | {decimal: ".", "\u2212": "-"}
        # Marks are taken out only of what is known to be a number: "1,2,3" is not 123.
        text = text if Kind.TEXT in kinds else text.str.replace_many(marks)
    elif text.str.starts_with("\u2212").any():
        text = text.str.replace("\u2212", "-", literal=True)
    if percents is not None:
        text = _hundredths(text).zip_with(percents.fill_null(False), text)
        kinds = {Kind.POINT}
    if to.dtype.is_float() or kinds <= {Kind.INTEGER, Kind.PRECISE}:
        return text.cast(to.dtype, strict=False)
    if isinstance(to.dtype, pl.Decimal):
        values = text.cast(to.dtype, strict=False)
        rounded = text.str.contains(rf"\.[0-9]{{{to.dtype.scale},}}[1-9][0-9]*$")
        if (scientific := text.str.contains("[eE]")).any():
            rounded |= scientific & (values.cast(pl.Float64) != text.cast(pl.Float64, strict=False))
        return values.set(rounded.fill_null(False), None)
    return text.str.replace(r"\.0*$", "").cast(to.dtype, strict=False)


def _hundredths(text: pl.Series) -> pl.Series:
    """Each number divided by 100. Moving the point in the text is exact, which division is not."""
    padded = text.str.replace(r"^([-+]?)([0-9]*)(?:\.([0-9]+))?$", "${1}000${2}.${3}")
    return padded.str.replace(r"([0-9]{2})\.", ".$1").set(text.str.contains("[^-+.0-9]|^$"), None)


def _durations(text: pl.Series, dtype: pl.Duration) -> pl.Series:
    """Hours, minutes and seconds, such as the 25:10:00 of a timetable."""
    hours, minutes = pl.col("2").cast(pl.Int128), pl.col("3").cast(pl.Int128)
    seconds = pl.col("4").fill_null("0").cast(pl.Decimal(20, 9)).to_physical()
    nanoseconds = (hours * 60 + minutes) * (60 * 10**9) + seconds
    step = _NANOSECONDS[dtype.time_unit]
    ticks = nanoseconds // step * pl.when(pl.col("1") == "-").then(-1).otherwise(1)
    exact = pl.when(nanoseconds % step == 0).then(ticks.cast(pl.Int64, strict=False))
    return text.str.extract_groups(_ELAPSED).struct.unnest().select(exact.cast(dtype)).to_series()


def _numbered_days(text: pl.Series, day_first: bool | None) -> pl.Series | None:
    """The dates, if all are written as 31.01.2024 is, with one mark. That is quick to parse."""
    first = text.drop_nulls().first()
    if day_first is None or not isinstance(first, str) or first[2:3] not in (".", "/", "-"):
        return None
    if not text.unique().str.contains("^[0-9]{2}[-./][0-9]{2}[-./][0-9]{4}$").all():
        return None
    spelling = first[2].join(("%d", "%m", "%Y") if day_first else ("%m", "%d", "%Y"))
    days = text.str.to_date(spelling, strict=False, cache=False)
    return days if days.null_count() == text.null_count() else None


def _datetimes(text: pl.Series, to: ColumnType, kinds: Set[Kind]) -> pl.Series:
    dtype = to.dtype
    if len(kinds) == 1 and (only := next(iter(kinds))) in ISO_FORMATS:
        if dtype == pl.Date and only is Kind.ISO_DATE:
            return text.str.to_date(ISO_FORMATS[only], cache=False)
        if dtype == pl.Datetime("us", "UTC" if only is Kind.ISO_ZONED else None):
            return text.str.to_datetime(ISO_FORMATS[only], time_unit="us", cache=False)
    if dtype == pl.Date and (days := _numbered_days(text, to.day_first)) is not None:
        return days
    day, time, offset = dates.chosen_date(to.day_first), pl.col("time"), pl.col("offset")
    nanoseconds = time.to_physical().fill_null(0)
    if not kinds <= DATES:
        serial = pl.lit(text.str.extract(r"^[0-9]{5}(\.[0-9]+)?$", 0).cast(pl.Float64))
        day = day.fill_null(
            pl.lit(to.day_zero, pl.Date) + pl.duration(days=serial.floor().cast(pl.Int64))
        )
        seconds = (serial % 1 * 86_400).round().cast(pl.Int64)
        nanoseconds = pl.coalesce(seconds * 10**9, nanoseconds)
    if isinstance(dtype, pl.Datetime):
        step = _NANOSECONDS[dtype.time_unit]
        ticks = day.cast(pl.Int128) * (86_400 * 10**9 // step) + nanoseconds // step
        local = ticks.cast(pl.Int64, strict=False).cast(pl.Datetime(dtype.time_unit))
        timestamp = pl.when(offset.is_null()).then(local)
        if zone := dtype.time_zone:
            utc = (local - offset.dt.cast_time_unit(dtype.time_unit)).dt.replace_time_zone("UTC")
            placed = timestamp.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
            value = pl.coalesce(placed, utc.dt.convert_time_zone(zone))
        else:
            value = timestamp
        exact = pl.when(nanoseconds % step == 0).then(value)
    else:
        exact = pl.when(nanoseconds == 0).then(day)
    return dates.readings(text).select(exact).to_series()

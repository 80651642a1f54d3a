"""The type of a column of text, decided from the spellings in it and in its neighbours."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import polars as pl
from polars.datatypes.classes import NumericType

from injectlab.readers.bad_content import unreadable
from injectlab.readers.inference.value_patterns import (
    DATES,
    MAX_DIGITS,
    NUMBERS,
    Kind,
    Spellings,
    kind_of,
)
from injectlab.readers.options import ReadOptions
from injectlab.wording import count

DAY_ZERO, DAY_ZERO_1904 = date(1899, 12, 30), date(1904, 1, 1)

_SHOWS_POINT = {Kind.POINT, Kind.GROUPED_POINT, Kind.COMMAS}
_SHOWS_COMMA = {Kind.COMMA, Kind.COMMA_EXPONENT}
_EXPONENTS = {Kind.EXPONENT, Kind.COMMA_EXPONENT, Kind.BARE_EXPONENT}
_FLOATS = {*_EXPONENTS, Kind.NOT_FINITE}
_ZONED = {Kind.ZONED, Kind.ISO_ZONED}
_ZONELESS = {Kind.ZONELESS, Kind.ISO_DATE, Kind.ISO_DATETIME, Kind.ISO_T_DATETIME}
_TIMED = {Kind.TIMED, Kind.ISO_DATETIME, Kind.ISO_T_DATETIME, Kind.ISO_ZONED}
_NO_VALUE = {Kind.BLANK, Kind.MISSING, Kind.PADDED}
_WITH_UNIT = r"-?[$€£¥₹] ?-?[0-9][0-9., ]*|-?[0-9][0-9.,]*(?:\s?[$€£¥₹%]|\s[^\s0-9]{1,3})"
_SERIAL_DAY = r"[2-5][0-9]{4}(?:\.[0-9]+)?"
_TEXT_OR_SCHEMA = (
    ". Load the table again with this column as text, or accept the loss by giving its type in "
    "schema"
)
_MIXED = 'as only some of the files are separated by ";"'


@dataclass(frozen=True)
class ColumnType:
    """How to convert a column. `remarks` tell the user what was assumed."""

    dtype: pl.DataType
    decimal_comma: bool = False
    day_first: bool | None = None
    day_zero: date | None = DAY_ZERO
    remarks: tuple[str, ...] = field(default=(), compare=False)

    @property
    def mark(self) -> str:
        return "," if self.decimal_comma else "."

    def remarking(self, remark: str) -> "ColumnType":
        return replace(self, remarks=(*self.remarks, remark))


class _UndecidedError(Exception):
    """The values are ambiguous. The message says why, and which option decides."""


@dataclass(frozen=True)
class Context:
    """What the options and a table's columns, taken together, say about its conventions.

    Attributes:
        is_mixed: One value says nothing of another, which may be from another country's file.
        has_numbers: Some values were numbers before they were text, so 1.234 is not 1234.
        day_zero: What a spreadsheet's day numbers count from, if that is known.
    """

    options: ReadOptions
    columns: Iterable[Spellings]
    point_is_usual: bool
    is_mixed: bool = False
    has_numbers: bool = False
    day_zero: date | None = DAY_ZERO

    @cached_property
    def decimal_comma(self) -> bool | None:
        return self._shown(_SHOWS_COMMA, _SHOWS_POINT)

    @cached_property
    def day_first(self) -> bool | None:
        return self._shown({Kind.DAY_FIRST}, {Kind.MONTH_FIRST})

    @cached_property
    def has_points(self) -> bool:
        """Whether a decimal point is usual in the format, and some column has one."""
        return self.point_is_usual and bool(self._shown(_SHOWS_POINT, set()))

    def _shown(self, yes: set[Kind], no: set[Kind]) -> bool | None:
        kinds = {k for c in self.columns if Kind.TEXT not in c.examples for k in c.examples}
        return bool(kinds & yes) if bool(kinds & yes) != bool(kinds & no) else None


def infer_type(name: str, seen: Spellings, context: Context, *, only_dates: bool) -> ColumnType:
    """The narrowest type that holds every value, or else text."""
    kinds = seen.examples.keys() - _NO_VALUE
    try:
        if kinds and kinds <= DATES:
            chosen = _dates(seen, context)
        elif kinds <= {Kind.NOT_FINITE} or Kind.CODE in kinds:
            return ColumnType(pl.String())
        elif only_dates:
            if kinds <= NUMBERS:
                raise _UndecidedError("the numbers are written as strings (schema)")
            return ColumnType(pl.String())
        elif kinds <= NUMBERS:
            chosen = _numbers(seen, context)
            if _may_be_serial_days(name, seen):
                chosen = chosen.remarking(
                    "read as numbers, but may be a spreadsheet's day numbers (schema: Date)"
                )
        elif kinds in ({Kind.BOOLEAN}, {Kind.TIME}):
            chosen = ColumnType(pl.Boolean() if Kind.BOOLEAN in kinds else pl.Time())
        else:
            return _text(seen)
    except _UndecidedError as reason:
        return ColumnType(pl.String()).remarking(f"kept as text: {reason}")
    return _with_missing(chosen, seen)


def declared_type(
    name: str, dtype: pl.DataType, seen: Spellings, context: Context, *, inherited: bool
) -> ColumnType:
    """How to read a column as `dtype`. An `inherited` type, a table's own, may lose no digit.

    `NumericType` means Int64, or Float64 if the column has fractions.
    """
    chosen = ColumnType(dtype)
    try:
        if dtype.base_type() is NumericType:
            is_comma = _with_decimal_mark(chosen, seen, context).decimal_comma
            has_fractions = _fractional(seen, is_comma=is_comma) - {Kind.BARE_EXPONENT}
            dtype = pl.Float64() if has_fractions else pl.Int64()
        if dtype.is_numeric():
            lossy = [Kind.CODE, Kind.PRECISE] if dtype.is_float() else [Kind.CODE]
            if inherited and (example := _example(seen, lossy)):
                raise _UndecidedError(f'"{example}" would lose digits{_TEXT_OR_SCHEMA}')
            scale = seen.scale + 2 * seen.has_percents
            exact = pl.Decimal(MAX_DIGITS, scale) if isinstance(dtype, type) else dtype
            chosen = _with_decimal_mark(ColumnType(exact), seen, context)
            chosen = _with_twins(chosen, seen, context, _TEXT_OR_SCHEMA)
            if seen.has_percents:
                chosen = chosen.remarking("percentages were read as fractions, 12% as 0.12")
        elif dtype in (pl.Date, pl.Datetime):
            chosen = _with_date_order(replace(chosen, day_zero=context.day_zero), seen, context)
            if getattr(dtype, "time_zone", None) and _example(seen, _ZONELESS):
                chosen = chosen.remarking("times without a zone were read in the column's zone")
            if Kind.SHORT_YEAR in seen.examples and "day_first" not in context.options:
                chosen = chosen.remarking("two-digit years were read as 1969 to 2068")
            number = _example(seen, [Kind.INTEGER, Kind.POINT])
            if inherited and number and len(number.partition(".")[0]) == 5:
                chosen = chosen.remarking(f'"{number}" was read as a spreadsheet\'s day number')
    except _UndecidedError as reason:
        wanted = "a number" if dtype.base_type() is NumericType else dtype
        raise unreadable(name, wanted, str(reason)) from None
    return chosen if is_text(dtype) else _with_missing(chosen, seen)


def is_text(dtype: pl.DataType) -> bool:
    """Whether values of this type are texts, in which `NA` is a value like any other."""
    return dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary)


def _numbers(seen: Spellings, context: Context) -> ColumnType:
    kinds = seen.examples.keys()
    chosen = _with_decimal_mark(ColumnType(pl.Float64()), seen, context)
    chosen = _with_twins(chosen, seen, context, " (schema)")
    comma = seen.examples.get(Kind.COMMA)
    if comma and context.has_points and "decimal_comma" not in context.options:
        raise _UndecidedError(f'"{comma}" may be a list, as other columns have points (schema)')
    fractional = _fractional(seen, is_comma=chosen.decimal_comma)
    if fractional == {Kind.BARE_EXPONENT} or kinds - _NO_VALUE == {Kind.SPACED}:
        example = _example(seen, [Kind.BARE_EXPONENT, Kind.SPACED])
        raise _UndecidedError(f'"{example}" may be a number or a code (schema)')
    if not fractional:
        return replace(chosen, dtype=pl.String() if Kind.HUGE in kinds else pl.Int64())
    if Kind.PRECISE not in kinds:
        return chosen
    if not kinds & _FLOATS and max(seen.whole_digits, 14) + seen.scale <= MAX_DIGITS:
        return replace(chosen, dtype=pl.Decimal(MAX_DIGITS, seen.scale))
    if kinds & _FLOATS and (seen.whole_digits < 16 or Kind.INTEGER not in kinds):
        return chosen
    raise _UndecidedError(f'no type of number holds "{seen.examples[Kind.PRECISE]}" (schema)')


def _with_twins(chosen: ColumnType, seen: Spellings, context: Context, advice: str) -> ColumnType:
    """Let 1.1 and 1.10 be one number only if something shows that they are not codes."""
    if not seen.twins:
        return chosen
    both = f'"{seen.twins.short}" and "{seen.twins.long}"'
    is_given = "decimal_comma" in context.options
    if is_given or seen.twins.is_signed or Kind.GROUPED_POINT in seen.examples:
        return chosen.remarking(f"{both} were read as one number (schema: String)")
    raise _UndecidedError(f"{both} would become the same number{advice}")


def _fractional(seen: Spellings, *, is_comma: bool) -> set[Kind]:
    """The kinds of value in the column that are not written as whole numbers."""
    marked = Kind.ONE_COMMA if is_comma else Kind.ONE_POINT
    return seen.examples.keys() & {marked, Kind.POINT, Kind.GROUPED_POINT, Kind.COMMA, *_FLOATS}


def _with_decimal_mark(chosen: ColumnType, seen: Spellings, context: Context) -> ColumnType:
    point = _example(seen, _SHOWS_POINT)
    comma = _example(seen, _SHOWS_COMMA)
    dotted = _example(seen, [Kind.ONE_POINT, Kind.POINTS])
    unsure = dotted or _example(seen, [Kind.ONE_COMMA])
    given = context.options.get("decimal_comma")
    point = point or seen.examples.get(Kind.EXPONENT)
    if context.has_numbers:
        point = point or seen.examples.get(Kind.ONE_POINT)
    if point and (other := comma or seen.examples.get(Kind.POINTS)):
        raise _UndecidedError(f'"{point}" and "{other}" have different decimal marks')
    if given is not None:
        if contrary := point if given else comma:
            raise _UndecidedError(f'"{contrary}" does not agree with decimal_comma={given}')
        return replace(chosen, decimal_comma=given)
    if context.is_mixed and (unsure or seen.scale >= 3):
        raise _UndecidedError(f"{_MIXED}, a mark may set off decimals or thousands (decimal_comma)")
    if point or comma or not unsure:
        is_comma: bool | None = bool(comma)
    elif Kind.POINTS in seen.examples:  # So is 192.168.100.200.
        is_comma = None if context.point_is_usual and not context.decimal_comma else True
    elif dotted and context.point_is_usual:
        is_comma = None if context.decimal_comma else False
    elif dotted and context.decimal_comma and Kind.INTEGER not in seen.examples:
        is_comma = None  # Coordinates such as 52.520 keep their point beside decimal commas.
    else:
        is_comma = context.decimal_comma
    if is_comma is None:
        raise _UndecidedError(
            f'the mark in "{unsure}" may set off decimals or thousands (decimal_comma settles it)'
        )
    if is_comma:
        reading = "decimal comma" if comma or not dotted else "points taken as thousands marks"
        return replace(chosen, decimal_comma=True).remarking(f"{reading} (decimal_comma)")
    if _example(seen, [Kind.ONE_COMMA, Kind.COMMAS, Kind.GROUPED_POINT]):
        return chosen.remarking("thousands marks removed (decimal_comma)")
    return chosen


def _dates(seen: Spellings, context: Context) -> ColumnType:
    kinds = seen.examples.keys()
    if Kind.SHORT_YEAR in kinds and "day_first" not in context.options:
        raise _UndecidedError(
            f'"{seen.examples[Kind.SHORT_YEAR]}" may be a date with a two-digit year '
            "(day_first reads such dates, from 1969 to 2068)"
        )
    zoned, zoneless = _example(seen, _ZONED), _example(seen, _ZONELESS)
    if zoned and zoneless:
        raise _UndecidedError(
            f'"{zoned}" has a time zone and "{zoneless}" has none (schema: Datetime("us", "UTC"))'
        )
    if seen.has_far_dates and (fine := seen.examples.get(Kind.NANOSECONDS)):
        raise _UndecidedError(f'no type holds both "{fine}" and years before 1678 or after 2261')
    timestamp = pl.Datetime("ns" if Kind.NANOSECONDS in kinds else "us", "UTC" if zoned else None)
    return _with_date_order(ColumnType(timestamp if kinds & _TIMED else pl.Date()), seen, context)


def _with_date_order(chosen: ColumnType, seen: Spellings, context: Context) -> ColumnType:
    day, month = seen.examples.get(Kind.DAY_FIRST), seen.examples.get(Kind.MONTH_FIRST)
    given = context.options.get("day_first")
    if day and month:
        raise _UndecidedError(f'"{day}" has the day first and "{month}" the month')
    if given is not None:
        if contrary := month if given else day:
            raise _UndecidedError(f'"{contrary}" does not agree with day_first={given}')
        return replace(chosen, day_first=given)
    if not (day or month or Kind.EITHER_FIRST in seen.examples):
        return chosen
    if context.is_mixed and (either := seen.examples.get(Kind.EITHER_FIRST)):
        raise _UndecidedError(f'{_MIXED}, "{either}" may have the day or month first (day_first)')
    day_first = bool(day) if day or month else context.day_first
    if day_first is None:
        raise _UndecidedError(
            f'"{seen.examples[Kind.EITHER_FIRST]}" may have the day or the month first '
            "(day_first settles it)"
        )
    order = "day" if day_first else "month"
    return replace(chosen, day_first=day_first).remarking(f"{order} first (day_first)")


def _text(seen: Spellings) -> ColumnType:
    """Text, with a remark if it comes close to being something else."""
    chosen = ColumnType(pl.String())
    values = [value.strip() for value in seen.sample]
    kinds = {value: kind_of(value) for value in values}
    filled = [value for value in values if kinds[value] not in _NO_VALUE]
    for noun, family in ("number", NUMBERS - {Kind.CODE}), ("date", DATES):
        if filled and 2 * sum(kinds[value] in family for value in filled) >= len(filled):
            odd = seen.examples.get(Kind.TEXT) or _example(seen, set(Kind) - family - _NO_VALUE)
            return chosen.remarking(f'kept as text: "{odd!s:.40}" is not a {noun} (null_values)')
    if filled and all(re.fullmatch(_WITH_UNIT, value) for value in filled):
        return chosen.remarking(f'kept as text: "{filled[0]}" has a unit')
    return chosen


def _with_missing(chosen: ColumnType, seen: Spellings) -> ColumnType:
    if not seen.missing or chosen.dtype == pl.String:
        return chosen
    word = seen.examples[Kind.MISSING]
    return chosen.remarking(
        f'{count(seen.missing, "value")} such as "{word}" read as missing (null_values)'
    )


def _may_be_serial_days(name: str, seen: Spellings) -> bool:
    named_so = re.search(
        r"(?i)(?<![a-z])(?:date|day|time|datetime|timestamp)(?![a-z])|(?-i:Date)", name
    )
    return bool(named_so) and all(re.fullmatch(_SERIAL_DAY, value) for value in seen.sample)


def _example(seen: Spellings, kinds: Iterable[Kind]) -> str | None:
    wanted = set(kinds)
    return next((value for kind, value in seen.examples.items() if kind in wanted), None)

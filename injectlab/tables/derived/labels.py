"""A column's labels, from a list of codes or bands. Pure: no workbook, no store."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.inference.conversion import leniently
from injectlab.store.records.workbooks import LabelEntry, Labels
from injectlab.tables.cast import has_text_form


def label_of(values: pl.Expr, dtype: pl.DataType, labels: Labels, what: str) -> pl.Expr:
    """The label of each value, or null if it has none. `what` names the column in errors.

    Refuses codes that are equal, or bands that overlap, as values of this type.
    """
    if not has_text_form(dtype):
        raise InputError(f"A sheet cannot label {what}, which is of type {dtype}.")
    if dtype == pl.Null:
        return pl.when(values.is_not_null()).then(pl.lit(None, pl.String))
    if labels.method == "decode":
        return _decode(values, dtype, labels.entries)
    return _band(values, dtype, labels.entries, what)


def _decode(values: pl.Expr, dtype: pl.DataType, entries: Sequence[LabelEntry]) -> pl.Expr:
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        values, dtype = values.cast(pl.String).str.strip_chars(), pl.String()
    codes = leniently(pl.Series([entry.value for entry in entries], dtype=pl.String), dtype)
    first: dict[object, LabelEntry] = {}
    for code, entry in zip(codes, entries, strict=True):
        # A code that is no value of this type matches nothing, but may still be a duplicate.
        earlier = first.setdefault(entry.value if code is None else code, entry)
        if earlier is not entry:
            raise InputError(
                f'The code "{entry.value}" in {entry.cell} is a duplicate of "{earlier.value}" in '
                f"{earlier.cell}. Keep one of them."
            )
    usable = codes.is_not_null()
    texts = pl.Series([entry.label for entry in entries], dtype=pl.String).filter(usable)
    return values.replace_strict(codes.filter(usable), texts, default=None, return_dtype=pl.String)


def _band(values: pl.Expr, dtype: pl.DataType, entries: Sequence[LabelEntry], what: str) -> pl.Expr:
    ends = [end for entry in entries for end in (entry.value, entry.upper)]
    ends_as_text = pl.Series(ends, dtype=pl.String)
    scale = _scale(dtype, ends_as_text, what)
    bounds = leniently(ends_as_text, scale)
    for position in (bounds.is_null() & ends_as_text.is_not_null()).arg_true():
        raise InputError(
            f'The band in {entries[position // 2].cell} ends at "{ends[position]}", which cannot '
            f"be compared with {what} ({dtype}). Correct the cell."
        )
    bands = pl.DataFrame({"lower": bounds[::2], "upper": bounds[1::2]}).with_row_index("entry")
    bands = bands.sort("lower", maintain_order=True)
    _check_bands(bands, entries)
    texts = pl.Series([entries[entry].label for entry in bands["entry"]], dtype=pl.String)
    lower, upper = bands["lower"], bands["upper"]
    if isinstance(scale, pl.Datetime):  # An end that has no time includes its whole day.
        is_day = ~ends_as_text[1::2].gather(bands["entry"]).str.contains(":").fill_null(True)
        last = upper.dt.offset_by("1d").dt.offset_by(f"-1{scale.time_unit}")
        upper = last.zip_with(is_day, upper)

    def look_up(column: pl.Series) -> pl.Series:
        # An open lower end is null, which sorts first. At a shared end the later band wins.
        place = lower.search_sorted(column, side="right").cast(pl.Int64) - 1
        inside = (
            (place >= 0) & (column <= upper.gather(place)).fill_null(True) & column.is_not_null()
        )
        return texts.gather(place).set(~inside, None)

    values = values.dt.date() if scale == pl.Date else values.cast(scale)
    values = values.fill_nan(None) if scale.is_float() else values
    return values.map_batches(look_up, pl.String, is_elementwise=True)


def _scale(dtype: pl.DataType, ends: pl.Series, what: str) -> pl.DataType:
    """The type in which a column is compared with the ends of bands."""
    if dtype in (pl.Date, pl.Datetime):
        return dtype if ends.str.contains(":").any() else pl.Date()
    if dtype.is_float() or dtype == pl.Time:
        return dtype
    if not dtype.is_numeric():
        raise InputError(f"Bands need numbers, dates or times, and {what} is of type {dtype}.")
    is_whole = dtype.is_integer() and not ends.str.contains("[.eE]|inf").any()
    return pl.Int128() if is_whole else pl.Float64()


def _check_bands(bands: pl.DataFrame, entries: Sequence[LabelEntry]) -> None:
    def describe(position: int) -> str:
        entry = entries[position]
        ends = f"{entry.value or 'anything'} to {entry.upper or 'anything'}"
        return f'"{entry.label}" ({ends}) in {entry.cell}'

    for entry, lower, upper in bands.rows():
        if None not in (lower, upper) and lower > upper:
            raise InputError(f"The band {describe(entry)} ends before it starts. Swap its ends.")
    for (one, lower, upper), (other, next_lower, _) in pairwise(bands.rows()):
        if upper is None or next_lower in (None, lower) or upper > next_lower:
            raise InputError(
                f"The band {describe(other)} overlaps {describe(one)}. Let one end where the other "
                "starts, or before."
            )

"""Measuring a frame's columns, one at a time and in bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import polars as pl

from injectlab import display
from injectlab.tables.columns import col, cols
from injectlab.tables.profiling.bins import bin_starts

MAX_EXACT_DISTINCT = 1_000_000
MAX_FREQUENT = 5
SAMPLE_SIZE = 100_000
# Short columns are read together up to this size, since each scan parses the files' footers.
MAX_CELLS_IN_MEMORY = 2_000_000

_VALUE, _COUNT = pl.col("value"), pl.col("count")

_Frame = pl.DataFrame | pl.LazyFrame
"""Lazy if it is too long to hold. Otherwise eager, which starts several times faster."""
_Counts = tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class ColumnStatistics:
    """One column's profile. Values are text, so that JSON and JavaScript round none of them.

    Attributes:
        distinct: How many different values there are. NaN is one of them, and null is not.
        approximate: Whether `distinct` is an estimate, and `frequent` was chosen from a sample.
        min: The least value other than NaN.
        histogram: The start of each bin, and how many finite values lie from there to the next.
        frequent: The most frequent values and their counts, where a histogram has no meaning.
    """

    name: str
    type: str
    nulls: int
    distinct: int
    approximate: bool
    min: str | None = None
    max: str | None = None
    nan: int = 0
    infinite: int = 0
    histogram: _Counts = ()
    frequent: _Counts = ()


def measure(frame: pl.LazyFrame, rows: int, *, exact: bool) -> Iterator[ColumnStatistics]:
    """The profile of each column of a frame that has this many `rows`."""
    schema = frame.collect_schema()
    names, together = schema.names(), max(MAX_CELLS_IN_MEMORY // max(rows, 1), 1)
    for start in range(0, len(names), together):
        batch = names[start : start + together]
        held = frame.select(cols(batch)).collect() if len(batch) > 1 else None
        for name in batch:
            source = frame if held is None else held.get_column(name).to_frame()
            value = col(name)
            if isinstance(schema[name], pl.BaseExtension):
                value = value.ext.storage()
            yield _measure_column(name, str(schema[name]), source.select(value=value), rows, exact)


def _measure_column(
    name: str, type_: str, values: _Frame, rows: int, exact: bool
) -> ColumnStatistics:
    dtype = values.collect_schema()["value"]
    is_few = exact or rows <= MAX_EXACT_DISTINCT
    guess = 0 if is_few else _run(values.select(_VALUE.hash().approx_n_unique())).item()
    # The rest reads values with their counts. Where they are too many, each row counts as 1.
    if approximate := guess > MAX_EXACT_DISTINCT:
        counts = values.drop_nulls().with_columns(count=pl.lit(1, pl.Int64))
        distinct = _estimate_distinct(guess)
    else:
        counts, distinct = _run(_counted(values)).drop_nulls(), pl.len()

    totals = _run(counts.select(count=_COUNT.sum(), distinct=distinct, **_extremes(dtype)))
    present, different = totals["count"].item(), totals["distinct"].item()
    found = ColumnStatistics(name, type_, rows - present, min(different, present), approximate)
    if not present or dtype.is_nested():
        return found
    ends = pl.concat([totals["min"], totals["max"]])
    least, greatest = display.texts(ends)
    found = replace(found, min=least, max=greatest)
    if dtype.is_float():
        found = replace(found, nan=totals["nan"].item(), infinite=totals["infinite"].item())
        counts = counts.filter(_VALUE.is_finite())
        ends = pl.concat([totals["finite_min"], totals["finite_max"]])
    if dtype.is_numeric() or dtype.is_temporal():
        return found if ends.has_nulls() else replace(found, histogram=_histogram(counts, ends))
    top = _top(_recount(values, rows) if approximate else counts, MAX_FREQUENT)
    return replace(found, frequent=_labelled(top["value"], top["count"]))


def _estimate_distinct(guess: int) -> pl.Expr:
    """Count the values with the lowest hashes, and scale up. Polars' `guess` may be 10% off."""
    share = guess // SAMPLE_SIZE
    return _VALUE.filter(_is_sampled(_VALUE, share)).n_unique().cast(pl.Int64) * share


def _is_sampled(key: pl.Expr, share: int) -> pl.Expr:
    """True for one in `share` of the keys."""
    return key.hash() <= pl.lit((2**64 - 1) // share, pl.UInt64)


def _extremes(dtype: pl.DataType) -> dict[str, pl.Expr]:
    if dtype.is_nested() or dtype == pl.Null:
        return {}
    if not dtype.is_float():
        return {"min": _VALUE.min(), "max": _VALUE.max()}
    numbers, finite = _VALUE.fill_nan(None), _VALUE.filter(_VALUE.is_finite())
    return {
        "min": numbers.min(),
        "max": numbers.max(),
        "finite_min": finite.min(),
        "finite_max": finite.max(),
        "nan": _COUNT.filter(_VALUE.is_nan()).sum(),
        "infinite": _COUNT.filter(_VALUE.is_infinite()).sum(),
    }


def _histogram(counts: _Frame, ends: pl.Series) -> _Counts:
    starts = bin_starts(ends)
    bins = _VALUE.bin_intervals(starts[1:], labels=False)
    sizes = dict(_run(counts.group_by(bins).agg(_COUNT.sum())).iter_rows())
    return _labelled(starts, (sizes.get(at, 0) for at in range(len(starts))))


def _recount(values: _Frame, rows: int) -> _Frame:
    """The true counts of the values that are most frequent in a sample of the rows."""
    sample = values.with_row_index().filter(_is_sampled(pl.col("index"), rows // SAMPLE_SIZE))
    candidates = _top(_counted(sample.drop_nulls()), 20 * MAX_FREQUENT)["value"]
    return _counted(values.filter(_VALUE.is_in(candidates.implode())))


def _counted(values: _Frame) -> _Frame:
    return values.group_by("value").agg(count=pl.len().cast(pl.Int64))


def _top(counts: _Frame, most: int) -> pl.DataFrame:
    return counts.lazy().sort("count", "value", descending=[True, False]).head(most).collect()


def _labelled(values: pl.Series, counts: Iterable[int]) -> _Counts:
    return tuple(zip(map(str, display.texts(values)), counts, strict=True))


def _run(frame: _Frame) -> pl.DataFrame:
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame

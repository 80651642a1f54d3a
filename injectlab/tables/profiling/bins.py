"""Where a histogram's bins start: at round numbers, found with no rounding error or overflow."""

from fractions import Fraction
from itertools import count
from math import floor, log10

import polars as pl

MAX_BINS = 20


def bin_starts(ends: pl.Series) -> pl.Series:
    """The start of each bin from the least to the greatest of `ends`, in their type.

    The first bin starts at the least value. The others start at the multiples of one step.
    """
    stored = ends.to_physical()
    if ends.dtype.is_float():
        low, high = map(Fraction, ends.cast(pl.String))  # 0.1 as it is written, not as it is held.
        inner = pl.Series(map(float, _round_numbers(low, high, least_step=0)), dtype=pl.Float64)
    else:
        low, high = map(Fraction, stored)
        inner = pl.Series(map(int, _round_numbers(low, high, least_step=1)), dtype=stored.dtype)
    if isinstance(ends.dtype, pl.Decimal):  # A cast would scale the stored digits.
        inner = pl.Series([f"{digits}e-{ends.dtype.scale}" for digits in inner], dtype=pl.String)
    return pl.concat([ends.head(1), inner.cast(ends.dtype)]).unique(maintain_order=True)


def _round_numbers(low: Fraction, high: Fraction, least_step: int) -> list[Fraction]:
    """Those between `low` and `high`, in steps of 1, 2 or 5 times a power of ten."""
    if low == high:
        return []
    width = max((high - low) / MAX_BINS, Fraction(least_step))
    power = floor(log10(width.numerator) - log10(width.denominator))
    steps = (digit * Fraction(10) ** exponent for exponent in count(power) for digit in (1, 2, 5))
    step = next(step for step in steps if high // step - low // step < MAX_BINS)
    numbers = [multiple * step for multiple in range(low // step + 1, high // step + 1)]
    # The last bin takes `high` too, unless each possible value has a bin of its own.
    return [number for number in numbers if number < high or step == least_step]

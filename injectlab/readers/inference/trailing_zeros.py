"""Finding twins: values such as 1.1 and 1.10, which are different codes but the same number.

Nearly every column is written in one way, with a fixed number of places or with no trailing zeros,
and so can have no twins. `Places` proves that cheaply. `TwinFinder` searches the other columns.
"""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

_MAX_PLACES = 40


@dataclass(frozen=True)
class Places:
    """How many digits follow the decimal mark in a column.

    Attributes:
        fewest: The fewest in any value.
        padded: The most in a value that ends in 0. No zero can be dropped from 1.0, so 1 is none.
    """

    fewest: int = _MAX_PLACES
    padded: int = 1

    def __or__(self, other: "Places") -> "Places":
        return Places(min(self.fewest, other.fewest), max(self.padded, other.padded))

    def may_twin(self, other: "Places") -> bool:
        """Whether a value that is written in this way may have a twin in the `other`."""
        return self.padded > other.fewest or other.padded > self.fewest

    def including(self, numbers: pl.Series, mark: str) -> "Places":
        """The places once these numbers are in the column too."""
        fewest, padded = self.fewest, self.padded
        if fewest > 1 and not _all_have(numbers, mark, fewest):
            short = numbers.filter(numbers.str.contains(f"[{mark}][0-9]{{1,{fewest - 1}}}$"))
            fewest = min([fewest, *_place_counts(short, mark)])
        elif fewest == padded > 1:
            return self
        zeros = numbers.filter(numbers.str.ends_with("0"))
        long = zeros.filter(zeros.str.contains(f"[{mark}][0-9]{{{padded},}}0$"))
        return Places(fewest, max([padded, *_place_counts(long, mark)]))


class Twins(NamedTuple):
    """Two values that differ only by trailing zeros, and whether their column has negatives."""

    short: str
    long: str
    is_signed: bool


class TwinFinder:
    """Searches a column batch by batch. It holds the distinct values until it finds twins."""

    def __init__(self, mark: str) -> None:
        self._fraction = f"[{mark}][0-9]+$"
        self._negative = f"^[-\u2212].*[{mark}]0*[1-9]"  # -1.0 may stand for a missing code.
        self._values = pl.Series(dtype=pl.String)
        self._searched = 0
        self._pair: list[str] = []
        self._is_signed = False

    def add(self, text: pl.Series) -> None:
        values = text.str.strip_chars()
        self._is_signed = self._is_signed or values.str.contains(self._negative).any()
        if not self._pair:
            self._values.append(values.filter(values.str.contains(self._fraction)).unique())
            if len(self._values) > 2 * self._searched:  # So all searches cost as much as two.
                self._search()

    def result(self) -> Twins | None:
        if not self._pair:
            self._search()
        return Twins(self._pair[0], self._pair[1], self._is_signed) if self._pair else None

    def _search(self) -> None:
        self._values = self._values.unique()
        self._searched = len(self._values)
        stems = self._values.str.strip_chars_end("0")
        if len(shared := stems.filter(stems.is_duplicated())):
            self._pair = self._values.filter(stems == shared.min()).sort().to_list()


def _all_have(numbers: pl.Series, mark: str, places: int) -> bool:
    """Whether each has just so many places. This costs a fifth of what a pattern does."""
    found = numbers.cast(pl.Binary).bin.get(-places - 1, null_on_oob=True)
    return (found == ord(mark)).sum() == numbers.count()


def _place_counts(numbers: pl.Series, mark: str) -> list[int]:
    return (numbers.str.len_bytes() - numbers.str.find(mark, literal=True) - 1).unique().to_list()

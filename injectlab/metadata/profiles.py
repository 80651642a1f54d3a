"""What is known of a table without holding it: names, types, keys and sketches of the values."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from math import isfinite
from struct import pack, unpack
from typing import Literal

import polars as pl
from msgspec import Struct
from xxhash import xxh32_intdigest

SAMPLE_ROWS = 1000
KEPT_HASHES = 24
KEPT_ROWS = 48

Kind = Literal["number", "time", "text"]

_WORDS = re.compile(r"[^\W\d_]+(?: +[^\W\d_]+)*")
_NUMBER = re.compile(r"\d+")


class Sketch(Struct, frozen=True, array_like=True, gc=False):
    """A few hundred bytes about a column's first rows, the same however the values are typed."""

    kind: Kind
    filled: int
    """How many of the sampled rows have a value."""
    distinct: int
    smallest: bytes
    """`hashes`, packed. A source has many sketches, and few are ever looked into."""
    rows: bytes
    """One byte of hash for each of the first rows; 0 where there is no value."""
    deciles: bytes
    """`spread`, packed."""
    shape: str
    """What most text values look like, such as `a@a.a`; empty if they have no common look."""

    @property
    def hashes(self) -> tuple[int, ...]:
        """The smallest hashes of the distinct values, ascending: enough to estimate an overlap."""
        return unpack(f"<{len(self.smallest) // 4}I", self.smallest)

    @property
    def spread(self) -> tuple[float, ...]:
        """The deciles 0, 1, 5, 9 and 10 of numbers, of times in days, or of the lengths of text."""
        return unpack("<5d", self.deciles)


class Column(Struct, frozen=True, array_like=True, gc=False):
    name: str
    type: str
    """As Polars prints it. `Null` stands for a type that is not known yet."""
    key: bool = False
    sketch: Sketch | None = None
    id: str | None = None
    """Set where the source has identities that outlive a rename."""
    displaced: bool = False
    """Set on a remembered column whose name is known to have gone to another."""


class Table(Struct, frozen=True, array_like=True, gc=False):
    name: str
    columns: tuple[Column, ...]
    id: str | None = None
    displaced: bool = False
    stamp: str | None = None
    """While the source gives the same stamp for the table, it need not be read again."""


def profile(name: str, rows: pl.DataFrame, *, keys: Collection[str] = ()) -> Table:
    """Describe a table from its first `SAMPLE_ROWS` rows. Columns with no value get no sketch."""
    return Table(
        name,
        tuple(
            Column(values.name, str(values.dtype), values.name in keys, _sketch(values))
            for values in rows.head(SAMPLE_ROWS)
        ),
    )


def _sketch(values: pl.Series) -> Sketch | None:
    if isinstance(values.dtype, pl.BaseExtension):
        values = values.ext.storage()
    if values.dtype.is_nested() or values.dtype == pl.Binary:
        return None
    kind, canonical = _canonical(values)
    present = [value for value in canonical if value is not None]
    if not present:
        return None
    hashes = {value: xxh32_intdigest(str(value).encode()) for value in set(present)}
    smallest = sorted(hashes.values())[:KEPT_HASHES]
    texts = [value for value in present if isinstance(value, str)]
    return Sketch(
        kind,
        filled=len(present),
        distinct=len(hashes),
        smallest=pack(f"<{len(smallest)}I", *smallest),
        rows=bytes(0 if v is None else hashes[v] % 255 + 1 for v in canonical[:KEPT_ROWS]),
        deciles=_deciles([len(v) if isinstance(v, str) else v for v in present]),
        shape=_shape(texts),
    )


def _canonical(values: pl.Series) -> tuple[Kind, Sequence[float | str | None]]:
    """Spell values so that `4`, `4.0` and `"004"` are one, as are a date and its ISO text.

    Among text that is mostly numbers or dates, the odd `N/A` counts as no value.
    """
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return "number", _rounded(values.cast(pl.Float64))
    if values.dtype in (pl.Date, pl.Datetime):
        return "time", _days(values)
    if values.dtype.is_temporal():
        return "number", _rounded(values.to_physical().cast(pl.Float64))
    texts = [(text or "").strip().casefold() or None for text in values.cast(pl.String).to_list()]
    if any(text.lstrip("+-.")[:1].isdigit() for text in islice(filter(None, texts), 10)):
        text = pl.Series(texts, dtype=pl.String)
        most = 0.8 * text.count()
        if (numbers := text.cast(pl.Float64, strict=False)).count() > most:
            return "number", _rounded(numbers)
        times = text.str.replace("t", " ").str.replace(r"^.{10}$", "$0 00:00:00")
        times = times.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        if times.count() > most:
            return "time", _days(times)
    return "text", texts


def _rounded(numbers: pl.Series) -> list[float | None]:
    """Whole numbers stay exact; the rest keep the digits that survive a 32-bit float."""
    return [
        (n + 0.0 if n.is_integer() else float(f"{n:.6g}"))
        if n is not None and isfinite(n)
        else None
        for n in numbers.to_list()
    ]


def _days(times: pl.Series) -> list[float | None]:
    return (times.dt.epoch("ms") / 86_400_000).to_list()


def _deciles(numbers: list[float]) -> bytes:
    ordered = sorted(numbers)
    return pack("<5d", *(ordered[(len(ordered) - 1) * tenth // 10] for tenth in (0, 1, 5, 9, 10)))


def _shape(texts: list[str]) -> str:
    shapes = [_look(text) for text in texts[:: len(texts) // 16 + 1]]
    shape, times = next(iter(Counter(shapes).most_common(1)), ("", 0))
    return shape if times > len(shapes) / 2 else ""


def _look(text: str) -> str:
    """Words become `a` and numbers `9`; other characters stay."""
    return _NUMBER.sub("9", _WORDS.sub("a", text[:60]))[:12]

"""Small summaries of a column's values, by which it is recognised in another delivery.

Sketches are stored as arrays, so a new field goes last and needs a default.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from math import isfinite, remainder
from operator import eq, itemgetter, lt
from struct import pack, unpack
from typing import Literal, cast

import polars as pl
from msgspec import Struct
from msgspec.structs import astuple
from xxhash import xxh32_intdigest

KEPT_HASHES = 24
KEPT_ROWS = 48
KEPT_COMMON = 12
QUANTILES = 17

Kind = Literal["number", "time", "text"]
Values = Sequence[float | str | None]

_WORDS = re.compile(r"[^\W\d_]+(?: +[^\W\d_]+)*")
_NUMBER = re.compile(r"\d+")
_STYLED = 64
"""How many of a column's values are examined for their style."""
_STEPS = {"number": (5, 1, 0.1, 0.01), "time": (1, 1 / 24, 1 / 1440)}
_CHARACTERS = bytes(
    byte - 97 if 97 <= byte <= 122 else 26 if 48 <= byte <= 57 else 27 + byte % 5
    for byte in range(256)
)
"""Puts each byte of text in one of 32 groups: a letter, the digits, or some of the rest."""


class Detail(Struct, frozen=True, array_like=True, gc=False):
    """What tells a column from its siblings when the rows are new or in another order.

    Attributes:
        rows: How many rows were sampled.
        quantiles: Evenly spaced, of what `Sketch.spread` measures, as packed doubles.
        common: The packed hashes of the most frequent values.
        shares: How often each of those occurs, in 255ths.
        style: Shares in 255ths: of values that are round to some degree, or of each character.
        trend: From 0, for values in no order, to 1, for values that only rise or only fall.
        runs: The share of values that repeat the one before.
        ranks: For evenly spaced rows, the value's rank among that row's values of its kind.
            It is 0 where there is no value.
        keys: The packed hashes of the keys of the rows that were sampled by key.
        keyed: One byte of hash for each of those rows; 0 where there is no value.
    """

    rows: int
    quantiles: bytes
    common: bytes
    shares: bytes
    style: bytes
    trend: float
    runs: float
    ranks: bytes
    keys: bytes
    keyed: bytes


class Sketch(Struct, frozen=True, array_like=True, gc=False):
    """Less than a kilobyte about a column's first rows, the same however the values are typed."""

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
    detail: Detail | None = None
    """None in a sketch that an earlier release stored."""

    @property
    def hashes(self) -> tuple[int, ...]:
        """The smallest hashes of the distinct values, ascending: enough to estimate an overlap."""
        return unpack_hashes(self.smallest)

    @property
    def spread(self) -> tuple[float, ...]:
        """The deciles 0, 1, 5, 9 and 10 of numbers, of times in days, or of the lengths of text."""
        return unpack("<5d", self.deciles)

    def is_same(self, other: "Sketch") -> bool:
        """Whether both sampled the same values. Details also depend on the other columns."""
        return astuple(self)[:-1] == astuple(other)[:-1]


def sketch_columns(
    rows: pl.DataFrame, keyed: pl.DataFrame, key: Sequence[str]
) -> dict[str, Sketch | None]:
    """Sketch each column of `rows`. The `keyed` rows are remembered by their `key`."""
    columns = {column.name: _canonical(column) for column in rows}
    ranks = _ranks(columns, "number") | _ranks(columns, "time")
    samples = columns if keyed is rows else {column.name: _canonical(column) for column in keyed}
    keys = zip(*(samples[name][1][:KEPT_ROWS] for name in key), strict=True)
    # Sorted, so that the key's columns may change places.
    packed = _pack_hashes(_hashes(sorted(map(str, row)) for row in keys))
    return {
        name: _sketch(
            kind,
            values,
            ranks.get(name, b""),
            *((packed, samples[name][1]) if key and name not in key else (b"", ())),
        )
        for name, (kind, values) in columns.items()
    }


def _sketch(kind: Kind, values: Values, ranks: bytes, keys: bytes, keyed: Values) -> Sketch | None:
    present = [value for value in values if value is not None]
    if not present:
        return None
    counts = Counter(present)
    hashes = dict(zip(counts, _hashes(counts), strict=True))
    texts = cast(list[str], present if kind == "text" else [])
    sizes = sorted(map(len, texts) if texts else cast(list[float], present))
    last, pairs = len(present) - 1, max(1, len(present) - 1)
    repeats = sum(map(eq, present, present[1:]))
    rises = sum(map(lt, present, present[1:]))
    repeated = [pair for pair in counts.items() if pair[1] > 1]
    common = sorted(repeated, key=itemgetter(1), reverse=True)[:KEPT_COMMON]
    first = _row_hashes(values, hashes)
    detail = Detail(
        rows=len(values),
        quantiles=pack(
            f"<{QUANTILES}d", *[sizes[last * n // (QUANTILES - 1)] for n in range(QUANTILES)]
        ),
        common=_pack_hashes([hashes[value] for value, _ in common]),
        shares=bytes([255 * times // len(present) for _, times in common]),
        style=_style(kind, present[:: len(present) // _STYLED + 1]),
        trend=abs(2 * rises + repeats - last) / max(1, last - repeats),
        runs=repeats / pairs,
        ranks=ranks,
        keys=keys,
        keyed=first if keyed is values else _row_hashes(keyed, hashes),
    )
    return Sketch(
        kind,
        filled=len(present),
        distinct=len(hashes),
        smallest=_pack_hashes(sorted(hashes.values())[:KEPT_HASHES]),
        rows=first,
        deciles=pack("<5d", *[sizes[last * tenth // 10] for tenth in (0, 1, 5, 9, 10)]),
        shape=_shape(texts),
        detail=detail,
    )


def _hashes(values: Iterable[object]) -> list[int]:
    return list(map(xxh32_intdigest, map(str.encode, map(str, values))))


def _pack_hashes(hashes: Sequence[int]) -> bytes:
    return pack(f"<{len(hashes)}I", *hashes)


def unpack_hashes(hashes: bytes) -> tuple[int, ...]:
    return unpack(f"<{len(hashes) // 4}I", hashes)


def _row_hashes(values: Values, known: dict[float | str, int]) -> bytes:
    rows = values[:KEPT_ROWS]
    return bytes([0 if v is None else (known.get(v) or _hashes([v])[0]) % 255 + 1 for v in rows])


def _ranks(columns: dict[str, tuple[Kind, Values]], kind: Kind) -> dict[str, bytes]:
    """Ranks show which of two columns is the greater in a row, and keep neither value."""
    samples = {
        name: values[:: len(values) // KEPT_ROWS + 1]
        for name, (its_kind, values) in columns.items()
        if its_kind == kind and values
    }
    ranked = []
    for row in zip(*samples.values(), strict=True):
        ordered = sorted(set(row) - {None})
        scale = len(ordered) // 255 + 1
        rank = {None: 0} | {value: at // scale + 1 for at, value in enumerate(ordered)}
        ranked.append(map(rank.__getitem__, row))
    return dict(zip(samples, map(bytes, zip(*ranked, strict=True)), strict=True))


def _style(kind: Kind, values: Sequence[float | str]) -> bytes:
    if kind == "text":
        text = "".join([str(value)[:60] for value in values]).encode().translate(_CHARACTERS)
        return bytes([255 * text.count(group) // len(text) for group in range(32)])
    # A column's usual step shows in its other values, however many of them are 0.
    numbers = [cast(float, value) for value in values if value] or [0.0]
    total, shares = len(numbers), []
    for step in _STEPS[kind]:  # From coarse to fine: what fits one step fits the later ones too.
        numbers = [n for n in numbers if abs(remainder(n, step)) > step * 1e-4]
        shares.append(255 - 255 * len(numbers) // total)
    return bytes(shares)


def _canonical(values: pl.Series) -> tuple[Kind, Values]:
    """Spell values so that `4`, `4.0` and `"004"` are one, as are a date and its ISO text.

    Among text that is mostly numbers or dates, the odd `N/A` counts as no value.
    """
    if isinstance(values.dtype, pl.BaseExtension):
        values = values.ext.storage()
    if values.dtype.is_nested() or values.dtype == pl.Binary:
        return "text", [None] * len(values)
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


def _shape(texts: list[str]) -> str:
    shapes = [_look(text) for text in texts[:: len(texts) // 16 + 1]]
    shape, times = next(iter(Counter(shapes).most_common(1)), ("", 0))
    return shape if times > len(shapes) / 2 else ""


def _look(text: str) -> str:
    """Words become `a` and numbers `9`; other characters stay."""
    return _NUMBER.sub("9", _WORDS.sub("a", text[:60]))[:12]

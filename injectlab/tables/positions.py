"""Sorted row positions: storing them compactly, and following them from file to file."""

import zlib
from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import polars as pl

from injectlab.errors import StorageError
from injectlab.store.records.base import DataFile
from injectlab.store.records.erasures import Replacement

_POSITION_BYTES = 8


def no_positions() -> pl.Series:
    return pl.Series(dtype=pl.Int64)


def pack(positions: pl.Series) -> bytes:
    """The gaps' first bytes, then their second bytes, and so on. Most of those are zeros."""
    gaps = array("q", (positions - positions.shift(1, fill_value=0)).to_list()).tobytes()
    return zlib.compress(b"".join(gaps[at::_POSITION_BYTES] for at in range(_POSITION_BYTES)), 1)


def unpack(packed: bytes, rows: int) -> pl.Series:
    """Positions among so many `rows`. No more are read, whatever another user's record holds."""
    try:
        planes = zlib.decompressobj().decompress(packed, _POSITION_BYTES * (rows + 1))
        gaps, size = bytearray(len(planes)), len(planes) // _POSITION_BYTES
        for at in range(_POSITION_BYTES):
            gaps[at::_POSITION_BYTES] = planes[at * size : (at + 1) * size]
        return pl.Series(array("q", gaps).tolist(), dtype=pl.Int64).cum_sum()
    except (zlib.error, ValueError) as error:
        raise StorageError(f"The record of an erasure is damaged: {error}. Run %doctor.") from None


def without_rows(frame: pl.LazyFrame, positions: pl.Series) -> pl.LazyFrame:
    return frame.filter(~pl.int_range(pl.len(), dtype=pl.Int64).is_in(positions.implode()))


def moved_up(edges: pl.Series, removed: pl.Series) -> pl.Series:
    """Where these starts or ends of row ranges are, once the rows at sorted positions are gone."""
    return edges - removed.search_sorted(edges)


def by_file(files: Sequence[DataFile], positions: pl.Series) -> Iterator[tuple[int, pl.Series]]:
    """The place of each file that holds some of the positions, and where they are in it."""
    starts = [0, *accumulate(file.rows for file in files)]
    bounds = positions.search_sorted(pl.Series(starts, dtype=pl.Int64)).to_list()
    for at, start in enumerate(starts[:-1]):
        if bounds[at + 1] > bounds[at]:
            yield at, positions[bounds[at] : bounds[at + 1]] - start


def follow_files(
    files: Sequence[DataFile], replaced: Mapping[str, Replacement]
) -> tuple[tuple[DataFile, ...], pl.Series]:
    """The files after all their replacements, and the positions that their rows have lost."""
    removed = no_positions()
    for _ in replaced:  # A replacement may have been replaced in turn.
        starts = accumulate((file.rows for file in files), initial=0)
        lost = [
            unpack(replaced[file.id].removed, file.rows) + start
            for file, start in zip(files, starts, strict=False)
            if file.id in replaced
        ]
        if not lost:
            break
        now, gaps = pl.concat(lost), removed - pl.int_range(len(removed), eager=True)
        removed = pl.concat([removed, now + gaps.search_sorted(now, side="right")]).sort()
        files = [new for f in files for new in (replaced[f.id].files if f.id in replaced else [f])]
        files = [file for file in files if file.rows] or files[:1]  # One has to hold the schema.
    return tuple(files), removed

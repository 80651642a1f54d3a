"""The least and greatest values in each of some files, by which Polars skips whole files.

They come from the files' own footers, so they are the bounds by which it would skip row groups.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl
from polars._plr import _delta_file_stats
from polars._typing import PolarsDataType


def has_exact_bounds(dtype: pl.DataType) -> bool:
    """Polars' summary of a footer shortens text and times, and a float's bounds leave out NaN."""
    return dtype.is_integer() or dtype == pl.Date


def from_footers(
    footers: Sequence[bytes | None], columns: Mapping[str, pl.DataType]
) -> pl.DataFrame:
    """One row for each file, as `_table_statistics` has it. A null is a bound that is unknown."""
    summaries = [_summary(footer, list(columns)) for footer in footers]

    def series(part: str, name: str, dtype: PolarsDataType) -> pl.Series:
        values = [summary.get(part, {}).get(name) for summary in summaries]
        if dtype == pl.Date:
            return pl.Series(values, dtype=pl.String).str.to_date("%Y-%m-%d", strict=False)
        return pl.Series(values, dtype=dtype, strict=False)

    found = {}
    for name, dtype in columns.items():
        found[f"{name}_min"] = series("minValues", name, dtype)
        found[f"{name}_max"] = series("maxValues", name, dtype)
        found[f"{name}_nc"] = series("nullCount", name, pl.get_index_type())
    return pl.DataFrame(found)


def _summary(footer: bytes | None, names: Sequence[str]) -> Any:
    with suppress(pl.exceptions.ComputeError):  # The scan says what is wrong with the file.
        if footer:
            return msgspec.json.decode(_delta_file_stats(footer, [(name,) for name in names])[1])
    return {}

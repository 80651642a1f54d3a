"""Keys: checking that they tell rows apart, and matching rows by them."""

from collections.abc import Sequence
from math import ceil

import polars as pl

from injectlab.errors import InputError
from injectlab.failures import explained
from injectlab.progress import collect
from injectlab.tables.columns import cols, require_columns, unused_name
from injectlab.wording import count, quoted

MAX_KEYS_HELD = 2_000_000


def split_by_key(frame: pl.LazyFrame, key: Sequence[str], rows: int) -> list[pl.LazyFrame]:
    """Split that many rows into parts whose keys fit in memory. Equal keys go to the same part."""
    if (parts := ceil(rows / MAX_KEYS_HELD)) < 2:
        return [frame]
    return [frame.filter(pl.struct(cols(key)).hash() % parts == at) for at in range(parts)]


def repeats(frame: pl.LazyFrame, key: Sequence[str]) -> pl.LazyFrame:
    """Each key that several rows have, with the number of those rows in a last column."""
    rows = unused_name(key, "rows")
    return frame.group_by(cols(key)).agg(pl.len().alias(rows)).filter(pl.col(rows) > 1)


def has_null(key: Sequence[str]) -> pl.Expr:
    return pl.any_horizontal(column.is_null() for column in cols(key))


def format_key(key: Sequence[str], values: Sequence[object]) -> str:
    """Format a key for a message, as in `id=7, line=2`."""
    return ", ".join(f"{name}={value}" for name, value in zip(key, values, strict=False))


def check_key(
    frame: pl.LazyFrame, key: Sequence[str], where: str, next_step: str, *, rows: int = 0
) -> None:
    """Refuse a key that is missing, null or repeated. Given `rows`, it bounds its memory."""
    require_columns(key, frame.collect_schema().names(), where)
    keys = frame.select(cols(key))
    with explained(f"{quoted(key)} cannot be the key of {where}", next_step):
        nulls = collect(keys.select(has_null(key).sum())).item()
        parts = split_by_key(keys, key, rows)
        repeated = None if nulls else pl.concat(collect(repeats(part, key)) for part in parts)
    if repeated is None:
        cause = f"it is null in {count(nulls, 'row')}"
    elif repeated.height:
        *values, times = repeated.row(0)
        cause = (
            f"it has {count(repeated.height, 'duplicate value')}, "
            f"such as {format_key(key, values)} in {times:,} rows"
        )
    else:
        return
    raise InputError(f"{quoted(key)} is not a unique key of {where}: {cause}. {next_step}")


def join_in_order(
    rows: pl.LazyFrame, other: pl.LazyFrame, key: Sequence[str], how: "pl._typing.JoinStrategy"
) -> pl.LazyFrame:
    """Join on columns of the same names, keeping the order of `rows`."""
    return rows.join(other, on=cols(key), how=how, maintain_order="left", coalesce=True)

"""What is known of a table without holding it: names, types, keys and sketches of the values."""

from collections.abc import Collection
from itertools import chain, islice

import polars as pl
from msgspec import Struct

from injectlab.metadata.sketches import KEPT_ROWS, Sketch, sketch_columns
from injectlab.tables.columns import cols

SAMPLE_ROWS = 1000


class ColumnProfile(Struct, frozen=True, array_like=True, gc=False):
    name: str
    type: str
    """As Polars prints it. `Null` stands for a type that is not known yet."""
    key: bool = False
    sketch: Sketch | None = None
    id: str | None = None
    """Set where the source has identities that outlive a rename."""
    displaced: bool = False
    """Set on a remembered column whose name is known to have gone to another."""
    doubt: str = ""
    """Why it needs a review whatever its first rows show, if it does."""


class TableProfile(Struct, frozen=True, array_like=True, gc=False):
    name: str
    columns: tuple[ColumnProfile, ...]
    id: str | None = None
    displaced: bool = False
    stamp: str | None = None
    """While the source gives the same stamp for the table, it need not be read again."""


def profile(
    name: str, rows: pl.DataFrame, *, keys: Collection[str] = (), whole: pl.LazyFrame | None = None
) -> TableProfile:
    """Describe a table from its first `SAMPLE_ROWS` rows. Columns with no value get no sketch.

    A few rows are also sampled by key, from `whole` if that is given. Much the same
    ones are picked again after rows have been added, deleted or sorted.
    """
    rows = keyed = rows.head(SAMPLE_ROWS)
    if by := row_key(rows, keys):
        if whole is not None:
            keyed = _sample_by_key(whole, by)
        elif len(rows) > KEPT_ROWS:
            keyed = _sample_by_key(rows.lazy(), by)
    sketches = sketch_columns(rows, keyed, by)
    columns = (ColumnProfile(c.name, str(c.dtype), c.name in keys, sketches[c.name]) for c in rows)
    return TableProfile(name, tuple(columns))


def profile_whole(
    name: str, first: pl.DataFrame, whole: pl.LazyFrame, *, keys: Collection[str] = ()
) -> TableProfile:
    """As `profile`, but `whole` is only read if there can be more than the `first` rows."""
    return profile(name, first, keys=keys, whole=whole if len(first) >= SAMPLE_ROWS else None)


def row_key(rows: pl.DataFrame, keys: Collection[str]) -> list[str]:
    """The table's `keys`, or else a column that tells these rows apart, if there is one."""
    if keys and set(keys) <= set(rows.columns):
        return sorted(keys)
    wholes = (column for column in rows if column.dtype.is_integer())
    others = (column for column in rows if column.dtype in (pl.String, pl.Date, pl.Datetime))
    unique = (c.name for c in chain(wholes, others) if c.n_unique() == c.count() == len(rows))
    return list(islice(unique, 1))


def _sample_by_key(rows: pl.LazyFrame, key: list[str]) -> pl.DataFrame:
    hashed = pl.struct(cols(key)).hash()
    return rows.bottom_k(KEPT_ROWS, by=hashed).collect().sort(hashed)

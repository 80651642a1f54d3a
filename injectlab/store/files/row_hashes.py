"""Hashes of rows, by which equal rows are recognised before they are encoded."""

from io import RawIOBase
from typing import IO, Any, cast

import polars as pl
import xxhash
from polars.datatypes import DataTypeClass

# Polars does not promise the same hashes in another release.
_RELEASE = f"{pl.__version__}:"


def hash_rows(rows: pl.DataFrame) -> pl.Series:
    """64 bits for each row. Two rows of one schema agree only if all their values are the same."""
    if any(map(_hashes_loosely, rows.dtypes)):
        columns = enumerate(rows.dtypes)
        rows = rows.select(_exact(pl.nth(at), dtype).alias(str(at)) for at, dtype in columns)
    return rows.hash_rows()


def hash_all_rows(rows: pl.LazyFrame) -> pl.Series:
    """As `hash_rows`, with only a batch of the rows in memory at a time."""
    return pl.concat([pl.Series(dtype=pl.UInt64), *map(hash_rows, rows.collect_batches())])


def digest(schema: pl.Schema, hashes: pl.Series) -> str:
    """A fingerprint of rows in their order, made from their `hash_rows`."""
    stream = _HashingStream(repr(schema).encode())
    hashes.rechunk().to_frame("").write_ipc_stream(cast(IO[bytes], stream))
    return _RELEASE + stream.total.hexdigest()


def row_sum(hashes: pl.Series) -> int:
    """A fingerprint of rows in any order. Those of several files add up, modulo 2**64."""
    # Unmixed, the sum would miss values that trade rows. By chunks, the same memory is used again.
    return sum(int(chunk.hash().sum()) for chunk in hashes.get_chunks()) % 2**64


def is_comparable(stored_digest: str) -> bool:
    """Whether `digest` would give the same again for the same rows."""
    return stored_digest.startswith(_RELEASE)


class _HashingStream(RawIOBase):
    """Hashes what is written to it. Keeping a copy first would cost several times as much."""

    def __init__(self, start: bytes) -> None:
        self.total = xxhash.xxh3_128(start)

    def write(self, block: Any) -> int:
        self.total.update(block)
        return len(block)


def _hashes_loosely(dtype: pl.DataType | DataTypeClass) -> bool:
    """Polars gives 0.0 and -0.0 one hash, and may hash a category by its number."""
    if isinstance(dtype, pl.List | pl.Array):
        return _hashes_loosely(dtype.inner)
    if isinstance(dtype, pl.Struct):
        return any(_hashes_loosely(field.dtype) for field in dtype.fields)
    return dtype.is_float() or isinstance(dtype, pl.Categorical | pl.Map | pl.BaseExtension)


def _exact(column: pl.Expr, dtype: pl.DataType | DataTypeClass) -> pl.Expr:
    """The column in a form whose hash follows its values exactly."""
    if not _hashes_loosely(dtype):
        return column
    if isinstance(dtype, pl.List | pl.Array):
        items = column.arr.to_list() if isinstance(dtype, pl.Array) else column
        return items.list.eval(_exact(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct):
        types = {str(at): field.dtype for at, field in enumerate(dtype.fields)}
        numbered = column.struct.rename_fields(list(types))  # A name could be taken for a pattern.
        return numbered.struct.with_fields(
            _exact(pl.field(n), t).alias(n) for n, t in types.items()
        )
    if dtype.is_float():
        return column.cast(pl.Float64).fill_nan(float("nan")).reinterpret(dtype=pl.UInt64)
    if isinstance(dtype, pl.Map):
        entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
        return _exact(column.map.entries(), entries)
    if isinstance(dtype, pl.BaseExtension):
        return _exact(column.ext.storage(), dtype.ext_storage())
    return column.cast(pl.String)

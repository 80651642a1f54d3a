"""What the footers of Parquet files say, without a look at their rows."""

import errno
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.failures import explained
from injectlab.readers.arrow_types import check_parquet_types, needs_conversion, with_range_index
from injectlab.readers.lakes.layout import NotLinkableError
from injectlab.store.files import external
from injectlab.store.files.datafiles import hash_blocks
from injectlab.store.files.external import FileStatus
from injectlab.store.records.links import LinkedFile


@dataclass(frozen=True)
class Footer:
    """A file's record, and its schema as Polars and as PyArrow read it.

    Attributes:
        bounds: The lowest and highest values of each column that is also a `key=` folder.
        has_int96: Whether its timestamps are in Spark's old form, which holds no time zone.
    """

    file: LinkedFile
    schema: pl.Schema
    arrow_schema: Any = ()
    bounds: dict[str, set[object]] = field(default_factory=dict)
    has_int96: bool = False

    @property
    def constants(self) -> dict[str, object]:
        """The value of each of those columns that has just one."""
        return {name: next(iter(ends)) for name, ends in self.bounds.items() if len(ends) == 1}


def read_footers(paths: Sequence[str], location: str) -> list[Footer]:
    real = [external.resolve(path) for path in paths]
    pairs = list(zip(real, external.statuses(real), strict=True))
    return external.for_each(partial(_read_footer, location), pairs, location)


def _read_footer(location: str, entry: tuple[str, FileStatus | None]) -> Footer:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    path, status = entry
    if status is None:
        raise FileNotFoundError(errno.ENOENT, "there is no such file", path)
    if (footer := external.read_footer(path, status.size)) is None:
        raise InputError(
            f'"{path}" is not a whole Parquet file, so it cannot be linked. If it is being '
            "written, try again later. Use %load_table for other formats."
        )
    try:
        parquet = ParquetFile(BytesIO(footer), coerce_int96_timestamp_unit="us")
    except (ArrowException, OSError):  # It does not know Polars' 128-bit integers.
        parquet = None
    if parquet and (obstacle := _find_obstacle(parquet)):
        raise NotLinkableError(location, f'"{path}" has {obstacle}')
    with explained(f'"{path}" cannot be linked', "It may be damaged. Try %load_table."):
        frame = pl.scan_parquet(BytesIO(footer))
        schema, rows = frame.collect_schema(), frame.select(pl.len()).collect().item()
    file = LinkedFile(path, rows, status.size, status.stamp, hash_blocks([footer]))
    if parquet is None:
        return Footer(file, schema)
    has_int96 = any(column.physical_type == "INT96" for column in parquet.schema)
    if has_int96 and b"ARROW:schema" not in (parquet.metadata.metadata or {}):
        # Polars takes these for nanoseconds, which would cut 9999-12-31 short.
        schema = pl.DataFrame(parquet.schema_arrow.empty_table()).schema
    exact = (name for name, t in schema.items() if t.is_integer() or t in (pl.String, pl.Date))
    keys = {name for name in exact if f"/{name}=" in path}
    bounds = dict(_bounds(parquet.metadata, keys))
    return Footer(file, schema, parquet.schema_arrow, bounds, has_int96)


def _bounds(metadata: Any, names: set[str]) -> Iterator[tuple[str, set[object]]]:
    """Each of these columns that has statistics, with its row groups' bounds, and None if null."""
    for at in range(metadata.num_columns if names else 0):
        if (name := metadata.schema.column(at).path) in names:
            values: set[object] = set()
            for group in map(metadata.row_group, range(metadata.num_row_groups)):
                found = group.column(at).statistics
                if found and found.null_count == group.num_rows:
                    values.add(None)
                elif found and found.has_min_max:
                    values |= {found.min, found.max}
                    if found.null_count != 0:
                        values.add(None)
                else:
                    break
            else:
                yield name, values


def _find_obstacle(parquet: Any) -> str | None:
    """What a plain scan of the file would get wrong, if anything."""
    metadata, schema = parquet.metadata, parquet.schema_arrow
    if (metadata.created_by or "").startswith("Polars"):
        return None
    check_parquet_types(parquet)
    if _has_split_bytes(metadata):
        return "decimals or bytes in the encoding BYTE_STREAM_SPLIT"
    if needs_conversion(schema):
        return "a pandas type, or an offset such as +05:30"
    if schema.pandas_metadata:
        index = with_range_index(pl.LazyFrame(), schema, metadata.num_rows)
        if index.collect_schema():
            return "a pandas index that is not a column"
    rows = sum(metadata.row_group(at).num_rows for at in range(metadata.num_row_groups))
    return None if rows == metadata.num_rows else "a wrong row count in its footer"


def _has_split_bytes(metadata: Any) -> bool:
    """Polars decodes BYTE_STREAM_SPLIT only for integers and floats."""
    return metadata.num_row_groups > 0 and any(
        "BYTE_STREAM_SPLIT" in metadata.row_group(0).column(at).encodings
        for at, column in enumerate(metadata.schema)
        if column.physical_type == "FIXED_LEN_BYTE_ARRAY" and column.logical_type.type != "FLOAT16"
    )

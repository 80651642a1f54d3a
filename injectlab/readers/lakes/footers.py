"""What the footers of Parquet files say, without a look at their rows."""

import errno
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.failures import explained
from injectlab.readers.arrow_types import check_arrow_types, needs_conversion, with_range_index
from injectlab.readers.lakes.layout import NotLinkableError
from injectlab.store.files import external
from injectlab.store.files.datafiles import hash_blocks
from injectlab.store.files.external import FileStatus
from injectlab.store.records.links import LinkedFile


@dataclass(frozen=True)
class Footer:
    """A file's record, and its schema as Polars and as PyArrow read it."""

    file: LinkedFile
    schema: pl.Schema
    arrow_schema: Any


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
    footer = external.read_footer(path, status.size) or b""
    try:
        parquet = ParquetFile(BytesIO(footer), coerce_int96_timestamp_unit="us")
    except (ArrowException, OSError) as error:
        raise InputError(
            f'"{location}" cannot be linked: "{path}" is not a whole Parquet file. If it is being '
            "written, try again later. Use %load_table for other formats."
        ) from error
    metadata, arrow_schema = parquet.metadata, parquet.schema_arrow
    if not (metadata.created_by or "").startswith("Polars"):
        check_arrow_types(arrow_schema)
    if needs_conversion(arrow_schema):
        raise NotLinkableError(location, f'"{path}" has a pandas type, or an offset such as +05:30')
    if with_range_index(pl.LazyFrame(), arrow_schema, metadata.num_rows).collect_schema():
        raise NotLinkableError(location, f'"{path}" has a pandas index that is not a column')
    with explained(f'"{path}" cannot be linked', "Copy its rows with %load_table instead."):
        schema = pl.scan_parquet(BytesIO(footer)).collect_schema()
    has_int96 = any(column.physical_type == "INT96" for column in parquet.schema)
    if has_int96 and b"ARROW:schema" not in (metadata.metadata or {}):
        # Spark's timestamps, which as nanoseconds would cut 9999-12-31 short.
        schema = pl.DataFrame(arrow_schema.empty_table()).schema
    rows = sum(metadata.row_group(at).num_rows for at in range(metadata.num_row_groups))
    file = LinkedFile(path, rows, status.size, status.stamp, hash_blocks([footer]))
    return Footer(file, schema, arrow_schema)

"""Parquet and Arrow files, which carry their own types."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from injectlab.readers.arrow_types import (
    check_arrow_types,
    check_parquet_types,
    needs_conversion,
    to_polars,
    with_range_index,
)
from injectlab.readers.frames import arrow_frame
from injectlab.readers.inference.value_patterns import is_far
from injectlab.readers.streams import Spool, lazy_batches
from injectlab.store.files.datafiles import as_source, scan_files

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile


def parquet_frame(path: Path) -> pl.LazyFrame:
    """The file's rows, read by Polars unless it would fail or get them wrong.

    Categories that pandas or R wrote as ordered keep their order.
    """
    from pyarrow.parquet import ParquetFile

    frame = scan_files([str(path)])
    with ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        if (file.metadata.created_by or "").startswith("Polars"):
            return frame
        check_parquet_types(file)
        schema = to_polars(file.schema_arrow.empty_table()).schema
        if needs_conversion(file.schema_arrow) or not _suits_polars(file, frame, schema):
            frame = lazy_batches(lambda: _arrow_batches(path), schema)
        frame = frame.with_columns(
            pl.nth(position).cast(pl.Enum(_levels(file, field.name)))
            for position, field in enumerate(file.schema_arrow)
            if getattr(field.type, "ordered", False) and schema[field.name] == pl.Categorical
        )
        return with_range_index(frame, file.schema_arrow, file.metadata.num_rows)


def arrow_file_frame(path: Path, spool: Spool) -> pl.LazyFrame:
    """The rows of an Arrow file or stream."""
    import pyarrow as pa

    with pa.OSFile(str(path)) as source:
        is_file = source.read(6) == b"ARROW1"
        source.seek(0)
        if not is_file:
            return arrow_frame(pa.ipc.open_stream(source), spool)
        file = pa.ipc.open_file(source)
        check_arrow_types(file.schema)
        is_ordered = any(getattr(field.type, "ordered", False) for field in file.schema)
        if not is_ordered and not needs_conversion(file.schema):
            frame = pl.scan_ipc(as_source(path), glob=False)
            if file.schema.pandas_metadata:
                return with_range_index(frame, file.schema, frame.select(pl.len()).collect().item())
            return frame
        batches = map(file.get_batch, range(file.num_record_batches))
        return arrow_frame(pa.RecordBatchReader.from_batches(file.schema, batches), spool)


def _suits_polars(file: "ParquetFile", frame: pl.LazyFrame, schema: pl.Schema) -> bool:
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    chunks = [group.column(at) for group in groups[:1] for at in range(group.num_columns)]
    # Spark's timestamps, which Polars reads as nanoseconds, cutting 9999-12-31 short.
    int96 = [chunk.path_in_schema for chunk in chunks if chunk.physical_type == "INT96"]
    try:
        differing = [
            name for name, dtype in frame.collect_schema().items() if schema[name] != dtype
        ]
    except (pl.exceptions.PolarsError, KeyError):
        return False
    return (
        set(differing) <= set(int96)
        and sum(group.num_rows for group in groups) == file.metadata.num_rows
        and not any("BYTE_STREAM_SPLIT" in chunk.encodings for chunk in chunks)
        and _fit_nanoseconds(file, differing)
    )


def _fit_nanoseconds(file: "ParquetFile", names: list[str]) -> bool:
    batches = file.iter_batches(columns=names) if names else ()
    return not any(is_far(pl.Series(column)) for batch in batches for column in batch.columns)


def _arrow_batches(path: Path) -> Iterator[pl.DataFrame]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        for group in range(file.num_row_groups):
            yield to_polars(file.read_row_group(group))


def _levels(file: "ParquetFile", name: str) -> list[str]:
    levels: dict[str, None] = {}
    for group in range(file.num_row_groups):
        for chunk in file.read_row_group(group, [name]).column(0).chunks:
            levels |= dict.fromkeys(chunk.dictionary.to_pylist())
    return list(levels)

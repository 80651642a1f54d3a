"""Reading files that were written before a table got its present columns and types."""

from collections.abc import Callable, Collection, Sequence
from itertools import groupby

import polars as pl

from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Evolution
from injectlab.tables.columns import col, cols


def scan_evolved(
    evolution: Evolution,
    files: Sequence[DataFile],
    scan_files: Callable[[Sequence[DataFile]], pl.LazyFrame],
    row_number: str | None,
) -> pl.LazyFrame:
    """Scan the files in the present schema. Each run of one schema is a scan that filters reach."""
    schema = scan_files([evolution.schema]).collect_schema()
    group_of = {hash_: at for at, group in enumerate(evolution.older) for hash_ in group.hashes}
    frames, start = [], 0
    for at, alike in groupby(files, lambda file: group_of.get(file.hash)):
        run = list(alike)
        frame = scan_files(run)
        frame = frame.with_row_index(row_number, start) if row_number else frame
        if at is not None:
            frame = _in_schema(frame, schema, evolution.older[at].empty)
            frame = frame.select(cols([row_number, *schema] if row_number else schema))
        frames.append(frame)
        start += sum(file.rows for file in run)
    return pl.concat(frames)


def _in_schema(frame: pl.LazyFrame, schema: pl.Schema, empty: Collection[str]) -> pl.LazyFrame:
    stored = frame.collect_schema()
    return frame.with_columns(
        col(name).cast(dtype)
        if name in stored and name not in empty
        else pl.lit(None, dtype).alias(name)
        for name, dtype in schema.items()
        if stored.get(name) != dtype
    )

"""Rows kept out of memory in a file with no name. The system frees it with the last plan on it."""

from tempfile import TemporaryFile
from typing import BinaryIO

import polars as pl

from injectlab.readers import Data, read


def spooled(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Run `frame` now, once, and return a scan of its rows."""
    with TemporaryFile() as file:
        sink_spool(frame, file).collect()
        return scan_spool(file)


def as_frame(data: Data) -> pl.LazyFrame:
    """A Polars frame by reference; a pandas frame or an Arrow stream by way of a spool."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy()
    with read(data) as reading:
        return reading.store(spooled)


def sink_spool(frame: pl.LazyFrame, file: BinaryIO) -> pl.LazyFrame:
    return frame.sink_parquet(file, compression="lz4", lazy=True)


def scan_spool(file: BinaryIO) -> pl.LazyFrame:
    """The scan stays good after `file` is closed."""
    file.seek(0)
    return pl.scan_parquet(file)

"""The one way in: picks the reader for a frame, a file, a folder or a database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeAlias, Unpack

import polars as pl

from injectlab.errors import NotFoundError
from injectlab.readers.frames import from_frame
from injectlab.readers.options import ReadOptions
from injectlab.readers.reading import Reading


class ArrowStream(Protocol):
    """A pandas frame, an Arrow table or reader, or anything else that exports Arrow."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...


Data: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | ArrowStream


@contextmanager
def read(
    data: Data, *, like: pl.Schema | None = None, **options: Unpack[ReadOptions]
) -> Iterator[Reading]:
    """Read a path, a database URI or a frame. Text is read with the types of `like`."""
    if not isinstance(data, str | os.PathLike):
        yield Reading(from_frame(data))
        return
    path = Path(data).expanduser()
    if not path.is_file():
        raise NotFoundError(f'No file "{path}". Check the path, which is relative to {Path.cwd()}.')
    if path.suffix == ".parquet":
        frame = pl.scan_parquet(path, glob=False)
    else:
        frame = pl.scan_csv(
            path, glob=False, infer_schema_length=None, try_parse_dates=True, schema_overrides=like
        )
    yield Reading(frame, files=[path])

"""Batches of rows as lazy frames, so that a table need never be in memory whole."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import polars as pl
from polars.io.plugins import register_io_source

from injectlab.errors import StorageError

_HELD_BYTES = 64 * 2**20


def lazy_batches(batches: Callable[[], Iterable[pl.DataFrame]], schema: pl.Schema) -> pl.LazyFrame:
    """A frame that calls `batches` each time it is run."""

    def source(
        columns: list[str] | None, where: pl.Expr | None, limit: int | None, _size: int | None
    ) -> Iterator[pl.DataFrame]:
        for batch in batches():
            if limit is not None:
                batch, limit = batch.head(limit), limit - len(batch)
            if where is not None:
                batch = batch.filter(where)
            yield batch if columns is None else pl.DataFrame([batch[name] for name in columns])
            if limit is not None and limit <= 0:
                return

    return register_io_source(source, schema=schema)


def one_ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same batches, each made in another thread while the one before is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


class Spool:
    """Batches that can be read only once, kept to be read again.

    The first few stay in memory and the rest go to a private temporary folder, until it is closed.
    A spool that is one `among` several keeps that much less in memory.
    """

    def __init__(self, *, among: int = 1) -> None:
        self._room = _HELD_BYTES / among
        self._batches: list[pl.DataFrame | Path] = []
        self._folder: TemporaryDirectory[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            self._folder.cleanup()

    def add(self, batch: pl.DataFrame, *, in_memory: bool = False) -> None:
        """Keep a batch. One that is `in_memory` anyway, held by its owner, is not written out."""
        self._room -= 0 if in_memory else batch.estimated_size()
        if self._room >= 0:
            self._batches.append(batch)
            return
        self._folder = self._folder or TemporaryDirectory(prefix="injectlab-")
        path = Path(self._folder.name, f"{len(self._batches)}.arrow")
        try:
            batch.write_ipc(path, compression="lz4")
        except OSError as error:
            raise StorageError(
                f"Rows cannot be set aside in {path.parent.parent}: {error}. "
                "Free some space there, or set TMPDIR to a larger disk."
            ) from error
        self._batches.append(path)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for batch in self._batches:
            yield pl.read_ipc(batch.read_bytes()) if isinstance(batch, Path) else batch

    def frame(self) -> pl.LazyFrame:
        """All the batches, of which there is at least one, and which agree in their columns."""
        if self._folder is None:
            return pl.concat(self, rechunk=False).lazy()
        return lazy_batches(lambda: self, next(iter(self)).schema)

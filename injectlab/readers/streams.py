"""Streaming batches of rows and spilling them to disk, so that no table has to fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import BinaryIO, Self
from uuid import uuid4

import polars as pl
from polars.io.plugins import register_io_source

from injectlab.errors import StorageError

MAX_MEMORY_BYTES = 64 * 2**20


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
            yield batch if columns is None else pl.DataFrame({n: batch[n] for n in columns})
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


@dataclass(frozen=True)
class SpilledBatch:
    """A batch that is stored as an Arrow stream within a scratch file."""

    path: Path
    start: int
    size: int
    height: int

    def read(self) -> pl.DataFrame:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return pl.read_ipc_stream(file.read(self.size))


Piece = pl.DataFrame | SpilledBatch


class Spool:
    """Keeps batches to be read again: in memory up to `memory` bytes, and the rest on disk.

    By default they spill, compressed, to a private temporary folder that is removed on exit. In a
    caller's `folder` they stay uncompressed, for speed, and other processes can read them.
    """

    def __init__(self, memory: float = MAX_MEMORY_BYTES, folder: str | None = None) -> None:
        self._memory, self._folder = memory, folder
        self._temporary: TemporaryDirectory[str] | None = None
        self._pieces: list[Piece] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._temporary:
            self._temporary.cleanup()

    def add(self, batch: pl.DataFrame, *, in_memory: bool = False) -> None:
        """Append a batch. If its owner keeps it `in_memory` anyway, it is never spilled."""
        self._pieces += [batch] if in_memory else self.keep([batch])

    def keep(self, batches: Sequence[pl.DataFrame]) -> list[Piece]:
        """Store batches without appending them, and return a piece for each."""
        if (size := sum(batch.estimated_size() for batch in batches)) <= self._memory:
            self._memory -= size
            return list(batches)
        if self._folder is None:
            self._temporary = TemporaryDirectory(prefix="injectlab-")
            self._folder = self._temporary.name
        pieces: list[Piece] = []
        path = Path(self._folder, uuid4().hex)
        try:
            with path.open("xb", buffering=0) as file:
                for batch in batches:
                    start = file.tell()
                    batch.write_ipc_stream(
                        file, compression="lz4" if self._temporary else "uncompressed"
                    )
                    pieces.append(SpilledBatch(path, start, file.tell() - start, batch.height))
        except OSError as error:
            advice = ", or set TMPDIR to a larger disk" if self._temporary else ""
            raise StorageError(
                f"Rows cannot be spilled to {path.parent.parent}: {error}. "
                f"Free some space there{advice}."
            ) from error
        return pieces

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(_read_piece, self._pieces)

    def frame(self) -> pl.LazyFrame:
        """All the batches as one frame. There must be at least one, with the same columns."""
        if self._folder is None:
            return pl.concat(self, rechunk=False).lazy()
        return lazy_batches(lambda: self, next(iter(self)).schema)


def rebatch(pieces: Iterable[Piece], rows: int) -> Iterator[pl.DataFrame]:
    """Regroup pieces of any sizes into frames of `rows` rows. The last frame may be shorter."""
    held, height = [], 0
    for piece in pieces:
        held.append(_read_piece(piece))
        height += piece.height
        while height >= rows:
            whole = pl.concat(held)
            yield whole.head(rows)
            held, height = [whole.slice(rows)], height - rows
    if height:
        yield pl.concat(held)


def _read_piece(piece: Piece) -> pl.DataFrame:
    return piece.read() if isinstance(piece, SpilledBatch) else piece


def materialize(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Run `frame` once, now, and return a scan of its rows.

    Unlike a `Spool`, the result has no owner to close it. Its file has no name, so the system frees
    it with the last plan that reads it.
    """
    with TemporaryFile() as file:
        sink_temporary(frame, file).collect()
        return scan_temporary(file)


def sink_temporary(frame: pl.LazyFrame, file: BinaryIO) -> pl.LazyFrame:
    """The writing half of `materialize`, for a plan that has other sinks too."""
    return frame.sink_parquet(file, compression="lz4", lazy=True)


def scan_temporary(file: BinaryIO) -> pl.LazyFrame:
    """The reading half of `materialize`. The scan still works after `file` is closed."""
    file.seek(0)
    return pl.scan_parquet(file)

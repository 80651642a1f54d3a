"""Cutting a stream of rows into files, and finding the files that hold some of them already.

An existing file is looked for by the hash of its first row, at any position, and confirmed by the
digest of all its rows. So rows that were inserted or removed cost only the files around them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from injectlab.store.files.row_hashes import digest, hash_rows, is_comparable
from injectlab.store.records.base import DataFile

# Smaller files make a change cheaper, and a scan dearer: Polars reads the footer of each.
FILE_CELLS = 2**22
MIN_FILE_ROWS = 2**15
MAX_FILE_ROWS = 2**21
MAX_ATTEMPTS = 32  # Where many rows are equal, a first row proves little.


@dataclass(frozen=True)
class Chunk:
    """The rows of a file that is to be written, and their `hash_rows`."""

    rows: pl.DataFrame
    hashes: pl.Series


def file_rows(columns: int) -> int:
    """How many rows a full file has, in a table of so many columns."""
    fitting = 1 << (FILE_CELLS // max(columns, 1) - 1).bit_length()
    return min(max(fitting, MIN_FILE_ROWS), MAX_FILE_ROWS)


def is_small(file: DataFile, columns: int) -> bool:
    """Whether a file is better merged with its neighbours than kept."""
    return file.rows < file_rows(columns) // 4


def max_file_rows(columns: int) -> int:
    """A few rows more than a full file stay together, so that an insertion leaves no tiny file."""
    return file_rows(columns) * 5 // 4


def split_size(rows: int, columns: int) -> list[int]:
    """The sizes of the files for so many rows."""
    sizes = []
    while rows:
        sizes.append(_next_size(rows, columns))
        rows -= sizes[-1]
    return sizes


def cut_to_sizes(
    batches: Iterable[pl.DataFrame],
    schema: pl.Schema,
    sizes: Sequence[int],
    existing: Sequence[DataFile] = (),
) -> Iterator[Chunk | DataFile]:
    """As `cut_around`, but in pieces of these numbers of rows. Any further rows make one more."""
    buffer, by_digest = _Buffer(batches, schema), {file.digest: file for file in existing}
    for size in sizes:
        buffer.fill(size)
        chunk = buffer.take(size)
        yield by_digest.pop(digest(schema, chunk.hashes), chunk) if by_digest else chunk
    if buffer.fill(1):
        yield buffer.take(len(buffer.hashes))


def cut_around(
    batches: Iterable[pl.DataFrame], schema: pl.Schema, existing: Sequence[DataFile]
) -> Iterator[Chunk | DataFile]:
    """The rows in order: as `existing` files where those hold them, and else as chunks.

    No rows give one empty chunk, whose file holds the schema.
    """
    buffer, window = _Buffer(batches, schema), max_file_rows(len(schema))
    candidates: dict[int, list[DataFile]] = defaultdict(list)
    for file in existing:
        if is_comparable(file.digest) and not is_small(file, len(schema)):
            candidates[file.first_row].append(file)
    if not buffer.fill(1):
        yield buffer.take(0)
    while buffer.fill(window + 1):
        start, found = _first_match(buffer, candidates, window)
        if found is None:
            yield buffer.take(_next_size(len(buffer.hashes), len(schema)))
            continue
        if start:
            yield buffer.take(start)
        buffer.take(found.rows)
        candidates[found.first_row].remove(found)
        yield found


def _next_size(rows: int, columns: int) -> int:
    """How many of the rows that are left go in the next file."""
    return file_rows(columns) if rows > max_file_rows(columns) else rows


class _Buffer:
    """The rows that have been read and not yet taken."""

    def __init__(self, batches: Iterable[pl.DataFrame], schema: pl.Schema) -> None:
        self.schema, self._batches = schema, iter(batches)
        self.hashes = pl.Series(dtype=pl.UInt64)
        self._rows: list[pl.DataFrame] = []

    def fill(self, rows: int) -> bool:
        """Read until it has so many rows, or all. False if it has none."""
        while len(self.hashes) < rows and (batch := next(self._batches, None)) is not None:
            self._rows.append(batch)
            self.hashes.append(hash_rows(batch))
        return len(self.hashes) > 0

    def take(self, rows: int) -> Chunk:
        held = pl.concat(self._rows or [self.schema.to_frame()], rechunk=False)
        taken = Chunk(held.head(rows), self.hashes.head(rows))
        self._rows, self.hashes = [held.slice(rows)], self.hashes.slice(rows)
        return taken


def _first_match(
    buffer: _Buffer, candidates: dict[int, list[DataFile]], window: int
) -> tuple[int, DataFile | None]:
    """The first file whose rows start within the buffer's first `window`, and where."""
    for start, file in _attempts(buffer.hashes.head(window), candidates):
        buffer.fill(start + file.rows)
        if digest(buffer.schema, buffer.hashes.slice(start, file.rows)) == file.digest:
            return start, file
    return 0, None


def _attempts(
    hashes: pl.Series, candidates: dict[int, list[DataFile]]
) -> Iterator[tuple[int, DataFile]]:
    if not candidates:
        return
    yield from ((0, file) for file in candidates.get(hashes[0], [])[:MAX_ATTEMPTS])
    firsts = pl.Series(list(candidates), dtype=pl.UInt64).implode()
    for start in (hashes.slice(1).is_in(firsts).arg_true().head(MAX_ATTEMPTS) + 1).to_list():
        yield from ((start, file) for file in candidates[hashes[start]][:2])

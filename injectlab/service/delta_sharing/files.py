"""A table as plain Parquet files: its own where they will do, and else converted copies.

The clients know nothing of parts, renames or schema evolution. Each file must hold whole rows.
"""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate
from typing import BinaryIO, NamedTuple

import msgspec
import polars as pl
import pyarrow.parquet as pq
from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.service.delta_sharing import columns
from injectlab.service.delta_sharing.copies import Copies
from injectlab.service.store import Store
from injectlab.store.files.chunking import file_rows, split_size
from injectlab.store.files.datafiles import ROW_GROUP_ROWS, scan_files
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Part, Table
from injectlab.tables.scan import Scanner

MAX_FILES = 100_000
MAX_CONVERSIONS = 2

_CODECS = {"SNAPPY", "UNCOMPRESSED"}  # Delta's own defaults, so every client reads them.


@dataclass(frozen=True)
class TableSlice:
    """The rows of one file that a client gets: a slice of the table that `parts` make up."""

    parts: tuple[Part, ...]
    start: int
    rows: int

    @property
    def files(self) -> list[DataFile]:
        return [file for part in self.parts for file in part.all_files]


class SharedFile(NamedTuple):
    """A file for a client. `key` is its place in the service's folder."""

    id: str
    key: str
    size: int
    rows: int


def slices(table: Table, limit: int | None) -> list[TableSlice]:
    """The table's rows in order, or enough to hold the first `limit` of them.

    Where it can, a slice names only its own files, so that versions share their copies as well.
    """
    if table.rows > MAX_FILES * file_rows(len(table.columns)):
        raise RefusedError(f'Table "{table.name}" is too large for Delta Sharing. Inject it.')
    is_separable = all(map(table.is_aligned, table.parts))
    places = range(len(table.base.files))
    found: list[TableSlice] = []
    for each in (table.with_places([at]) for at in places) if is_separable else [table]:
        parts = tuple(_without_history(part) for part in each.parts)
        sizes = split_size(each.rows, len(each.columns))
        found += map(partial(TableSlice, parts), accumulate(sizes, initial=0), sizes)
    starts = accumulate((piece.rows for piece in found), initial=0)
    return [
        piece for piece, start in zip(found, starts, strict=False) if limit is None or start < limit
    ]


class FileMaker:
    """Finds or writes the files for slices."""

    def __init__(self, store: Store, copies: Copies) -> None:
        self.store, self.copies = store, copies
        self._conversions = threading.Semaphore(MAX_CONVERSIONS)
        self._rounded: dict[str, list[str]] = {}

    def files(
        self, scanner: Scanner, wanted: Sequence[TableSlice], *, any_codec: bool
    ) -> list[SharedFile]:
        """A file for each slice, which stays for as long as a link to it lasts.

        Raises RefusedError if a value cannot be sent as it is, or if there is no room.
        """
        scanner.paths()  # The caller may read every file that a copy was made from.
        schema = columns.convert(scanner.frame().collect_schema().to_frame()).schema
        rounded = self._rounded_by_pandas(scanner)
        ids = [_cache_key(piece, rounded) for piece in wanted]
        with self.copies.holding(dict(zip(ids, map(self._sources, wanted), strict=True))):
            found = []
            for copy_id, piece in zip(ids, wanted, strict=True):
                if not rounded and (file := self._as_stored(piece, schema, any_codec)):
                    key = self.store.data_key(file.project, file.id)
                    found.append(SharedFile(file.id, key, file.size, file.rows))
                else:
                    size = self.copies.make(copy_id, partial(self._write, scanner, piece, rounded))
                    found.append(SharedFile(copy_id, self.copies.key(copy_id), size, piece.rows))
        return found

    def _sources(self, piece: TableSlice) -> frozenset[str]:
        return frozenset(self.store.data_key(file.project, file.id) for file in piece.files)

    def _as_stored(self, piece: TableSlice, schema: pl.Schema, any_codec: bool) -> DataFile | None:
        """The data file that is exactly the slice, if there is one."""
        part, *others = piece.parts
        is_renamed = any(column.in_files != column.name for column in part.columns)
        if others or is_renamed or [file.rows for file in part.files] != [piece.rows]:
            return None
        file = part.files[0]
        path = self.store.data_path(file.project, file.id)
        is_readable = _schema(path, file) == schema and (any_codec or _has_usual_codec(path, file))
        return file if is_readable else None

    def _rounded_by_pandas(self, scanner: Scanner) -> list[str]:
        key = _cache_key(scanner.table.parts)
        if key not in self._rounded:
            with self._conversions:
                if key not in self._rounded:
                    self._rounded[key] = columns.rounded_by_pandas(scanner.frame())
        return self._rounded[key]

    def _write(
        self, scanner: Scanner, piece: TableSlice, rounded: list[str], file: BinaryIO
    ) -> None:
        rows = scanner.whole(piece.parts).slice(piece.start, piece.rows)
        schema = columns.convert(rows.collect_schema().to_frame()).to_arrow().schema
        schema = schema.with_metadata(columns.pandas_metadata(rounded))
        with self._conversions, pq.ParquetWriter(file, schema, compression="snappy") as writer:
            for batch in rows.collect_batches(chunk_size=ROW_GROUP_ROWS):
                writer.write_table(columns.convert(batch).to_arrow())
                self.copies.check_size(file.tell())


def _cache_key(*values: object) -> str:
    """All users share the caches, so nobody must be able to make up a table with another's key."""
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()


def _without_history(part: Part) -> Part:
    """The part without the fingerprints that change with every version, whatever its files hold."""
    return replace(part, content="", aligned="", inputs=())


@lru_cache(maxsize=2**12)
def _schema(path: str, _record: DataFile) -> pl.Schema:
    return scan_files([path]).collect_schema()


@lru_cache(maxsize=2**12)
def _has_usual_codec(path: str, _record: DataFile) -> bool:
    footer = pq.read_metadata(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    return all(g.column(at).compression in _CODECS for g in groups for at in range(g.num_columns))

"""A table as plain Parquet files: its own where they will do, and else converted copies.

The clients know nothing of parts, renames or schema evolution. Each file must hold whole rows.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple, TypeVar

import msgspec
import pyarrow.parquet as pq
from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.service.access import Access
from injectlab.service.delta_sharing import columns
from injectlab.service.delta_sharing.caller_realm import CallerRealm
from injectlab.service.delta_sharing.copies import Copies
from injectlab.service.delta_sharing.pandas_integers import ExactIntegers, rounded_columns
from injectlab.service.delta_sharing.workers import PassedFile, WorkerPool
from injectlab.service.store import Store
from injectlab.store.files.chunking import file_rows, split_size
from injectlab.store.files.datafiles import ROW_GROUP_ROWS, scan_files
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Part, Table
from injectlab.tables.scan import Scanner

T = TypeVar("T")

MAX_FILES = 100_000

_MAX_ANSWERS = 2**12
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
    """Finds or writes the files for slices. Only its workers open a data file."""

    def __init__(self, copies: Copies, lookups: WorkerPool, conversions: WorkerPool) -> None:
        self.copies, self.lookups, self.conversions = copies, lookups, conversions
        self._answers: dict[str, Any] = {}

    def rounded_columns(self, access: Access, table: Table) -> dict[str, bool]:
        return self._ask(self.conversions, _rounded_columns, access, table)

    def files(
        self,
        access: Access,
        table: Table,
        wanted: Sequence[TableSlice],
        exact: ExactIntegers,
        *,
        any_codec: bool,
    ) -> list[SharedFile]:
        """A file for each slice, which stays for as long as a link to it lasts.

        Raises RefusedError if a value cannot be sent as it is, or if there is no room.
        """
        _scanner(access, table).paths()  # The caller may read every file that a copy was made from.
        stored = self._ask(self.lookups, _as_stored, access, table, wanted, any_codec)
        ids = [_cache_key(piece, exact) for piece in wanted]
        sources = (_sources(access.store, piece) for piece in wanted)
        with self.copies.holding(dict(zip(ids, sources, strict=True))):
            found = []
            for copy_id, piece, file in zip(ids, wanted, stored, strict=True):
                if file and not any(exact):
                    place = access.store.data_key(file.project, file.id)
                    found.append(SharedFile(file.id, place, file.size, file.rows))
                else:
                    write = partial(self._write, access, table, piece, exact)
                    size = self.copies.make(copy_id, write)
                    found.append(SharedFile(copy_id, self.copies.key(copy_id), size, piece.rows))
        return found

    def _ask(
        self,
        workers: WorkerPool,
        job: Callable[..., T],
        access: Access,
        table: Table,
        *args: object,
    ) -> T:
        """Run a job whose answer follows from the table's files, unless it has been answered."""
        key = _cache_key(job.__name__, table.parts, args)
        answer: T | None = self._answers.get(key)
        if answer is None:
            if len(self._answers) >= _MAX_ANSWERS:
                self._answers.clear()
            answer = self._answers[key] = workers.run(job, access, table, *args)
        return answer

    def _write(
        self, access: Access, table: Table, piece: TableSlice, exact: ExactIntegers, file: BinaryIO
    ) -> None:
        target, max_bytes = PassedFile(file.fileno()), self.copies.max_bytes
        self.conversions.run(_convert, access, table, piece, exact, target, max_bytes)
        self.copies.check_size(file.tell())


def _scanner(access: Access, table: Table) -> Scanner:
    return Scanner(CallerRealm(access), table)


def _sources(store: Store, piece: TableSlice) -> frozenset[str]:
    return frozenset(store.data_key(file.project, file.id) for file in piece.files)


def _rounded_columns(access: Access, table: Table) -> dict[str, bool]:
    return rounded_columns(_scanner(access, table).frame())


def _as_stored(
    access: Access, table: Table, wanted: Sequence[TableSlice], any_codec: bool
) -> list[DataFile | None]:
    """For each slice, the data file that is exactly that slice, if there is one."""
    schema = columns.convert(_scanner(access, table).frame().collect_schema().to_frame()).schema

    def find(piece: TableSlice) -> DataFile | None:
        part, *others = piece.parts
        is_renamed = any(column.in_files != column.name for column in part.columns)
        if others or is_renamed or [file.rows for file in part.files] != [piece.rows]:
            return None
        file = part.files[0]
        path = access.store.data_path(file.project, file.id)
        has_schema = scan_files([path]).collect_schema() == schema
        return file if has_schema and (any_codec or _has_usual_codec(path)) else None

    return list(map(find, wanted))


def _convert(
    access: Access,
    table: Table,
    piece: TableSlice,
    exact: ExactIntegers,
    target: PassedFile,
    max_bytes: int,
) -> None:
    """Write a slice in the protocol's types. Stop early once it is larger than `max_bytes`."""
    rows = _scanner(access, table).whole(piece.parts).slice(piece.start, piece.rows)
    schema = exact.as_arrow(columns.convert(rows.collect_schema().to_frame())).schema
    with target.open() as file, pq.ParquetWriter(file, schema, compression="snappy") as writer:
        for batch in rows.collect_batches(chunk_size=ROW_GROUP_ROWS):
            writer.write_table(exact.as_arrow(columns.convert(batch)))
            if file.tell() > max_bytes:
                break


def _cache_key(*values: object) -> str:
    """All users share the caches, so nobody must be able to make up a table with another's key."""
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()


def _without_history(part: Part) -> Part:
    """The part without the fingerprints that change with every version, whatever its files hold."""
    return replace(part, content="", aligned="", inputs=())


def _has_usual_codec(path: str) -> bool:
    footer = pq.read_metadata(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    return all(g.column(at).compression in _CODECS for g in groups for at in range(g.num_columns))

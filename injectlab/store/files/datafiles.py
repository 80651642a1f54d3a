"""Writing a project's Parquet files, and telling whether one is still as it was written."""

import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import polars as pl
import xxhash
from msgspec.structs import replace

from injectlab.progress import interruptible, progress
from injectlab.store.access.permissions import Expected, Owners, Rights, permit, readers
from injectlab.store.access.users import People, user
from injectlab.store.backends import nfs
from injectlab.store.backends.local import make_folder, sync
from injectlab.store.files.chunking import Chunk, cut_around, cut_to_sizes, file_rows
from injectlab.store.files.row_hashes import digest, row_sum
from injectlab.store.records.base import Compression, DataFile, data_file_name, new_id

ROW_GROUP_ROWS = 2**17
_BATCH_ROWS = 2**16  # Polars queues several, and fresh memory costs as much as hashing the rows.
_WRITERS = 3
_MIN_THREAD_ROWS = 2**12  # For fewer, a thread costs more than it saves.

WRONG_HASH = "is damaged: its hash is not the recorded one"

# How Polars reports a full disk.
_OS_ERROR = re.compile(r"underlying IO error.*\(os error (\d+)\)")


class DataFolder:
    """The data files of the project with the id `project`."""

    def __init__(self, root: str, project: str) -> None:
        self.root, self.project = root, project

    def path(self, file_id: str) -> str:
        return f"{self.root}/{data_file_name(file_id)}"

    def opened_to(self, file_id: str, people: People) -> list[Expected]:
        """The rights that also let these people read a file and its Arrow cache."""
        path = self.path(file_id)
        present = readers(path) - {user(os.stat(path).st_uid)}
        rights = Rights(Owners.of(os.stat(self.root)), present | people)
        return [(path, rights), (arrow_cache_path(path), rights)]

    def write(
        self,
        frame: pl.LazyFrame,
        *,
        reuse: Sequence[DataFile] = (),
        sizes: Sequence[int] | None = None,
        compression: Compression = "lz4",
    ) -> tuple[DataFile, ...]:
        """Stream a frame into one or more durable files. A failure leaves none behind.

        Args:
            reuse: Sound files that are returned in place of new ones, where they hold the rows.
            sizes: How many rows each file is to have.
        """

        def write_all(stopped: Event) -> tuple[DataFile, ...]:
            schema = frame.collect_schema()
            batches = frame.collect_batches(chunk_size=min(file_rows(len(schema)), _BATCH_ROWS))
            if sizes is None:
                chunks: Iterable[Chunk | DataFile] = cut_around(batches, schema, reuse)
            else:
                chunks = cut_to_sizes(batches, schema, sizes, reuse)
            try:
                return self._write_chunks(chunks, compression, ids, stopped)
            finally:
                if stopped.is_set():  # The caller may have cleaned up before a file was begun.
                    self.discard(list(ids))

        ids: list[str] = []
        try:
            return interruptible(write_all)
        except BaseException as error:
            self.discard(list(ids))
            if isinstance(error, pl.exceptions.ComputeError) and (
                os_error := _OS_ERROR.search(str(error))
            ):
                raise OSError(int(os_error[1]), os.strerror(int(os_error[1])), self.root) from error
            raise

    def seal(self, file_id: str, rows: int) -> DataFile:
        """Make a file that was written at `path(file_id)` read-only and durable, and record it."""
        file = self._seal(file_id, rows, make_folder(self.root))
        sync(self.root)
        return file

    def _write_chunks(
        self,
        chunks: Iterable[Chunk | DataFile],
        compression: Compression,
        ids: list[str],
        stopped: Event,
    ) -> tuple[DataFile, ...]:
        """Write a few files at once, so that one is encoded while another goes to the disk."""
        owners = make_folder(self.root)
        files: list[tuple[DataFile | Future[DataFile], dict[str, Any]]] = []
        under_way: deque[Future[DataFile]] = deque()
        with progress("Writing", unit="rows") as advance, ThreadPoolExecutor(_WRITERS) as threads:
            for chunk in chunks:
                if stopped.is_set():
                    raise KeyboardInterrupt
                if isinstance(chunk, DataFile):
                    files.append((chunk, {}))
                    advance(chunk.rows)
                    continue
                if len(under_way) == _WRITERS:
                    under_way.popleft().result()
                ids.append(new_id())
                encode = partial(self._encode, ids[-1], chunk.rows, compression, owners)
                if chunk.rows.height < _MIN_THREAD_ROWS:
                    files.append((encode(), _row_fingerprints(chunk)))
                else:
                    under_way.append(threads.submit(encode))
                    files.append((under_way[-1], _row_fingerprints(chunk)))
                advance(chunk.rows.height)
        whole = tuple(
            replace(file.result() if isinstance(file, Future) else file, **fingerprints)
            for file, fingerprints in files
        )
        if ids:
            sync(self.root)
        return whole

    def _encode(
        self, file_id: str, rows: pl.DataFrame, compression: Compression, owners: Owners
    ) -> DataFile:
        path = self.path(file_id)
        os.close(os.open(path, os.O_CREAT, 0o600))  # Polars would go by the umask.
        rows.lazy().sink_parquet(
            path, compression=compression, row_group_size=ROW_GROUP_ROWS, credential_provider=None
        )
        return self._seal(file_id, rows.height, owners)

    def _seal(self, file_id: str, rows: int, owners: Owners) -> DataFile:
        # A whole second survives archiving, and one in the past differs from any later write.
        path, mtime = self.path(file_id), int(time.time()) - 2
        os.chmod(path, 0o400)
        if owners != (os.geteuid(), None):
            permit(path, Rights(owners))
        os.utime(path, (mtime, mtime))
        sync(path)
        return DataFile(file_id, self.project, rows, os.path.getsize(path), mtime, hash_file(path))

    def discard(self, ids: Iterable[str]) -> None:
        for file_id in ids:
            Path(self.path(file_id)).unlink(missing_ok=True)

    def ids(self) -> list[str]:
        """Every file that is there, whether or not a record names it."""
        names = os.listdir(self.root)
        return [name.partition(".")[0] for name in names if name.endswith((".parquet", ".bin"))]


def _row_fingerprints(chunk: Chunk) -> dict[str, Any]:
    """The fields of a `DataFile` by which its rows are recognised."""
    return {
        "digest": digest(chunk.rows.schema, chunk.hashes),
        "first_row": chunk.hashes[0] if chunk.rows.height else 0,
        "row_sum": row_sum(chunk.hashes),
    }


def arrow_cache_path(parquet: str) -> str:
    return parquet.removesuffix(".parquet") + ".arrow"


def as_sources(paths: Sequence[str]) -> list[str]:
    """The paths, as URLs on NFS. Polars maps a path, and dies if the server refuses a page.

    The URLs are not escaped, as Polars turns one that it has to decode back into a path. It decodes
    only while it expands paths, so scan them with `_expand_paths=False`.
    """
    is_remote = any(map(nfs.holds, paths))
    return [f"file://{Path(path).absolute()}" if is_remote else path for path in paths]


def as_source(path: Path) -> str:
    """Like `as_sources`, for scans that always expand paths. A link hides a `%` from them."""
    source = str(path.absolute())
    if "%" in source and nfs.holds(source):
        link = Path(_link_folder().name, hash_blocks([os.fsencode(source)]))
        with suppress(FileExistsError):
            link.symlink_to(source)
        source = str(link)
    return as_sources([source])[0]


@cache
def _link_folder() -> TemporaryDirectory[str]:
    """It lasts as long as the process, since a frame may be run at any time."""
    return TemporaryDirectory(prefix="injectlab-")


def scan_files(
    paths: list[str],
    storage_options: dict[str, Any] | None = None,
    *,
    files: Sequence[DataFile] = (),
) -> pl.LazyFrame:
    """Files of one schema as a frame. Given their records, Polars need not read each to plan."""
    known: dict[str, Any] = {}
    if len(files) > 1:
        # With a schema but no count, Polars orders joins blindly: TPC-H takes 1.6 times as long.
        rows = sum(file.rows for file in files)
        known = {"schema": _schema_once(paths[0], files[0].hash), "_row_count": (rows, 0)}
    return pl.scan_parquet(
        sources := as_sources(paths),
        glob=False,
        hive_partitioning=False,
        storage_options=storage_options,
        credential_provider=None,
        _expand_paths=sources == paths,
        **known,
    )


def hash_blocks(blocks: Iterable[bytes]) -> str:
    digest = xxhash.xxh3_128()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()


def hash_file(path: str | os.PathLike[str], size: int | None = None) -> str:
    """The hash of a file, or of its first `size` bytes."""
    return hash_blocks(read_blocks(path, range(os.path.getsize(path) if size is None else size)))


def read_blocks(path: str | os.PathLike[str], span: range) -> Iterator[bytes]:
    """The bytes of a file at these positions, or as many of them as it has."""
    with open(path, "rb") as file:
        file.seek(span.start)
        while block := file.read(min(2**18, span.stop - file.tell())):
            yield block


def find_damage(path: str, file: DataFile, *, deep: bool = False) -> str | None:
    """What is wrong with the file at `path`, if anything.

    It is hashed if `deep`, or once if its time stamp is not the recorded one.
    """
    try:
        status = _status(path, file)
    except (FileNotFoundError, NotADirectoryError):
        return "is missing"
    if not stat.S_ISREG(status.st_mode):
        return "is damaged: it is not a regular file"
    if status.st_size != file.size:
        return wrong_size(status.st_size, file)
    if deep:
        found = hash_file(path)
    elif status.st_mtime_ns != file.mtime_ns:
        found = _hash_once(path, status.st_mtime_ns, status.st_ctime_ns)
    else:
        return None
    return None if found == file.hash else WRONG_HASH


def _status(path: str, file: DataFile) -> os.stat_result:
    """Ask an NFS server only if the client's answer is wrong: it may date from during the write."""
    with suppress(OSError):
        status = os.lstat(path)
        if status.st_size == file.size and status.st_mtime_ns == file.mtime_ns:
            return status
    return nfs.lstat(path)


def wrong_size(size: int, file: DataFile) -> str:
    return f"is damaged: it has {size:,} bytes in place of {file.size:,}"


@lru_cache(maxsize=1024)
def _schema_once(path: str, _hash: str) -> pl.Schema:
    return scan_files([path]).collect_schema()


@lru_cache(maxsize=2**16)
def _hash_once(path: str, *_stamps: int) -> str:
    return hash_file(path)

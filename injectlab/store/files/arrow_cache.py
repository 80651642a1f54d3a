"""Arrow caches: uncompressed copies of data files, which processes memory-map and share.

A cache is an Arrow IPC stream followed by its hash. No record refers to it, and it can be deleted
at any time. It is valid only while it has its Parquet file's time stamp, which any write changes.
"""

import io
import math
import os
import shutil
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import polars as pl
import xxhash

from injectlab.store.backends import nfs
from injectlab.store.backends.local import sync
from injectlab.store.files.datafiles import (
    ROW_GROUP_ROWS,
    arrow_cache_path,
    hash_blocks,
    scan_files,
)
from injectlab.store.records.base import DataFile, new_id

BATCH_BYTES = 256 * 10**6

_ALIGNMENT = 64
_HASH_BYTES = 16
_BLOCK_BYTES = 2**18


class Extent(NamedTuple):
    """A cache's estimated size, and how many of its widest rows fit in a batch."""

    size: int
    batch_rows: int


def is_cached(parquet: str, file: DataFile) -> bool:
    try:
        return os.lstat(arrow_cache_path(parquet)).st_mtime_ns == file.mtime_ns
    except OSError:
        return False


def can_map(parquet: str, file: DataFile) -> bool:
    """False on NFS, where a process dies if the server refuses it a page of a mapped file."""
    return is_cached(parquet, file) and not nfs.holds(parquet)


def scan(paths: list[str], files: Sequence[DataFile]) -> pl.LazyFrame:
    """Scan checked Parquet files as one frame. Leading files with a cache are memory-mapped."""
    pieces = []
    for path, file in zip(paths, files, strict=True):
        if (rows := _rows(path, file)) is None:
            break
        pieces.append(rows)
    if not pieces:
        return scan_files(paths, files=files)
    frame, rest = pl.concat(pieces, rechunk=False).lazy(), paths[len(pieces) :]
    return pl.concat([frame, scan_files(rest)]) if rest else frame


def find_damage(parquet: str, file: DataFile) -> str | None:
    """Hash a file's Arrow cache, if it has one, and describe any damage."""
    if not is_cached(parquet, file):
        return None
    with open(arrow_cache_path(parquet), "rb") as cache:
        size = os.fstat(cache.fileno()).st_size - _HASH_BYTES
        blocks = (cache.read(min(_BLOCK_BYTES, size - at)) for at in range(0, size, _BLOCK_BYTES))
        is_whole = hash_blocks(blocks) == cache.read().hex()
    return None if is_whole else "has a damaged Arrow cache, which %drop_memory_map removes"


def can_cache(parquet: str) -> bool:
    """False for 128-bit integers, which Arrow has no type for."""
    import pyarrow as pa

    try:
        list(_messages(pl.DataFrame(schema=scan_files([parquet]).collect_schema()), schema=True))
    except pa.ArrowException:
        return False
    return True


def measure(parquet: str, file: DataFile) -> Extent:
    """Estimate a cache's size. This reads every row, since later rows may be far wider."""
    total, widest = 0, 1.0
    for group in _batches(parquet, file, ROW_GROUP_ROWS):
        size = sum(len(metadata) + len(body) for metadata, body in _messages(group, schema=False))
        total, widest = total + size, max(widest, size / max(group.height, 1))
    return Extent(total, math.ceil(BATCH_BYTES / widest))


def write_cache(parquet: str, file: DataFile, batch_rows: int) -> None:
    """Write a cache atomically, a batch at a time, with its Parquet file's permissions."""
    staged, digest = f"{arrow_cache_path(parquet)}.{new_id()}", xxhash.xxh3_128()
    try:
        with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o400), "wb") as target:

            def write(*pieces: bytes | memoryview) -> None:
                for piece in pieces:
                    digest.update(piece)
                    target.write(piece)

            for number, batch in enumerate(_batches(parquet, file, batch_rows)):
                for metadata, body in _messages(batch, schema=not number):
                    # Arrow promises 8-byte alignment, but Polars copies decimals that lack 16.
                    padding = -(target.tell() + 8 + len(metadata)) % _ALIGNMENT
                    write(_prefix(len(metadata) + padding), metadata, bytes(padding), body)
            write(_prefix(0))
            target.write(digest.digest())
        status = os.stat(parquet)
        if os.geteuid() == 0:
            os.chown(staged, status.st_uid, status.st_gid)
        elif status.st_gid:  # What root wrote for a user has root's group, which is no audience.
            os.chown(staged, -1, status.st_gid)
        shutil.copystat(parquet, staged)
        os.utime(staged, (file.mtime, file.mtime))
        sync(staged)
        os.replace(staged, arrow_cache_path(parquet))
    finally:
        Path(staged).unlink(missing_ok=True)


def remove_cache(parquet: str) -> int:
    """Delete a cache, if there is one, and return its size. Existing mappings stay valid."""
    with suppress(FileNotFoundError):
        size = os.path.getsize(arrow_cache_path(parquet))
        os.unlink(arrow_cache_path(parquet))
        return size
    return 0


@lru_cache(maxsize=512)  # A large table has hundreds of files.
def mapped(parquet: str, _changed: int) -> pl.DataFrame:
    """The cache's rows. Nothing is copied except the codes of categorical columns.

    The mapping is reused until the file or its permissions change, which avoids page faults.
    """
    import pyarrow as pa

    rows = pa.ipc.open_stream(pa.memory_map(arrow_cache_path(parquet))).read_all()
    numbered = rows.rename_columns([str(number) for number in range(rows.num_columns)])
    frame = pl.from_arrow(numbered, rechunk=False)  # It would rename a column that is called "".
    assert isinstance(frame, pl.DataFrame)
    frame.columns = rows.column_names
    return frame


def _rows(parquet: str, file: DataFile) -> pl.DataFrame | None:
    """The mapped rows. None if the cache is missing, truncated or was just removed."""
    if can_map(parquet, file):
        with suppress(OSError, ValueError):
            rows = mapped(parquet, os.lstat(arrow_cache_path(parquet)).st_ctime_ns)
            return rows if rows.height == file.rows else None
    return None


def _batches(parquet: str, file: DataFile, rows: int) -> Iterator[pl.DataFrame]:
    for start in range(0, max(file.rows, 1), rows):
        yield scan_files([parquet]).slice(start, min(rows, file.rows - start)).collect()


def _prefix(metadata_size: int) -> bytes:
    return struct.pack("<ii", -1, metadata_size)


def _messages(batch: pl.DataFrame, *, schema: bool) -> Iterator[tuple[memoryview, memoryview]]:
    """The metadata and the body of each IPC message for a batch. Text is in string views."""
    import pyarrow as pa

    stream = io.BytesIO()
    batch.rechunk().write_ipc_stream(stream, compat_level=pl.CompatLevel.newest())
    data = pa.py_buffer(stream.getbuffer())
    pa.ipc.open_stream(data)  # Raises for a type that Arrow lacks.
    for message in pa.ipc.MessageReader.open_stream(data):
        if schema or message.type != "schema":
            yield memoryview(message.metadata), memoryview(message.body or b"")

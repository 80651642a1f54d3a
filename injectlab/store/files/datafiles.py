"""Writing a project's Parquet files, and telling whether one is still as it was written."""

import os
import re
import stat
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from threading import Event
from typing import Any

import polars as pl
import xxhash

from injectlab.progress import interruptible, progress, watched
from injectlab.store.access.permissions import Expected, Owners, Rights, permit, readers
from injectlab.store.access.users import People, user
from injectlab.store.backends.local import make_folder, sync, syncing_early
from injectlab.store.records.base import DataFile, new_id

ROW_GROUP_ROWS = 2**17
FILE_ROWS = 2**23  # Polars scans one file 10% faster than the same rows in six.

WRONG_HASH = "is damaged: its hash is not the recorded one"

# How Polars reports a full disk.
_OS_ERROR = re.compile(r"underlying IO error.*\(os error (\d+)\)")


class DataFolder:
    """The data files of the project with the id `project`."""

    def __init__(self, root: str, project: str) -> None:
        self.root, self.project = root, project

    def path(self, file_id: str) -> str:
        return f"{self.root}/{file_id}.parquet"

    def opened_to(self, file_id: str, people: People) -> list[Expected]:
        """The rights that also let these people read a file and its Arrow cache."""
        path = self.path(file_id)
        present = readers(path) - {user(os.stat(path).st_uid)}
        rights = Rights(Owners.of(os.stat(self.root)), present | people)
        return [(path, rights), (arrow_cache_path(path), rights)]

    def write(self, frame: pl.LazyFrame) -> tuple[DataFile, ...]:
        """Stream a frame into one or more durable files. A failure leaves none behind.

        The same rows give the same bytes however they were chunked, so hashes compare content.
        """
        ids: dict[int, str] = {}
        try:
            return self.seal(interruptible(partial(self._sink, frame, ids)))
        except BaseException as error:
            self.discard(list(ids.values()))
            if isinstance(error, pl.exceptions.ComputeError) and (
                os_error := _OS_ERROR.search(str(error))
            ):
                raise OSError(int(os_error[1]), os.strerror(int(os_error[1])), self.root) from error
            raise

    def _sink(self, frame: pl.LazyFrame, ids: dict[int, str], stopped: Event) -> dict[str, int]:
        """Write the files, noting each in `ids` as it is begun. Returns their row counts by id."""
        written: list[pl.io.partition.SinkedPath] = []
        with progress("Writing", unit="rows") as advance, syncing_early() as watch:

            def next_path(arguments: "pl.io.partition.FileProviderArgs") -> str:
                path = self.path(ids.setdefault(arguments.index_in_partition, new_id()))
                os.close(os.open(path, os.O_CREAT, 0o600))  # Polars would go by the umask.
                watch(path)
                return path

            target = pl.PartitionBy(
                self.root,
                file_path_provider=next_path,
                max_rows_per_file=FILE_ROWS,
                approximate_bytes_per_file=None,
            )
            try:
                watched(frame, stopped, advance).sink_parquet(
                    target,
                    compression="lz4",
                    row_group_size=ROW_GROUP_ROWS,
                    credential_provider=None,
                    sinked_paths_callback=lambda sinked: written.extend(sinked.paths),
                )
            finally:
                if stopped.is_set():  # The caller may have cleaned up before a file was begun.
                    self.discard(list(ids.values()))
        rows = {Path(file.path).stem: file.num_rows for file in written}
        return {ids[index]: rows[ids[index]] for index in sorted(ids)}

    def seal(self, rows_by_id: Mapping[str, int]) -> tuple[DataFile, ...]:
        """Make files that were written at `path(id)` read-only and durable, and record them."""
        # A whole second survives archiving, and one in the past differs from any later write.
        mtime = int(time.time()) - 2
        files, owners = [], make_folder(self.root)
        for file_id, rows in rows_by_id.items():
            path = self.path(file_id)
            os.chmod(path, 0o400)
            if owners != (os.geteuid(), None):
                permit(path, Rights(owners))
            os.utime(path, (mtime, mtime))
            sync(path)
            size = os.path.getsize(path)
            files.append(DataFile(file_id, self.project, rows, size, mtime, hash_file(path)))
        sync(self.root)
        return tuple(files)

    def discard(self, ids: Iterable[str]) -> None:
        for file_id in ids:
            Path(self.path(file_id)).unlink(missing_ok=True)

    def ids(self) -> list[str]:
        """Every file that is there, whether or not a record names it."""
        names = os.listdir(self.root)
        return [name.removesuffix(".parquet") for name in names if name.endswith(".parquet")]


def arrow_cache_path(parquet: str) -> str:
    return parquet.removesuffix(".parquet") + ".arrow"


def scan_files(paths: list[str], storage_options: dict[str, Any] | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(
        paths,
        glob=False,
        hive_partitioning=False,
        storage_options=storage_options,
        credential_provider=None,
    )


def hash_blocks(blocks: Iterable[bytes]) -> str:
    digest = xxhash.xxh3_128()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()


def hash_file(path: str | os.PathLike[str]) -> str:
    with open(path, "rb", buffering=0) as file:
        return hash_blocks(iter(partial(file.read, 2**18), b""))


def find_damage(path: str, file: DataFile, *, deep: bool = False) -> str | None:
    """What is wrong with the file at `path`, if anything.

    It is hashed if `deep`, or once if its time stamp is not the recorded one.
    """
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return "is missing"
    if not stat.S_ISREG(status.st_mode):
        return "is damaged: it is not a regular file"
    if status.st_size != file.size:
        return wrong_size(status.st_size, file)
    if deep:
        found = hash_file(path)
    elif status.st_mtime_ns != file.mtime * 10**9:
        found = _hash_once(path, status.st_mtime_ns, status.st_ctime_ns)
    else:
        return None
    return None if found == file.hash else WRONG_HASH


def wrong_size(size: int, file: DataFile) -> str:
    return f"is damaged: it has {size:,} bytes in place of {file.size:,}"


@lru_cache(maxsize=2**16)
def _hash_once(path: str, *_stamps: int) -> str:
    return hash_file(path)

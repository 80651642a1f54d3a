"""What takes up room in a project's folder, whether or not a record names it."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from injectlab.store.backends import nfs
from injectlab.store.files.datafiles import DataFolder
from injectlab.store.log import disk_reserve
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.records.base import FILE_ID, DataFile

# A data file, its Arrow cache, or a temporary file, whose name ends in an id of its own.
_OURS = re.compile(rf"{FILE_ID}\.(parquet|bin|arrow)|({FILE_ID}\.arrow)?\.{FILE_ID}")
_ID = re.compile(FILE_ID)
_RECORDS = re.compile(rf"[0-9]+|{disk_reserve.NAME}")
_BACKDATING_SECONDS = 3


@dataclass(frozen=True)
class StoredFile:
    """A file on the disk. An Arrow cache has the `id` of its data file."""

    id: str
    path: str
    size: int
    written: datetime


def stored_files(store: ProjectStore) -> list[StoredFile]:
    """The data files, their Arrow caches, and leftovers of interrupted writes."""
    return [
        StoredFile(_ID.findall(name)[-1], path, status.st_size, _written(status))
        for folder in ("data", "log")
        for name, path, status in _entries(store.folder.describe(folder), _OURS)
    ]


def record_sizes(store: ProjectStore) -> list[int]:
    """The size of each log record that is not empty, and of the disk reserve."""
    folders = store.folder.describe("log"), store.folder.root
    sizes = (status.st_size for folder in folders for *_, status in _entries(folder, _RECORDS))
    return list(filter(None, sizes))


def remove(files: Iterable[StoredFile]) -> None:
    for file in files:
        Path(file.path).unlink(missing_ok=True)


def is_restamped(data: DataFolder, file: DataFile) -> bool:
    with suppress(FileNotFoundError):
        return nfs.lstat(data.path(file.id)).st_mtime_ns != file.mtime_ns
    return False


def restore_stamps(data: DataFolder, files: Iterable[DataFile]) -> None:
    """Reset time stamps. Verify the hashes first, because readers will then skip hashing."""
    for file in files:
        os.utime(data.path(file.id), (file.mtime, file.mtime), follow_symlinks=False)


def holds_data(store: ProjectStore) -> bool:
    """Whether any data files remain, other than the links that a transfer leaves."""
    return not all(os.path.islink(file.path) for file in stored_files(store))


def _entries(folder: str, names: re.Pattern[str]) -> Iterator[tuple[str, str, os.stat_result]]:
    with suppress(FileNotFoundError):
        for name in filter(names.fullmatch, os.listdir(folder)):
            with suppress(FileNotFoundError):
                if not stat.S_ISDIR((status := os.lstat(path := f"{folder}/{name}")).st_mode):
                    yield name, path, status


def _written(status: os.stat_result) -> datetime:
    """Sealing a file sets its mtime back a little, and sharing it moves its ctime on."""
    return datetime.fromtimestamp(min(status.st_ctime, status.st_mtime + _BACKDATING_SECONDS), UTC)

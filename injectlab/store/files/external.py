"""Looking at files that belong to other tools, on a disk or on S3. Nothing here writes."""

import errno
import os
import stat
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from injectlab.store.backends import nfs
from injectlab.store.backends.s3 import SCHEME, Bucket

T = TypeVar("T")
R = TypeVar("R")

MAGIC = b"PAR1"
_TAIL_BYTES = 8  # A Parquet file ends with its footer's length and the magic number.
_S3_THREADS = 16


class FileStatus(NamedTuple):
    """A file's size and stamp. `changed` also moves if a write put the time stamp back."""

    size: int
    stamp: str
    changed: int = 0


def is_remote(location: str) -> bool:
    return location.startswith(SCHEME)


def absolute(location: str | os.PathLike[str]) -> str:
    """An absolute path, or a URL, with no slash at its end unless it is a whole bucket."""
    if is_remote(text := os.fspath(location)):
        bucket, _, key = text.removeprefix(SCHEME).partition("/")
        return f"{SCHEME}{bucket}/{key.rstrip('/')}"
    return os.path.abspath(os.path.expanduser(text))


def resolve(path: str) -> str:
    """The path without symbolic links."""
    return path if is_remote(path) else os.path.realpath(path)


def list_files(location: str) -> list[str]:
    """The files in a folder and its visible subfolders, or just `location` if that is a file."""
    if is_remote(location):
        return list(_objects(location))
    nfs.revalidate(location)
    if not os.path.isdir(location):
        return [location] if os.path.exists(location) else []

    def fail(error: OSError) -> None:
        raise error  # A folder that is skipped would leave rows out.

    found: list[str] = []
    seen: set[str] = set()
    for folder, below, names in os.walk(location, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            raise OSError(errno.ELOOP, "a symbolic link leads to this folder twice", folder)
        seen.add(real)
        below[:] = [name for name in below if not name.startswith(".")]
        found += (os.path.join(folder, name) for name in names)
    return found


def statuses(paths: Sequence[str]) -> list[FileStatus | None]:
    """Each file's status, or None if no regular file is there."""
    found: dict[str, FileStatus] = {}
    remote = sorted(path.removeprefix(SCHEME) for path in paths if is_remote(path))
    for _, in_bucket in groupby(remote, lambda path: path.partition("/")[0]):
        found |= _objects(SCHEME + os.path.commonpath(list(in_bucket)))  # One listing for all.
    return [found.get(path) if is_remote(path) else _local_status(path) for path in paths]


def read_range(path: str, start: int, end: int) -> bytes:
    if is_remote(path):
        bucket, key = _split(path)
        return bucket.read_range(key, start, end)
    with open(path, "rb", buffering=0) as file:
        return os.pread(file.fileno(), end - start, start)


def read_footer(path: str, size: int, limit: int = 2**33) -> bytes | None:
    """A Parquet file without its rows, which is enough to read its metadata. None for another.

    It is also None if it would be larger than `limit`.
    """
    if size < len(MAGIC) + _TAIL_BYTES:
        return None
    tail = read_range(path, size - _TAIL_BYTES, size)
    start = size - _TAIL_BYTES - int.from_bytes(tail[:4], "little")
    if not tail.endswith(MAGIC) or start < max(len(MAGIC), size - limit):
        return None
    return MAGIC + read_range(path, start, size)


def for_each(work: Callable[[T], R], items: Sequence[T], location: str) -> list[R]:
    """Do some work for each file of a location, at once if they are on S3."""
    if not is_remote(location):
        return list(map(work, items))
    with ThreadPoolExecutor(_S3_THREADS) as threads:
        return list(threads.map(work, items))


def scan_options(path: str) -> dict[str, Any] | None:
    """The storage options with which Polars reads the file."""
    return _split(path)[0].scan_options if is_remote(path) else None


def _local_status(path: str) -> FileStatus | None:
    try:
        status = nfs.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    found = FileStatus(status.st_size, str(status.st_mtime_ns), status.st_ctime_ns)
    return found if stat.S_ISREG(status.st_mode) else None


def _objects(url: str) -> dict[str, FileStatus]:
    """The objects under a URL or, if there are none, the one at it."""
    bucket, key = _split(url)
    found = {
        bucket.describe(entry["path"]): FileStatus(entry["size"], entry["e_tag"] or "")
        for entry in bucket.walk(key)
    }
    if not found and key and isinstance(stamp := bucket.stamp(key), tuple):
        return {url: FileStatus(stamp[1], stamp[0] or "")}
    return found


def _split(url: str) -> tuple[Bucket, str]:
    name, _, key = url.removeprefix(SCHEME).partition("/")
    if not name:
        raise OSError(errno.EINVAL, "the URL names no bucket")
    settings = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
    return _bucket(name, settings), key


@lru_cache(maxsize=16)
def _bucket(name: str, _settings: object) -> Bucket:
    """A bucket's connections are kept for as long as the endpoint and the keys are the same."""
    return Bucket(SCHEME + name)

"""One user's local copies of data files from a remote hub, within a size cap."""

import fcntl
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from injectlab.errors import UnreachableError
from injectlab.progress import progress
from injectlab.store.backends import request_cache
from injectlab.store.backends.flushing import flush
from injectlab.store.backends.local import make_folder
from injectlab.store.files import datafiles
from injectlab.store.files.uploads import Uploads
from injectlab.store.records.base import DataFile, data_suffix, fingerprint

IN_USE_SECONDS = 600
"""A file that was used this recently may be in a frame that is yet to be collected."""

_COPY = re.compile(r"((?P<project>\w{24})\.(?P<id>\w{24})\.)?[0-9a-f]{32}\.(parquet|bin)|partial")

ATTACHED_BYTES = 10**10
"""How much is kept if the cache is off. Attached files must be downloaded all the same."""


def cache_folder(name: str = "hub") -> str:
    from platformdirs import user_cache_dir

    root = os.environ.get("INJECTLAB_CACHE") or user_cache_dir("injectlab")
    return f"{os.path.abspath(root)}/{name}"


class Cache:
    """Disposable copies, named by their records. A file's access time is its last use."""

    def __init__(self, root: str, max_bytes: int) -> None:
        self.root, self.max_bytes = root, max_bytes

    def find(self, file: DataFile) -> str | None:
        """The path of a sound copy, if there is one."""
        path = self._path(file)
        with suppress(OSError):
            if datafiles.find_damage(path, file) is None:
                os.utime(path, (int(time.time()), file.mtime))
                return path
        return None

    def fill(self, files: Sequence[DataFile], uploads: Uploads) -> None:
        """Download all the files, if they fit. Failures are ignored, as the cache is optional."""
        with suppress(OSError), self._locked():
            missing = [file for file in files if not self.find(file)]
            total = sum(file.size for file in missing)
            if self._make_room(total, IN_USE_SECONDS):
                with progress("Caching", unit="B", total=total) as advance:
                    for file in missing:
                        self._fetch(file, uploads)
                        advance(file.size)

    def require(self, file: DataFile, uploads: Uploads) -> str | None:
        """Download a file even if it does not fit. Return its path, or None if it is damaged."""
        with self._locked():
            if not self.find(file):
                self._make_room(min(file.size, self.max_bytes), IN_USE_SECONDS)
                with progress("Downloading", unit="B", total=file.size) as advance:
                    self._fetch(file, uploads)
                    advance(file.size)
            return self.find(file)

    def trim(self) -> None:
        """Shrink the cache to its size limit now, even if that removes files in use."""
        with self._locked():
            self._make_room(0, min_idle_seconds=-1)

    def purge(self, project: str, mark: str, uploads: Uploads) -> None:
        """Remove the copies of a project's files that the hub no longer has, once for each `mark`.

        Copies whose names give no project are from injectlab 0.1, and go too.
        """
        done = Path(self.root, f"{project}.{mark}.purged")
        if done.exists() or not done.parent.exists():
            return
        with suppress(OSError, UnreachableError), self._locked():
            request_cache.forget()
            kept = set(uploads.ids(project))
            for name in os.listdir(self.root):
                found = _COPY.fullmatch(name)
                if found and found["project"] in (None, project) and found["id"] not in kept:
                    os.unlink(f"{self.root}/{name}")
            done.touch()

    def _path(self, file: DataFile) -> str:
        return f"{self.root}/{file.project}.{file.id}.{fingerprint(file)}{data_suffix(file.id)}"

    def _fetch(self, file: DataFile, uploads: Uploads) -> None:
        partial = f"{self.root}/partial"  # The lock makes it ours.
        try:
            with open(partial, "wb") as copy:
                copy.writelines(uploads.blocks(file))
                copy.flush()
                flush(copy.fileno())
            if datafiles.find_damage(partial, file, deep=True) is None:
                os.utime(partial, (int(time.time()), file.mtime))
                os.replace(partial, self._path(file))
        finally:
            Path(partial).unlink(missing_ok=True)

    def _make_room(self, needed: int, min_idle_seconds: float) -> bool:
        """Remove the least recently used files, but only if that makes enough room."""
        held = [(entry.stat(), entry.path) for entry in os.scandir(self.root)]
        excess = sum(status.st_size for status, _ in held) + needed - self.max_bytes
        evicted = []
        for status, path in sorted(held, key=lambda pair: pair[0].st_atime):
            if excess > 0 and status.st_atime < time.time() - min_idle_seconds:
                evicted.append(path)
                excess -= status.st_size
        for path in evicted if excess <= 0 else ():
            os.unlink(path)
        return excess <= 0

    @contextmanager
    def _locked(self) -> Iterator[None]:
        make_folder(self.root)
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

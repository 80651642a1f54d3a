"""The converted copies of data files that the service keeps for Delta Sharing readers."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from injectlab.errors import RefusedError
from injectlab.store.backends.local import make_folder

FOLDER = "converted"


@dataclass
class _ConvertedFile:
    """A copy that exists or is wanted.

    Attributes:
        sources: The keys of the data files that it is made from.
        size: 0 until it is whole.
        requests: How many requests hold it now.
        needed_until: When the last link to it expires.
    """

    sources: frozenset[str]
    size: int = 0
    requests: int = 0
    needed_until: float = 0
    writing: threading.Lock = field(default_factory=threading.Lock)


class Copies:
    """A cache of at most `max_bytes`, by id. It is safe to use from any thread.

    It starts empty. So nothing that a killed service left half written is served, and no copy
    outlasts a data file that was removed while the service was down.
    """

    def __init__(self, root: str, max_bytes: int, link_seconds: float) -> None:
        self.root, self.max_bytes, self.link_seconds = root, max_bytes, link_seconds
        self._copies: dict[str, _ConvertedFile] = {}
        self._lock = threading.Lock()
        with suppress(FileNotFoundError):
            shutil.rmtree(f"{root}/{FOLDER}")
        make_folder(f"{root}/{FOLDER}")

    @staticmethod
    def key(copy_id: str) -> str:
        """Where a copy is, relative to the service's folder."""
        return f"{FOLDER}/{copy_id}.parquet"

    @contextmanager
    def holding(self, sources: dict[str, frozenset[str]]) -> Iterator[None]:
        """Keep these copies in the block and, if it succeeds, for as long as a link lasts.

        `sources` has the keys of the data files that each is made from, by its own id.
        """
        with self._lock:
            held = {
                id_: self._copies.setdefault(id_, _ConvertedFile(keys))
                for id_, keys in sources.items()
            }
            for copy in held.values():
                copy.requests += 1
        needed_until = 0.0
        try:
            yield
            needed_until = time.time() + self.link_seconds
        finally:
            with self._lock:
                for copy_id, copy in held.items():
                    copy.requests -= 1
                    copy.needed_until = max(copy.needed_until, needed_until)
                    if self._copies.get(copy_id) is copy and not (copy.size or copy.requests):
                        del self._copies[copy_id]

    def make(self, copy_id: str, write: Callable[[BinaryIO], None]) -> int:
        """Write a copy that the caller is `holding`, unless it is there. Return its size."""
        with self._lock:
            copy = self._require(copy_id)
        with copy.writing:
            return copy.size or self._write(copy_id, copy, write)

    def check_size(self, size: int) -> None:
        """Refuse a copy that no clean-up could make room for."""
        if size > self.max_bytes:
            raise self._no_room()

    def discard(self, source: str) -> None:
        """Delete every copy that was made from a data file, or is being made."""
        with self._lock:
            for copy_id, copy in list(self._copies.items()):
                if source in copy.sources:
                    self._remove(copy_id)

    def discard_orphans(self) -> None:
        """Delete the copies of data files that another process has removed."""
        with self._lock:
            sources = set().union(*(copy.sources for copy in self._copies.values()))
        for source in sources:
            if not Path(self.root, source).exists():
                self.discard(source)

    def _write(self, copy_id: str, copy: _ConvertedFile, write: Callable[[BinaryIO], None]) -> int:
        with self._lock:  # So that `discard` finds the file, or this finds the copy discarded.
            self._require(copy_id, copy)
            file = Path(self.root, self.key(copy_id)).open("wb")  # noqa: SIM115
        try:
            with file:
                write(file)
                size = file.tell()
            with self._lock:
                self._require(copy_id, copy)
                self._make_room(size)
                copy.size = size
        except BaseException:
            with self._lock:
                if self._copies.get(copy_id) is copy:
                    self._unlink(copy_id)
            raise
        return size

    def _require(self, copy_id: str, expected: _ConvertedFile | None = None) -> _ConvertedFile:
        copy = self._copies.get(copy_id)
        if copy is None or (expected and copy is not expected):
            raise RefusedError("The table's files were removed while it was read. Read it again.")
        return copy

    def _make_room(self, needed: int) -> None:
        excess = needed + sum(copy.size for copy in self._copies.values()) - self.max_bytes
        if excess <= 0:
            return
        for copy_id, copy in sorted(self._copies.items(), key=lambda pair: pair[1].needed_until):
            if excess > 0 and not copy.requests and copy.needed_until < time.time():
                excess -= copy.size
                self._remove(copy_id)
        if excess > 0:
            raise self._no_room()

    def _no_room(self) -> RefusedError:
        return RefusedError(
            "The table must be converted for Delta Sharing, and the service's "
            f"{self.max_bytes:,} bytes for converted tables are in use or too few. Try again "
            "later, or ask the administrator to raise --converted-space."
        )

    def _remove(self, copy_id: str) -> None:
        del self._copies[copy_id]
        self._unlink(copy_id)

    def _unlink(self, copy_id: str) -> None:
        Path(self.root, self.key(copy_id)).unlink(missing_ok=True)

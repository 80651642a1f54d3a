"""Objects as files in a folder, on a local disk or NFS."""

import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress

from injectlab.store.records.base import new_id

_ABSENT = (FileNotFoundError, NotADirectoryError)


class Folder:
    """The `Objects` under `root`. Paths are plain strings here: this is the hottest code."""

    def __init__(self, root: str) -> None:
        self.root = root

    def describe(self, key: str) -> str:
        return f"{self.root}/{key}"

    def read(self, key: str) -> bytes | None:
        try:
            with open(self.describe(key), "rb", buffering=0) as file:
                return file.readall()
        except _ABSENT:
            return None

    def stamp(self, key: str) -> Hashable | None:
        try:
            status = os.stat(self.describe(key))
        except _ABSENT:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def names(self, prefix: str) -> list[str]:
        try:
            return [name for name in os.listdir(self.describe(prefix)) if name[0] != "."]
        except _ABSENT:
            return []

    def create(self, key: str, value: bytes) -> bool:
        with self._staged(key, value, durable=True) as staged:
            try:
                os.link(staged, self.describe(key))
            except FileExistsError:
                # NFS may resend a link that succeeded, and then report the second attempt.
                return os.stat(staged).st_nlink == 2
            return True

    def replace(self, key: str, value: bytes, *, durable: bool = True) -> None:
        with self._staged(key, value, durable=durable) as staged:
            os.replace(staged, self.describe(key))

    def delete(self, key: str) -> None:
        with suppress(*_ABSENT):
            os.unlink(self.describe(key))

    @contextmanager
    def _staged(self, key: str, value: bytes, *, durable: bool) -> Iterator[str]:
        """Yield a hidden file that holds `value`, beside the place where it belongs."""
        parent = os.path.dirname(self.describe(key))
        make_folder(parent)
        staged = f"{parent}/.{new_id()}"
        try:
            with open(staged, "xb") as file:
                file.write(value)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            yield staged
        finally:
            with suppress(FileNotFoundError):
                os.unlink(staged)
        if durable:
            sync(parent)


def make_folder(path: str, mode: int = 0o777) -> None:
    """Make a folder and its missing parents, durably."""
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        make_folder(parent)
        with suppress(FileExistsError):
            os.mkdir(path, mode)
        sync(parent)


def sync(path: str) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

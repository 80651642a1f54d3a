"""Objects as files in a folder, on a local disk or NFS."""

import errno
import os
import stat
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from injectlab.errors import StorageError
from injectlab.store.access.permissions import Owners, Rights, permit, set_rights, staged_beside
from injectlab.store.access.users import NOBODY, People
from injectlab.store.backends import nfs
from injectlab.store.backends.flushing import flush
from injectlab.store.log import codec

R = TypeVar("R")

MAX_BYTES = 2**28

_ABSENT = (FileNotFoundError, NotADirectoryError)
_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)
_ATTEMPTS = 5


class Folder:
    """An `ObjectStore` in the folder `root`. It uses strings for paths, because they are faster.

    A new file belongs to the owners of its folder, and by default only they can read it. A write
    makes any missing folder, unless `makes_folders` is off.
    """

    def __init__(self, root: str, *, makes_folders: bool = True) -> None:
        self.root, self._makes_folders = root, makes_folders

    def describe(self, key: str) -> str:
        return f"{self.root}/{key}"

    def read(self, key: str) -> bytes | None:
        # Another NFS client may have just replaced the file.
        return retry_on({errno.ESTALE}, lambda: _read(self.describe(key)))

    def stamp(self, key: str) -> Hashable | None:
        try:
            status = nfs.lstat(self.describe(key))
        except _ABSENT:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    def names(self, prefix: str) -> list[str]:
        nfs.revalidate(path := self.describe(prefix))
        try:
            return [name for name in os.listdir(path) if name[0] != "."]
        except _ABSENT:
            return []

    def create(self, key: str, value: bytes, *, readers: People = NOBODY) -> bool:
        with self._staged(key, value, readers, durable=True) as staged:
            try:
                os.link(staged, self.describe(key))
            except FileExistsError:
                # NFS may resend a link that succeeded, and then report the second attempt.
                return nfs.stat(staged).st_nlink == 2
            except OSError as error:
                if error.errno not in _NO_HARD_LINKS:
                    raise
                raise StorageError(
                    f"The file system of {self.root} has no hard links, which every commit needs. "
                    "Use a folder on another, such as ext4, XFS, APFS or NFS."
                ) from error
            return True

    def replace(
        self, key: str, value: bytes, *, readers: People = NOBODY, durable: bool = True
    ) -> None:
        with self._staged(key, value, readers, durable=durable) as staged:
            os.replace(staged, self.describe(key))

    def delete(self, key: str) -> None:
        with suppress(*_ABSENT):
            os.unlink(self.describe(key))

    @contextmanager
    def _staged(self, key: str, value: bytes, readers: People, *, durable: bool) -> Iterator[str]:
        """Yield a hidden file that holds `value`, beside the place where it belongs."""
        path = self.describe(key)
        parent = os.path.dirname(path)
        owners = make_folder(parent) if self._makes_folders else _owners_in(parent)
        with staged_beside(path) as staged:
            descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(descriptor, "wb") as file:
                if readers or owners != (os.geteuid(), None):
                    set_rights(descriptor, Rights(owners, readers))
                file.write(value)
                file.flush()
                if durable:
                    flush(descriptor)
            yield staged
        if durable:
            sync(parent)


def make_folder(path: str, rights: Rights | None = None) -> Owners:
    """Make a folder and its missing parents, durably. Return who will own new files in it.

    By default, each new folder is private to the owners of its parent.
    """
    try:
        return _owners_in(path)
    except FileNotFoundError:
        parent = os.path.dirname(path)
        inherited = make_folder(parent)
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
            permit(path, rights or Rights(inherited))
        sync(parent)
        return _owners_in(path)


def retry_on(codes: set[int], action: Callable[[], R]) -> R:
    """Call `action`, and a few more times while it fails with one of these error numbers."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return action()
        except OSError as error:
            if error.errno not in codes:
                raise
    return action()


def sync(path: str) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def _owners_in(folder: str) -> Owners:
    status = nfs.stat(folder)
    return Owners(os.geteuid()) if status.st_mode & stat.S_ISVTX else Owners.of(status)


def _read(path: str) -> bytes | None:
    try:  # Others may have put anything here, and opening a pipe would wait for ever.
        descriptor = nfs.open_uncached(path, os.O_RDONLY | os.O_NONBLOCK)
    except _ABSENT:
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise codec.damaged(path, "it is not a file of a record's size")
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)

"""Objects as files in a folder, on a local disk or NFS."""

import os
import stat
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress

from injectlab.store.access.permissions import Owners, Rights, permit, set_rights, staged_beside
from injectlab.store.access.users import NOBODY, People
from injectlab.store.log import codec

MAX_BYTES = 2**28

_ABSENT = (FileNotFoundError, NotADirectoryError)


class Folder:
    """An `ObjectStore` in the folder `root`. It uses strings for paths, because they are faster.

    A new file belongs to the owners of its folder, and by default only they can read it.
    """

    def __init__(self, root: str) -> None:
        self.root = root

    def describe(self, key: str) -> str:
        return f"{self.root}/{key}"

    def read(self, key: str) -> bytes | None:
        path = self.describe(key)
        try:  # Others may have put anything here, and opening a pipe would wait for ever.
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except _ABSENT:
            return None
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
                raise codec.damaged(path, "it is not a file of a record's size")
            return os.read(descriptor, status.st_size)
        finally:
            os.close(descriptor)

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

    def create(self, key: str, value: bytes, *, readers: People = NOBODY) -> bool:
        with self._staged(key, value, readers, durable=True) as staged:
            try:
                os.link(staged, self.describe(key))
            except FileExistsError:
                # NFS may resend a link that succeeded, and then report the second attempt.
                return os.stat(staged).st_nlink == 2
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
        owners = make_folder(parent)
        with staged_beside(path) as staged:
            descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(descriptor, "wb") as file:
                if readers or owners != (os.geteuid(), None):
                    set_rights(descriptor, Rights(owners, readers))
                file.write(value)
                file.flush()
                if durable:
                    os.fsync(descriptor)
            yield staged
        if durable:
            sync(parent)


def make_folder(path: str, rights: Rights | None = None) -> Owners:
    """Make a folder and its missing parents, durably. Return who will own new files in it.

    By default, each new folder is private to the owners of its parent.
    """
    try:
        status = os.stat(path)
    except FileNotFoundError:
        parent = os.path.dirname(path)
        inherited = make_folder(parent)
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
            permit(path, rights or Rights(inherited))
        sync(parent)
        status = os.stat(path)
    return Owners(os.geteuid()) if status.st_mode & stat.S_ISVTX else Owners.of(status)


def sync(path: str) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

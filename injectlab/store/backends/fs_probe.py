"""Testing whether a file system has the features that the store relies on."""

import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator

from injectlab.store.backends.flushing import flush

_STAMP = 1_500_000_001


def missing_features(folder: str) -> Iterator[tuple[str, str]]:
    """Yield each feature that the folder's file system lacks, with advice for the user."""
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as place:
        for probe, lack, consequence in _PROBES:
            try:
                with tempfile.NamedTemporaryFile(dir=place) as file:
                    if not probe(file.name, file.fileno()):
                        yield lack, consequence
            except OSError as error:
                yield f"{lack}: {error.strerror}", consequence


def _writes(_path: str, descriptor: int) -> bool:
    written = os.write(descriptor, bytes(2**16))
    flush(descriptor)
    return written == 2**16


def _links_once(path: str, _descriptor: int) -> bool:
    os.link(path, f"{path}.link")
    try:
        os.link(path, f"{path}.link")
    except FileExistsError:
        return os.stat(path).st_nlink == 2
    return False


def _keeps_time_stamps(path: str, _descriptor: int) -> bool:
    os.utime(path, (_STAMP, _STAMP))
    return os.stat(path).st_mtime == _STAMP


def _locks(path: str, descriptor: int) -> bool:
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    with open(path, "rb") as rival:
        try:
            fcntl.flock(rival, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


_PROBES: tuple[tuple[Callable[[str, int], bool], str, str], ...] = (
    (_writes, "cannot write and flush a file", "Free some space, for example with %gc."),
    (_links_once, "has no hard links", "Commits need them. Move the realm to another file system."),
    (_keeps_time_stamps, "does not keep time stamps", "Each process will hash what it reads."),
    (_locks, "has no file locks", "Give gc a grace that is longer than any load or backup."),
)

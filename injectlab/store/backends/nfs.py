"""Seeing other hosts' changes on NFS.

With default mount options, a Linux client trusts what it knows of a file, or of its absence, for
up to a minute. These functions ask the server instead. A host with no NFS mount skips all that.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from stat import S_ISREG

MOUNT_TABLE = "/proc/self/mountinfo"

# From Linux's uapi/linux/fcntl.h and stat.h.
_AT_FDCWD, _AT_STATX_FORCE_SYNC, _STATX_BASIC_STATS, _STATX_BYTES = -100, 0x2000, 0x7FF, 256


def stat(path: str) -> os.stat_result:
    """`os.stat`, as the server would answer."""
    revalidate(path)
    return os.stat(path)


def lstat(path: str) -> os.stat_result:
    """`os.lstat`, as the server would answer."""
    revalidate(path)
    return os.lstat(path)


def access(path: str, mode: int) -> bool:
    """`os.access`, as the server would answer."""
    revalidate(path)
    return os.access(path, mode)


def open_uncached(path: str, flags: int) -> int:
    """`os.open`, for a file whose contents and locks must be the server's.

    O_DIRECT also declines a delegation. The server would not recall one when another mount on this
    host replaces or locks the file.
    """
    if devices := _devices():
        try:
            status = stat(path)
            is_direct = S_ISREG(status.st_mode) and status.st_dev in devices
        except OSError:  # It may be there by the time that it is opened.
            is_direct = holds(os.path.dirname(path))
        flags |= os.O_DIRECT if is_direct else 0
    return os.open(path, flags)


def revalidate(path: str | os.PathLike[str]) -> None:
    """Make the next use of `path` see whether it exists now, and its present attributes."""
    if _devices():
        _revalidate(os.path.abspath(path))


def holds(path: str) -> bool:
    """Whether the file is on an NFS mount. False if it is missing."""
    if devices := _devices():
        with suppress(OSError):
            return os.stat(path).st_dev in devices
    return False


def _revalidate(path: str) -> None:
    # The client drops the names that it has cached for a folder once it sees that it has changed.
    parent = os.path.dirname(path)
    if parent != path and not _fetch_attributes(parent):
        _revalidate(parent)
    _fetch_attributes(path)


def _fetch_attributes(path: str) -> bool:
    """Return whether the path was found. Unlike opening it, this needs no right to read it."""
    return _statx()(os.fsencode(path)) == 0


@cache
def _statx() -> Callable[[bytes], int]:
    import ctypes

    call, unread = ctypes.CDLL(None).statx, ctypes.create_string_buffer(_STATX_BYTES)
    return lambda path: call(_AT_FDCWD, path, _AT_STATX_FORCE_SYNC, _STATX_BASIC_STATS, unread)


def _devices() -> frozenset[int]:
    """The device numbers of the NFS mounts. Mounts come and go, so they are read each second."""
    return _read_devices(int(time.monotonic()))


@lru_cache(maxsize=1)
def _read_devices(_second: int) -> frozenset[int]:
    with suppress(OSError), open(MOUNT_TABLE, "rb") as table:
        mounts = (line for line in table if b" - nfs " in line or b" - nfs4 " in line)
        return frozenset(os.makedev(*map(int, line.split()[2].split(b":"))) for line in mounts)
    return frozenset()

"""Telling work that is under way in a project from what a killed process left.

A lease is a locked, empty file. The system drops the lock when its process ends, however that
happens. Leases only save running work from having to be done again: where locks do not reach
between hosts, a commit still refuses files that a clean-up has taken.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from injectlab.store.records.base import new_id

_SUFFIX = ".lease"


@contextmanager
def lease(project_root: str) -> Iterator[str]:
    """Have clean-ups keep all that the project needs at any moment of the block."""
    path = f"{project_root}/{new_id()}{_SUFFIX}"
    descriptor = None
    try:
        with suppress(OSError):  # A full or read-only disk, or one without locks.
            while descriptor is None or not os.path.exists(path):
                if descriptor is not None:  # A clean-up took it for dead before it was locked.
                    os.close(descriptor)
                    descriptor = None
                descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
                os.fchmod(descriptor, 0o644)  # A colleague's clean-up must be able to try the lock.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield path
    finally:
        if descriptor is not None:
            _remove(path)
            os.close(descriptor)


@contextmanager
def leases() -> Iterator[Callable[[str], None]]:
    """Yield a function that leases one more project until the block ends.

    All are links to one locked file, so thousands of projects take one open file.
    """
    with ExitStack() as stack:
        locked: list[str] = []

        def add(project_root: str) -> None:
            try:
                os.link(locked[-1], path := f"{project_root}/{new_id()}{_SUFFIX}")
                stack.callback(_remove, path)
            except (IndexError, OSError):  # It is the first, or is on another file system.
                locked.append(stack.enter_context(lease(project_root)))

        yield add


def busy_since(project_root: str, *, but: str | None = None) -> float | None:
    """When the oldest live lease was taken, if there is one. Dead ones are removed."""
    paths = [f"{project_root}/{n}" for n in os.listdir(project_root) if n.endswith(_SUFFIX)]
    starts = [_start_if_live(path) for path in paths if path != but]
    return min(filter(None, starts), default=None)


def _start_if_live(path: str) -> float | None:
    with suppress(OSError):  # It has just ended, is not yet locked, or cannot be locked here.
        start = os.lstat(path).st_mtime
        try:
            with open(path, "rb", opener=_open_plainly) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                os.unlink(path)
        except BlockingIOError:
            return start
    return None


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


def _open_plainly(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)

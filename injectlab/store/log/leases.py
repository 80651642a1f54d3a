"""Leases, which tell gc that work is in progress in a project.

A lease is a locked, empty file. The system drops the lock when its process ends, even if it is
killed. Leases only save running work from being repeated. If locks do not work between hosts, a
commit still refuses files that gc has taken.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from injectlab.store.access.permissions import staged_beside
from injectlab.store.log.locks import is_locked
from injectlab.store.records.base import new_id

_SUFFIX = ".lease"


@contextmanager
def lease(project_root: str) -> Iterator[str]:
    """Make gc keep every file that the project needs at any time during the block."""
    path = f"{project_root}/{new_id()}{_SUFFIX}"
    with ExitStack() as stack:
        # It fails on a full or read-only disk, or one without locks.
        with suppress(OSError), staged_beside(path) as staged:
            file = stack.enter_context(open(staged, "xb", buffering=0))
            os.fchmod(file.fileno(), 0o644)  # A colleague's clean-up must be able to try the lock.
            fcntl.flock(file, fcntl.LOCK_EX)
            os.rename(staged, path)  # After locking, or gc might remove it as dead.
            stack.callback(_remove, path)
        yield path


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
    starts = []
    for name in os.listdir(project_root):
        if name.endswith(_SUFFIX) and (path := f"{project_root}/{name}") != but:
            with suppress(OSError):  # It has just ended.
                if is_locked(path):
                    starts.append(os.lstat(path).st_mtime)
                else:
                    os.unlink(path)
    return min(starts, default=None)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)

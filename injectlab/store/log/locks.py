"""File locks that show whether a process is doing a piece of work. They end with the process.

Locks only prevent work from being done twice, or again and again. Commits guarantee correctness, so
on a file system without locks every process goes ahead.
"""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from injectlab.store.access.permissions import open_descriptor
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.records.base import fingerprint


@contextmanager
def working_on(store: ProjectStore, *work: str, wait: bool = False) -> Iterator[bool]:
    """Hold the lock on `work` for the block. If someone else has it, `wait` or yield False."""
    with ExitStack() as stack:
        is_mine = True
        with suppress(OSError):
            if store.folder.stamp(key := _key(work)) is None:
                store.folder.create(key, b"")
            descriptor = stack.enter_context(open(store.folder.describe(key), "r+b")).fileno()
            if wait:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            for pause in (0, 0.01, 0.05):  # `is_locked` holds the lock briefly, so try again.
                time.sleep(pause)
                if is_mine := _lock(descriptor, fcntl.LOCK_EX):
                    break
        yield is_mine


def is_worked_on(store: ProjectStore, *work: str) -> bool:
    """Whether a living process holds the lock on `work`."""
    return is_locked(store.folder.describe(_key(work)))


def is_locked(path: str) -> bool:
    """Whether a process has locked the file. False if it is gone, or locks do not work here."""
    with suppress(OSError), open_descriptor(path) as descriptor:
        return not _lock(descriptor, fcntl.LOCK_SH)
    return False


def _lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _key(work: tuple[str, ...]) -> str:
    return f"locks/{fingerprint(work)}"

"""Disk space that a project reserves, because freeing space on a full disk needs a commit."""

import errno
import os
from contextlib import suppress

from injectlab.store.realm.project_store import ProjectStore

NAME = "spare"
RESERVE_BYTES = 2**18
MIN_WRITE_BYTES = 4 * RESERVE_BYTES
"""A project reserves space once it writes this much at a time."""


def keep_reserve(store: ProjectStore) -> None:
    with suppress(OSError):
        if store.folder.stamp(NAME) is None:
            # Zeros would take no room on a disk that compresses.
            store.folder.replace(NAME, os.urandom(RESERVE_BYTES), durable=False)


def release_reserve(store: ProjectStore) -> bool:
    """Free the reserved space. Return False if there was none."""
    is_there = store.folder.stamp(NAME) is not None
    store.folder.delete(NAME)
    return is_there


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)

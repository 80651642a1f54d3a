"""A little room that a project sets aside, because making room on a full disk takes a commit."""

import errno
import os
from contextlib import suppress

from injectlab.store.realm.project_store import ProjectStore

NAME = "spare"
SPARE_BYTES = 2**18
WORTH_BYTES = 4 * SPARE_BYTES
"""A project sets room aside once it stores this much at a time."""


def keep_reserve(store: ProjectStore) -> None:
    with suppress(OSError):
        if store.folder.stamp(NAME) is None:
            # Zeros would take no room on a disk that compresses.
            store.folder.replace(NAME, os.urandom(SPARE_BYTES), durable=False)


def release_reserve(store: ProjectStore) -> bool:
    """Give up the room. False if there was none."""
    is_there = store.folder.stamp(NAME) is not None
    store.folder.delete(NAME)
    return is_there


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)

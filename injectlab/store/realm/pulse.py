"""The one key that tells watchers that a hub has changed."""

import os
from contextlib import suppress

from injectlab.store.backends.base import ObjectStore
from injectlab.store.backends.local import Folder
from injectlab.store.backends.s3 import Bucket
from injectlab.store.records.base import new_id


def change_key(hub: ObjectStore) -> str:
    """The key whose stamp changes whenever a package or a pin does.

    In a folder it is the one directory that every member may write to.
    """
    return "packages" if isinstance(hub, Folder) else "pulse"


def touch(hub: ObjectStore) -> None:
    """Tell watchers that a package or a pin has changed. A failure only delays them."""
    with suppress(OSError):
        if isinstance(hub, Folder):
            os.utime(hub.describe(change_key(hub)))
        elif isinstance(hub, Bucket):  # A service knows of each change.
            hub.replace(change_key(hub), new_id().encode(), durable=False)

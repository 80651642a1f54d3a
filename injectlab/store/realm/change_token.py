"""Noticing that a realm has changed, without reading a record."""

import os
from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING

from injectlab.store.backends.base import ObjectStore
from injectlab.store.backends.local import Folder
from injectlab.store.files.mounts import RECORD
from injectlab.store.records.base import new_id

if TYPE_CHECKING:
    from injectlab.store.realm.realm_store import RealmStore

# In a folder, the pulse is the time stamp of the one directory that every member may write to.
_IN_FOLDER, _IN_BUCKET = "packages", "pulse"


def touch(hub: ObjectStore) -> None:
    """Let watchers know that a package or a pin has changed. One that is lost only delays them."""
    with suppress(OSError):
        if isinstance(hub, Folder):
            os.utime(hub.describe(_IN_FOLDER))
        else:
            hub.replace(_IN_BUCKET, new_id().encode(), durable=False)


def change_token(realm: "RealmStore") -> list[Hashable]:
    """What differs after any commit that the caller can see. Packages add nothing to its cost."""
    hub = realm.hub.objects
    projects = (Folder(realm.homes.project(*folder)) for folder in realm.project_folders())
    return [
        realm_stamp(realm.root),
        _stamp(hub, _IN_FOLDER if isinstance(hub, Folder) else _IN_BUCKET),
        *(_stamp(project, "log") for project in projects),
    ]


def realm_stamp(root: str) -> Hashable:
    """What differs once a realm has been replaced or given other settings."""
    return _stamp(Folder(root), RECORD)


def _stamp(objects: ObjectStore, key: str) -> Hashable:
    with suppress(OSError):
        return objects.stamp(key)
    return None

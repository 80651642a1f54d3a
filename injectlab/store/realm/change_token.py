"""Noticing that a realm has changed, without reading a record."""

from collections.abc import Hashable
from contextlib import suppress

from injectlab.store.backends.base import ObjectStore
from injectlab.store.backends.local import Folder
from injectlab.store.files.mounts import RECORD
from injectlab.store.realm.pulse import change_key
from injectlab.store.realm.realm_store import RealmStore


def change_token(realm: RealmStore) -> list[Hashable]:
    """A value that changes after any commit that the caller can see. It reads no package."""
    hub = realm.hub.objects
    projects = (Folder(realm.homes.project(*folder)) for folder in realm.project_folders())
    return [
        realm_stamp(realm.root),
        _stamp(hub, change_key(hub)),
        *(_stamp(project, "log") for project in projects),
    ]


def realm_stamp(root: str) -> Hashable:
    """A value that changes when the realm is replaced or its settings change."""
    return _stamp(Folder(root), RECORD)


def _stamp(objects: ObjectStore, key: str) -> Hashable:
    with suppress(OSError):
        return objects.stamp(key)
    return None

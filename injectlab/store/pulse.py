"""Noticing that a realm has changed, without reading a record."""

from collections.abc import Hashable, Iterator

from injectlab.store.folder import Folder
from injectlab.store.objects import Objects
from injectlab.store.realm_store import RECORD, RealmStore


def realm_stamp(root: str) -> Hashable | None:
    """What differs once a realm has been replaced or given other settings."""
    return Folder(root).stamp(RECORD)


def pulse(realm: RealmStore) -> list[Hashable]:
    """What differs after any commit that the caller can see, to a project, a package or a pin.

    A commit adds a file to a folder, so the folders' time stamps tell. A bucket has no folders:
    there, only a new package name shows.
    """
    logs = (f"projects/{owner}/{name}/log" for owner, name in realm.project_folders())
    stamps = (_stamp(realm.folder, key) for key in (RECORD, *logs))
    return [*stamps, *_hub_stamps(realm.hub.objects)]


def _hub_stamps(hub: Objects) -> Iterator[Hashable]:
    names = hub.names("packages")
    yield from names
    if isinstance(hub, Folder):
        yield from (_stamp(hub, f"packages/{name}/state") for name in names)
        yield from (_stamp(hub, f"pins/{name}") for name in hub.names("pins"))


def _stamp(folder: Folder, key: str) -> Hashable:
    try:
        return folder.stamp(key)
    except PermissionError:
        return None

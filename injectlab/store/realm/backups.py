"""A backup's folder: a realm with its own hub, and a record of the realm that it copies."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec.structs import replace

from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.store.access import repair_permissions
from injectlab.store.access.permissions import Owners, Rights, permit
from injectlab.store.backends.local import make_folder, sync
from injectlab.store.files.mounts import RECORD, read_record
from injectlab.store.log import codec
from injectlab.store.realm import create
from injectlab.store.realm.hub import MARKER, Hub
from injectlab.store.realm.realm_store import CHECKED_RUN, RealmStore
from injectlab.store.records.base import Record, new_id
from injectlab.store.records.projects import RealmRecord

ORIGIN_FILE = "backup.json"


class Origin(Record, frozen=True):
    """The realm that a backup copies, and the time of the copy."""

    realm: RealmRecord
    moment: datetime


def open_backup(path: str | os.PathLike[str]) -> RealmStore:
    """A backup, or else any copy of a realm's folder."""
    if read_record(root := create.absolute(path)) is None:
        raise NotFoundError(f"No backup at {root}. Name the folder that holds its {RECORD}.")
    return RealmStore(root)


def read_origin(realm: RealmStore) -> Origin | None:
    """What a backup, or a realm that was restored from one, is a copy of."""
    data = realm.folder.read(ORIGIN_FILE)
    return codec.unseal(data, Origin, realm.folder.describe(ORIGIN_FILE)) if data else None


def write_origin(copy: RealmStore, origin: Origin) -> None:
    copy.folder.create(ORIGIN_FILE, codec.seal(origin))


def close(copy: RealmStore) -> None:
    """Make a backup private to its administrator, so that nobody works in it."""
    permit(copy.root, Rights(Owners(copy.admin)))


def foreign_names(realm: RealmStore) -> list[str]:
    """The entries in the realm's folder that injectlab did not make."""
    own = {RECORD, ORIGIN_FILE, CHECKED_RUN, "projects", "hub"}
    return sorted(set(realm.folder.names("")) - own)


def own_hub(realm: RealmStore) -> Hub | None:
    """The hub inside the realm's folder, if there is one, whether or not the realm uses it."""
    hub = Hub(create.hub_objects(realm.root, None))
    return hub if hub.marker() else None


def remove_own_hub(realm: RealmStore) -> None:
    hub = create.hub_objects(realm.root, None)
    hub.delete(MARKER)
    shutil.rmtree(hub.describe(""), ignore_errors=True)


@contextmanager
def new_realm_like(realm: RealmStore, path: str) -> Iterator[RealmStore]:
    """Yield an empty realm of the same id. It appears at `path` only if the block succeeds."""
    _check_place(realm, path)
    make_folder(parent := os.path.dirname(path))
    hidden = f"{parent}/.{os.path.basename(path)}.{new_id()}.partial"
    make_folder(hidden, Rights(Owners(os.geteuid())))
    try:
        yield _create_empty_copy(realm, f"{hidden}/realm")
        os.rename(f"{hidden}/realm", path)
        sync(parent)
    finally:
        shutil.rmtree(hidden)


def _create_empty_copy(realm: RealmStore, root: str) -> RealmStore:
    admin = realm.admin if os.geteuid() == 0 else os.geteuid()
    make_folder(root, Rights(Owners(admin)))
    create.create_realm(
        root, replace(realm.record, hub=None, hub_id=None, mounts={}, cache_bytes=0)
    )
    os.chown(f"{root}/{RECORD}", admin, -1)
    copy = RealmStore(root)
    repair_permissions.repair_rights(copy.rights())
    return copy


def _check_place(realm: RealmStore, path: str) -> None:
    if os.path.realpath(path).startswith(os.path.realpath(realm.root) + os.sep):
        raise InputError(f"{path} is inside the {realm}. Name a folder outside it.")
    if os.path.lexists(path) and (not os.path.isdir(path) or os.listdir(path)):
        raise RefusedError(f"{path} exists, and is never overwritten. Name a new or empty folder.")
    if os.path.islink(path) or os.path.ismount(path):
        raise InputError(f"{path} is a link or a mount point. Name a new folder inside it.")

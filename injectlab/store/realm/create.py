"""Making the folders of a new realm and of its hub, private or shared."""

import os
import re
from collections.abc import Iterator

import msgspec

from injectlab.errors import InputError, RefusedError
from injectlab.passwords import without_password
from injectlab.store.access import acl
from injectlab.store.access.permissions import Expected, Owners, Rights, can_enforce, permit
from injectlab.store.access.users import EVERYONE, NOBODY, People, named
from injectlab.store.backends.local import Folder, make_folder
from injectlab.store.backends.s3 import SCHEME, Bucket
from injectlab.store.backends.service import SCHEMES, Service
from injectlab.store.backends.service_tokens import own_service
from injectlab.store.files.mounts import RECORD
from injectlab.store.log import codec
from injectlab.store.realm.hub import MARKER, Hub, Marker
from injectlab.store.realm.service_hub import ServiceHub
from injectlab.store.records.base import new_id
from injectlab.store.records.projects import RealmRecord
from injectlab.wording import quoted

_HUB_FOLDERS = ("packages", "scripts", "realms")
_HOST_AND_PORT = re.compile(r"[\w.-]+:\d+(/.*)?")
_SERVICE_URL = re.compile(r"https?://[^\s/@?#\\]+(/[^\s?#\\]*)?")


def hub_location(given: str) -> str:
    """Normalize a hub's location to a URL or an absolute path."""
    if given.startswith(SCHEMES):
        return _service_url(given)
    if given.startswith(SCHEME) and without_password(given) != given:
        raise InputError(
            "A hub's URL is stored, so it cannot hold keys. Write s3://bucket/prefix, and set "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    if given.startswith(SCHEME) and given.removeprefix(SCHEME).strip("/"):
        return given.rstrip("/")
    if ":/" in given:
        raise InputError(
            f'"{given}" cannot be a hub. Name a folder, s3://bucket/prefix or a hub service\'s URL.'
        )
    if _HOST_AND_PORT.fullmatch(given) and not os.path.isdir(given):
        raise InputError(
            f'"{given}" lacks a scheme. Write https://{given} for a hub service, or ./{given} for '
            "a new folder."
        )
    return absolute(given)


def absolute(path: str | os.PathLike[str]) -> str:
    """An absolute path. Links are not resolved, since their targets may differ between hosts."""
    return os.path.abspath(os.path.expanduser(path))


def hub_objects(
    root: str, location: str | None, user: str | None = None
) -> Folder | Bucket | Service:
    if location and location.startswith(SCHEMES):
        return Service(location, user)
    if location and location.startswith(SCHEME):
        return Bucket(location)
    return Folder(location or f"{root}/hub")


def open_hub(root: str, location: str | None) -> Hub:
    """A hub that the realm at `root` is not attached to yet."""
    objects = hub_objects(root, location)
    return ServiceHub(objects) if isinstance(objects, Service) else Hub(objects)


def members(record: RealmRecord) -> People:
    """Who may work in a realm, beside its administrator."""
    if not record.shared:
        return NOBODY
    return named([f"@{record.group}"]) if record.group else EVERYONE


def check_place(root: str) -> None:
    """Raise InputError if a new realm cannot be made at `root`."""
    folder = Folder(root)
    if os.path.isfile(root):
        raise InputError(f"{root} is a file, so it cannot be a realm. Name a folder.")
    if folder.names("projects") and folder.stamp(RECORD) is None:
        raise InputError(
            f"{root} has a projects folder but no {RECORD}. If it was a realm, restore "
            "that file from a backup; if not, name another folder."
        )


def create_realm(root: str, record: RealmRecord) -> None:
    """Make a realm. If several processes try at once, the first record wins."""
    check_place(root)
    record = lay_out(root, record)
    Folder(root).create(RECORD, _encode(record), readers=EVERYONE if record.shared else NOBODY)


def lay_out(root: str, record: RealmRecord) -> RealmRecord:
    """Make the folders that a realm's record calls for, and return it with its hub's id."""
    admin, hub = Owners(os.geteuid()), open_hub(root, record.hub)
    if isinstance(hub, ServiceHub):
        if record.shared:
            raise RefusedError(
                f"A realm on the hub service {hub} is one user's own, so it cannot be shared. "
                "Let each user make a private realm on that hub."
            )
        record = msgspec.structs.replace(record, user=hub.sign_in().user)
    _make_place(root, admin, shared=record.shared)
    if record.shared:
        _check_may_open(root, {"projects", "hub", RECORD})
    if record.shared and not can_enforce(root, members(record)):
        raise RefusedError(
            f"The file system of {root} cannot keep users apart: it ignores or refuses the "
            "permissions that a shared realm needs. Choose a folder on another, such as ext4, XFS "
            "or NFS."
        )
    hub.check_server()
    if isinstance(objects := hub.objects, Folder) and record.hub:
        _join_hub_folder(objects.root, admin, is_new=hub.marker() is None, shared=record.shared)
    for path, rights in realm_rights(root, record, admin):
        make_folder(path, rights)
        if record.shared:
            permit(path, rights)
        if acl.opens_new_files(path):
            raise RefusedError(
                f"The file server opens each new file in {path} to other people, by an inherited "
                "ACL entry. Have its administrator remove that entry, or choose another folder."
            )
    if (marker := hub.marker()) is None:
        hub.mark(Marker(new_id()))
        marker = hub.marker()
    return msgspec.structs.replace(record, hub_id=marker.id if marker else None)


def realm_rights(root: str, record: RealmRecord, admin: Owners) -> Iterator[Expected]:
    """The rights of a realm's own folders. People of the hub's other realms may pass through."""
    people, real = members(record), os.path.realpath(root)
    anyone = EVERYONE if record.shared else NOBODY
    if record.shared:
        yield real, Rights(admin, people, enter=EVERYONE if record.hub else NOBODY)
    yield f"{real}/projects", Rights(admin, anyone, people, sticky=record.shared)
    if not record.hub:
        yield f"{real}/hub", Rights(admin, anyone)
        for name in _HUB_FOLDERS if record.shared else ():
            yield f"{real}/hub/{name}", Rights(admin, write=EVERYONE, sticky=True)


def save(root: str, record: RealmRecord) -> None:
    Folder(root).replace(RECORD, _encode(record), readers=EVERYONE if record.shared else NOBODY)


def new_record(hub: str | None) -> RealmRecord:
    return RealmRecord(codec.FORMAT, new_id(), hub)


def default_hub() -> str | None:
    """The hub of a new private realm: JupyterHub's own service, if there is one."""
    return (url := own_service()) and hub_location(url)


def _service_url(given: str) -> str:
    if not _SERVICE_URL.fullmatch(given):
        raise InputError(
            "A hub service's URL is stored, so it can hold no token, user or query. Write "
            "https://host/path, and set INJECTLAB_TOKEN."
        )
    return given.rstrip("/")


def _make_place(path: str, admin: Owners, *, shared: bool) -> None:
    """Make a folder. If it is shared, any new parent folders let everyone through."""
    if shared and not os.path.isdir(parent := os.path.dirname(path)):
        _make_place(parent, admin, shared=True)
    make_folder(path, Rights(admin, EVERYONE) if shared else None)


def _join_hub_folder(path: str, admin: Owners, *, is_new: bool, shared: bool) -> None:
    """Set up a hub folder. Its top folder controls entry; inside, users remove only their own."""
    _make_place(path, admin, shared=shared)
    status = os.stat(path)
    if shared and (is_new or not status.st_mode & 0o077) and admin.uid in (0, status.st_uid):
        _check_may_open(path, {*_HUB_FOLDERS, MARKER})
        permit(os.path.realpath(path), Rights(Owners(status.st_uid), EVERYONE))
    for name in _HUB_FOLDERS:
        make_folder(f"{path}/{name}", Rights(admin, write=EVERYONE, sticky=True))


def _check_may_open(path: str, own: set[str]) -> None:
    """Refuse to share a private folder if that would expose other files in it."""
    others = sorted(set(os.listdir(path)) - own - {"lost+found"})
    if others and not os.stat(path).st_mode & 0o001:
        raise RefusedError(
            f"{path} is closed to other users and holds {quoted(others, most=3)}, which sharing "
            "it would lay open. Nothing was changed. Name a new folder, or move that away."
        )


def _encode(record: RealmRecord) -> bytes:
    current = msgspec.structs.replace(record, format=codec.FORMAT)
    return msgspec.json.format(msgspec.json.encode(current))

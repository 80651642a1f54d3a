"""A realm's folder: its record, its hub and its projects."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from injectlab.errors import AccessError, NotFoundError, RefusedError, StorageError
from injectlab.notices import notify
from injectlab.store.access.directory import Directory, UnixDirectory
from injectlab.store.access.hub_access import HubAccess
from injectlab.store.access.permissions import Expected, Owners, Rights
from injectlab.store.access.users import EVERYONE, NOBODY, current_user, uid_of
from injectlab.store.backends import nfs
from injectlab.store.backends.local import Folder, make_folder
from injectlab.store.backends.s3 import Bucket
from injectlab.store.backends.service import Service
from injectlab.store.files.cache import Cache, cache_folder
from injectlab.store.files.locator import FileLocator
from injectlab.store.files.mounts import RECORD, MountedFileLocator, read_record
from injectlab.store.files.remote_files import RemoteFileLocator
from injectlab.store.files.s3_uploads import S3Uploads
from injectlab.store.files.service_uploads import ServiceUploads
from injectlab.store.files.uploads import Uploads
from injectlab.store.realm.create import (
    absolute,
    check_place,
    create_realm,
    default_hub,
    hub_location,
    hub_objects,
    lay_out,
    members,
    new_record,
    open_hub,
    realm_rights,
    save,
)
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.service_hub import ServiceDirectory, ServiceHub
from injectlab.store.records.base import fingerprint
from injectlab.store.records.packages import PackageState
from injectlab.store.records.projects import RealmRecord

CHECKED_RUN = "checked-run"


class RealmStore:
    """An open realm. With `create`, a missing realm or hub is made, and a notice says so.

    Attributes:
        members: Who may work in it, beside its administrator. On a hub service, all its users.
        directory: The users and groups that an audience can name.
        uploads: The hub's copies of data files, if it is remote.
    """

    def __init__(
        self, path: str | os.PathLike[str], hub: str | None = None, *, create: bool = False
    ) -> None:
        self.root = absolute(path)
        self.folder = Folder(self.root)
        hub = hub_location(hub) if hub else None
        record = self._read_record(hub, create=create)
        self.id = record.id
        self._connect(record)
        if record.group and not self.is_admin and not nfs.access(f"{self.root}/projects", os.W_OK):
            raise AccessError(
                f'The {self} is for the group "{record.group}". Ask to be added to it, and log in '
                "again."
            )
        if hub and hub != str(self.hub):
            self._change_hub(hub, create=create)

    def __str__(self) -> str:
        return f"realm {self.root}"

    @property
    def admin(self) -> int:
        """The uid of whoever made the realm."""
        return os.stat(self.folder.describe(RECORD)).st_uid

    @property
    def is_admin(self) -> bool:
        return os.geteuid() in (0, self.admin)

    @property
    def shares_uid(self) -> bool:
        """Whether the caller is a JupyterHub user with no Unix account of that name."""
        return uid_of(self.user) != os.geteuid() and self.user != str(os.geteuid())

    @property
    def has_audiences(self) -> bool:
        """Whether a package can be open to some users of the hub and closed to others."""
        return self.record.shared or self.hub.is_service

    def configure(self, record: RealmRecord) -> None:
        """Change `realm.json`. Others see the change when they next open the realm."""
        if not self.is_admin:
            raise AccessError(f"Only the administrator of the {self} can change its settings.")
        save(self.root, record)
        hub = self.hub  # On the same service, stay signed in.
        is_same = record.hub == self.record.hub
        self._connect(record, hub.service if isinstance(hub, ServiceHub) and is_same else None)

    def purge_cache(self, package: PackageState, folder: str | None = None) -> None:
        """After an erasure, remove the cached copies of files that the hub no longer has."""
        if package.erasures and self.uploads:
            cache = Cache(folder or cache_folder(), self.record.cache_bytes)
            mark = fingerprint(package.id, package.erasures, package.erasing)
            cache.purge(package.source.id, mark, self.uploads)

    def project_store(self, owner: str, name: str) -> ProjectStore:
        return ProjectStore(self.homes.project(owner, name), shared=self.record.shared)

    def project_folders(self) -> list[tuple[str, str]]:
        """The owner and folded name of each project folder that the caller can see."""
        return [
            (owner, name)
            for owner in self.homes.owners()
            if nfs.access(home := self.homes.path(owner), os.R_OK)
            for name in sorted(Folder(home).names(""))
        ]

    def make_home(self, owner: str) -> None:
        """Make the folder for someone's projects. Root can do so for anyone."""
        uid = os.geteuid()
        if uid == 0:
            account = uid_of(owner) if self.record.shared else None
            uid = self.admin if account is None else account
        make_folder(self.homes.path(owner), Rights(Owners(uid)))

    def rights(self) -> Iterator[Expected]:
        """The rights that the realm's own folders and its record must have."""
        admin = Owners(self.admin)
        yield from realm_rights(self.root, self.record, admin)
        yield (
            self.folder.describe(RECORD),
            Rights(admin, EVERYONE if self.record.shared else NOBODY),
        )

    def _read_record(self, hub: str | None, *, create: bool) -> RealmRecord:
        try:
            if record := read_record(self.root):
                return record
            check_place(self.root)
            if not create:
                raise NotFoundError(
                    f"There is no realm at {self.root}. Check the path, and that it is mounted. To "
                    "start a new realm there, make its first project with %project NAME."
                )
            create_realm(self.root, new_record(hub := hub or default_hub()))
        except PermissionError as error:
            raise AccessError(
                f"You may not use the {self}: {error.filename} is closed to you. Ask its owner, "
                "who can open a realm to others with injectlab init --shared."
            ) from None
        if (record := read_record(self.root)) is None:
            raise StorageError(f"The {self} was removed while it was being made. Try again.")
        notify(f"Made a new, empty {self}{f' on the hub {hub}' if hub else ''}.")
        return record

    def _connect(self, record: RealmRecord, service: Service | None = None) -> None:
        self.record, self.members = record, members(record)
        self.user = record.user or current_user(shared=record.shared)
        objects = service or hub_objects(self.root, record.hub, record.user)
        self.directory: Directory = UnixDirectory()
        self.uploads: Uploads | None = None
        self.locator: FileLocator
        if not isinstance(objects, Folder):
            self.uploads = (
                S3Uploads(objects) if isinstance(objects, Bucket) else ServiceUploads(objects)
            )
            cache = Cache(cache_folder(), record.cache_bytes) if record.cache_bytes else None
            self.locator = RemoteFileLocator(self.id, self.root, self.uploads, cache)
        elif record.hub:
            self.locator = MountedFileLocator(self.id, self.root, objects, record.mounts)
            self.locator.announce()
        else:
            self.locator = FileLocator({self.id: self.root})
        self.homes = self.locator.realms[self.id]
        self.hub: Hub
        if isinstance(objects, Service):
            self.members, self.directory = EVERYONE, ServiceDirectory(objects)
            self.hub = ServiceHub(objects, record.hub_id)
        elif isinstance(objects, Folder) and (record.shared or record.hub):
            self.hub = Hub(objects, record.hub_id, HubAccess(objects, self.locator, self.members))
        else:
            self.hub = Hub(objects, record.hub_id)

    def _change_hub(self, location: str, *, create: bool) -> None:
        """Switch to the same hub at a new location, or to a first shared hub. Refuse any other."""
        marker = open_hub(self.root, location).marker()
        record = replace(self.record, hub=location)
        if marker and marker.id == record.hub_id:
            if self.is_admin and (self.hub.is_service or self.hub.marker() is None):
                return self.configure(record)
            return self._connect(record)
        if self.record.hub or self.hub.names() or self.hub.scripts():
            raise RefusedError(
                f"The {self} has the hub {self.hub}, and {location} is not that one. Its packages "
                "and pins would be left behind. Leave the hub out, or make a new realm for it."
            )
        if marker is None and not create:
            raise NotFoundError(
                f"There is no hub at {location}. Check the path, and that it is mounted. To start "
                f"a new hub there, run: injectlab init {self.root} --hub {location}"
            )
        record = lay_out(self.root, record) if self.is_admin else record
        if record.user and record.user != self.user and (home := self.homes.find(self.user)):
            os.rename(home, self.homes.path(record.user))  # The service has another name for them.
        self.configure(record)
        return None if marker else notify(f"Made a new, empty hub {location} for the {self}.")

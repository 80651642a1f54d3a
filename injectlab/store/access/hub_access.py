"""The rights that keep users apart in a hub folder, and telling who really wrote a record."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count

from injectlab.errors import AccessError, UnreachableError
from injectlab.store.access.permissions import (
    Expected,
    Owners,
    Rights,
    can_enforce,
    folder_owner,
    permit,
)
from injectlab.store.access.users import EVERYONE, NOBODY, People, name_of, named, uid_of, user
from injectlab.store.backends import nfs
from injectlab.store.backends.local import Folder, make_folder, sync
from injectlab.store.files.locator import FileLocator
from injectlab.store.realm.homes import speaks_for
from injectlab.store.realm.names import SEPARATOR, as_file_name, fold_package, package_owner
from injectlab.store.records.base import ProjectRef, new_id
from injectlab.store.records.packages import PackageState


class HubAccess:
    """A package's folder belongs to its source, and only its audience can read its records.

    A pin is a subfolder that both the consumer and the source may empty. `members` are the users of
    the caller's realm, who are a package's default audience.
    """

    def __init__(self, folder: Folder, locator: FileLocator, members: People) -> None:
        self.folder, self.locator, self.members = folder, locator, members

    def audience(self, state: PackageState) -> People:
        return self.members if state.audience is None else named(state.audience)

    def owner_name(self, key: str) -> str:
        with suppress(OSError):
            return name_of(user(os.lstat(self.folder.describe(key)).st_uid))
        return "someone else"

    def is_by(self, key: str, project: ProjectRef) -> bool:
        """Whether the folder was made by one of the project's owners, or by an administrator."""
        if (uid := folder_owner(self.folder.describe(key))) is None:
            return False
        if speaks_for(uid, project.owner, admin=self._admin):
            return True
        with suppress(OSError, UnreachableError):
            root = self.locator.root(project)
            is_theirs = folder_owner(root) == uid_of(project.owner)
            return is_theirs and Folder(root).stamp(_member_file(uid)) is not None
        return False

    def is_authored(self, key: str, author: str) -> bool:
        return speaks_for(os.lstat(self.folder.describe(key)).st_uid, author, admin=self._admin)

    def owned_key(self, plain: str, owner: str) -> str:
        """The folder of the package `owner/name` or, if there is none, where it can be made.

        Anyone can make a folder. If `plain` is another user's, it is `plain=2` or a later one.
        """
        if self._belongs_to(plain, owner):
            return plain
        present = {f"packages/{name}" for name in self.folder.names("packages")}
        others = sorted(key for key in present if key.startswith(plain + SEPARATOR))
        if found := next((key for key in [plain, *others] if self._belongs_to(key, owner)), None):
            return found
        keys = (plain if number == 1 else f"{plain}{SEPARATOR}{number}" for number in count(1))
        return next(key for key in keys if key not in present)

    def claim(self, name: str, source: ProjectRef) -> None:
        """Make the folders of a package. Raises PermissionError if they are another user's."""
        package, owner = package_key(name, self), package_owner(name)
        is_new = folder_owner(self.folder.describe(package)) is None
        if owner and is_new and not speaks_for(os.geteuid(), owner, admin=self._admin):
            raise AccessError(f'Only the Unix user {owner} can take the package name "{name}".')
        self._record_membership(source)
        for path, rights in self.package_folders(package, source):
            with suppress(FileExistsError):
                os.mkdir(path, 0o700)
            if folder_owner(path) is None:
                raise PermissionError(errno.EPERM, os.strerror(errno.EPERM), path)
            permit(path, rights)
        sync(self.folder.describe(package))
        sync(self.folder.describe("packages"))

    def make_pin(self, pin: str, consumer: ProjectRef) -> bool:
        """Make a pin's folder, unless it is there. False if its package is not on the hub."""
        path = self.folder.describe(pin)
        pins = os.path.dirname(path)
        if folder_owner(pins) is None:  # A private realm makes it only with its first pin.
            with suppress(OSError):
                os.mkdir(pins, 0o700)
                sync(os.path.dirname(pins))
        if folder_owner(path) is None and folder_owner(pins) is not None:
            self._record_membership(consumer)
            # A clean-up stops at a pin that it cannot enter, so the folder appears with its rights.
            make_folder(staged := f"{pins}/.{new_id()}", self.pin_rights(pin, consumer))
            try:
                os.rename(staged, path)
            except OSError:
                os.rmdir(staged)
                if folder_owner(path) is None:
                    raise
            sync(pins)
        return folder_owner(path) is not None

    def remove_pin(self, pin: str) -> None:
        """Delete a pin's folder. If the caller cannot empty it, rename it to a hidden name."""
        path = self.folder.describe(pin)
        nfs.revalidate(path)
        shutil.rmtree(path, ignore_errors=True)
        with suppress(FileNotFoundError):
            if not os.access(path, os.W_OK):
                os.rename(path, f"{os.path.dirname(path)}/.{new_id()}")

    def pin_rights(self, pin: str, consumer: ProjectRef) -> Rights:
        source = Owners.of(nfs.stat(self.folder.describe(pin.rsplit("/", 2)[0])))
        return Rights(self.owners(consumer), EVERYONE, source.people if self._has_acls else NOBODY)

    def pin_parties(self, pin: str, consumer: ProjectRef) -> People:
        """The owners at both ends of a pin."""
        rights = self.pin_rights(pin, consumer)
        return rights.write | rights.owners.team

    def package_folders(self, package: str, source: ProjectRef) -> Iterator[Expected]:
        path, owners = self.folder.describe(package), self.owners(source)
        for inner in ("", "/state", "/versions", "/former"):
            yield path + inner, Rights(owners, EVERYONE)
        yield f"{path}/pins", Rights(owners, write=EVERYONE, sticky=True)

    def owners(self, project: ProjectRef) -> Owners:
        return Owners.of(nfs.stat(self.locator.root(project)))

    def _belongs_to(self, key: str, owner: str) -> bool:
        uid = folder_owner(self.folder.describe(key))
        return uid is not None and speaks_for(uid, owner, admin=self._admin)

    def _record_membership(self, project: ProjectRef) -> None:
        """Leave a file that proves the caller co-owned the project, even after leaving it."""
        if os.geteuid() not in (0, self.owners(project).uid):
            Folder(self.locator.root(project)).create(_member_file(os.geteuid()), b"")

    @cached_property
    def _admin(self) -> int | None:
        return folder_owner(self.folder.describe("packages"))

    @cached_property
    def _has_acls(self) -> bool:
        two_users = frozenset({user(0), user(1)})
        return can_enforce(self.folder.describe("packages"), two_users)


def package_key(name: str, access: HubAccess | None) -> str:
    """The folder of a package on the hub."""
    plain, owner = f"packages/{as_file_name(fold_package(name))}", package_owner(name)
    return access.owned_key(plain, owner) if access and owner else plain


def _member_file(uid: int) -> str:
    return f"member-{uid}"

"""Reading the data of other realms in place, where they share a hub folder with this one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from injectlab.errors import StorageError
from injectlab.store.access.users import EVERYONE
from injectlab.store.backends.local import Folder
from injectlab.store.files.locator import CheckedFile, FileLocator, Homes
from injectlab.store.log import codec
from injectlab.store.realm.homes import HomeFolders
from injectlab.store.records.base import DataFile, ProjectRef
from injectlab.store.records.projects import RealmRecord

RECORD = "realm.json"
MOUNTS_VARIABLE = "INJECTLAB_MOUNTS"

_MAX_PLACES = 8


def read_record(root: str) -> RealmRecord | None:
    """The record of the realm at `root`, if there is one."""
    data = Folder(root).read(RECORD)
    return None if data is None else codec.decode_plain(data, RealmRecord, f"{root}/{RECORD}")


class MountedFileLocator(FileLocator):
    """Finds other realms through the mount settings, or else the paths that they gave the `hub`.

    A folder counts only while its record has that realm's id. So an unmounted realm is never
    mistaken for one whose projects were deleted.
    """

    def __init__(self, realm_id: str, root: str, hub: Folder, mounts: Mapping[str, str]) -> None:
        super().__init__({realm_id: root})
        self.mounts = mounts
        self._hub, self._own = hub, realm_id
        self._roots = {realm_id: root}

    def root(self, project: ProjectRef) -> str:
        if project.realm not in self.realms and (found := self.locate(project.realm)):
            self._roots[project.realm], self.realms[project.realm] = found, HomeFolders(found)
        return super().root(project)

    def exists(self, project: ProjectRef) -> bool:
        return super().exists(project) or (self._has_moved(project) and super().exists(project))

    def _check(self, file: DataFile, homes: Homes, *, deep: bool = False) -> CheckedFile:
        checked = super()._check(file, homes, deep=deep)
        if checked.damage and self._has_moved(homes[file.project]):
            return super()._check(file, homes, deep=deep)
        return checked

    def locate(self, realm_id: str) -> str | None:
        """The folder in which a realm is now, if any is known."""
        return next((place for place in self._places(realm_id) if _holds(place, realm_id)), None)

    def announce(self) -> None:
        """Tell the hub where this realm is. A copy does not take the place of its original."""
        root = self._roots[self._own]
        with suppress(OSError):
            announced = self._announced_places(self._own)
            if not any(
                _holds(os.path.join(self._hub.root, place), self._own) for place in announced
            ):
                places = [root, os.path.relpath(root, self._hub.root), *announced][:_MAX_PLACES]
                if self._hub.stamp("realms"):
                    self._hub.replace(f"realms/{self._own}", codec.seal(places), readers=EVERYONE)

    def _places(self, realm_id: str) -> Iterator[str]:
        listed = os.environ.get(MOUNTS_VARIABLE, "").split(os.pathsep)
        yield from (os.path.abspath(place) for place in listed if place)
        if realm_id in self.mounts:
            yield self.mounts[realm_id]
        for place in self._announced_places(realm_id):
            yield os.path.normpath(os.path.join(self._hub.root, place))

    def _announced_places(self, realm_id: str) -> list[str]:
        with suppress(OSError, StorageError):
            return codec.unseal(self._hub.read(f"realms/{realm_id}") or b"", list[str], realm_id)
        return []

    def _has_moved(self, project: ProjectRef) -> bool:
        """Whether the project's realm has left its known folder. If so, forget that folder."""
        if project.realm == self._own or _holds(self._roots[project.realm], project.realm):
            return False
        self.realms.pop(project.realm, None)
        return True


def _holds(root: str, realm_id: str) -> bool:
    with suppress(OSError, StorageError, ValueError):
        return (record := read_record(root)) is not None and record.id == realm_id
    return False

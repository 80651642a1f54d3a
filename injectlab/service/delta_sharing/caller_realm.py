"""The service's folder as a realm of one caller, so that it is read as every other realm is."""

from collections.abc import Sequence
from functools import cache

from injectlab.errors import NotFoundError, RefusedError
from injectlab.service.access import Access
from injectlab.store.files.locator import FileLocator, Homes
from injectlab.store.realm.create import new_record
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile
from injectlab.store.records.packages import PackageState, Pin, Version
from injectlab.store.records.tables import PackageRef


class CallerRealm(RealmStore):
    """A realm with no folder and no projects. Make one for each request."""

    def __init__(self, access: Access) -> None:
        self.user, self.record = access.user, new_record(None)
        self.hub, self.locator, self.uploads = _CallerHub(access), _CallerFiles(access), None

    def __str__(self) -> str:
        return "this hub"


class _CallerHub(Hub):
    def __init__(self, access: Access) -> None:
        super().__init__(access.store.folder)
        self._access = access

    def state(self, name: str) -> PackageState | None:
        return self._access.state(name)

    def state_of(self, ref: PackageRef) -> PackageState | None:
        state = self._access.find(ref.name, ref.id)
        return state and self._access.shown(state)

    def version(self, ref: PackageRef) -> Version:
        if (state := self._access.find(ref.name, ref.id)) is None:
            raise NotFoundError(f"Package {ref} is not on this hub.")
        return self._access.version(state, ref.version)

    def pins(self, name: str, *, released: bool = False) -> list[Pin]:
        return self._access.pins(name, released=released)


class _CallerFiles(FileLocator):
    def __init__(self, access: Access) -> None:
        super().__init__({})
        self._store, self._readable = access.store, cache(access.files)

    def paths(self, files: Sequence[DataFile], homes: Homes, *, what: str) -> list[str]:
        for file in files:
            if file.id not in self._readable(file.project) or self.find_damage(file, homes):
                raise RefusedError(
                    f"{what} cannot be read: a data file was erased, cleaned up or damaged. Ask "
                    "the package's owner to open their project and publish again."
                )
        return [self._path(file, homes) for file in files]

    def _path(self, file: DataFile, homes: Homes) -> str:
        return self._store.data_path(file.project, file.id)

"""A hub on a hub service, and that service's users and groups."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from injectlab.errors import InjectlabError
from injectlab.store.access.directory import service_group, service_people, service_user
from injectlab.store.access.users import EVERYONE, NOBODY, Party, People
from injectlab.store.backends import request_cache
from injectlab.store.backends.base import request_failure, translate_os_errors
from injectlab.store.backends.service import Service, as_error
from injectlab.store.files.service_uploads import remember_copies
from injectlab.store.log import codec
from injectlab.store.log.commit_log import Log
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.names import fold_package
from injectlab.store.records.packages import PackageState, Pin
from injectlab.store.records.service import DirectoryEntry, PackageCatalog, PackageView, SignIn
from injectlab.store.records.tables import PackageRef

_OPTIONAL_NAMES: Any = list[str] | None
_OPTIONAL_ENTRY: Any = DirectoryEntry | None


class ServiceHub(Hub):
    """One request gets a package's state and pins, and one gets all that a listing needs."""

    is_service = True

    def __init__(self, service: Service, hub_id: str | None = None) -> None:
        super().__init__(service, hub_id)
        self.service = service

    @translate_os_errors
    def sign_in(self) -> SignIn:
        return self.service.get("sign-in", SignIn)

    @translate_os_errors
    def default_audience(self) -> tuple[str, ...] | None:
        return self.sign_in().share_with

    @translate_os_errors
    def prefetch_packages(self) -> list[str]:
        self._check_present()
        catalog = self.service.get("catalog", PackageCatalog)
        for name, view in catalog.packages.items():
            request_cache.keep(_view_key(self.service, name), view)
        for key, record in catalog.records.items():
            self.service.remember(key, bytes(record))
        remember_copies(self.service, catalog.files)
        return sorted(catalog.packages)

    @translate_os_errors
    def readers(self, ref: PackageRef, unknown: People = NOBODY) -> People:
        with suppress(FileNotFoundError):
            names = self.service.get("readers", _OPTIONAL_NAMES, name=ref.name, id=ref.id)
            return EVERYONE if names is None else service_people(names)
        self._check_present()
        return unknown

    def log(self, name: str) -> Log[PackageState]:
        return _ServiceLog(self.service, f"{self.package_key(name)}/state", name)

    def _pins(self, name: str, *, released: bool) -> list[Pin]:
        if released:
            return super()._pins(name, released=True)
        if not (pins := list(_view(self.service, name).pins)):
            self._check_present()
        return pins


class _ServiceLog(Log[PackageState]):
    """The service finds the end of the log, and keeps its hint."""

    def __init__(self, service: Service, prefix: str, name: str) -> None:
        super().__init__(service, prefix, PackageState)
        self.service, self.name = service, name

    def latest(self) -> tuple[int, PackageState] | None:
        if (view := _view(self.service, self.name)).refusal:
            raise as_error(view.refusal)
        return (view.number, view.state) if view.state else None

    def append(self, number: int, record: PackageState, *, readers: People = NOBODY) -> bool:
        return self.service.create(f"{self.prefix}/{number}", codec.seal(record))


class ServiceDirectory:
    """A `Directory` that asks the service. It can look a name up, but cannot list them."""

    def __init__(self, service: Service) -> None:
        self.service = service

    def failure(self, error: OSError) -> InjectlabError:
        return request_failure(self.service.url, error)

    def describe(self, name: str) -> str:
        return f'user or group "{name}" on the hub {self.service.url}'

    def find(self, name: str) -> Party | None:
        if (entry := self._look_up(name)) is None:
            return None
        return service_user(entry.name) if entry.kind == "user" else service_group(entry.name)

    def named(self, names: Iterable[str]) -> People:
        return service_people(names)

    def groups_of(self, user: Party) -> People:
        entry = self._look_up(user.name)
        return frozenset(map(service_group, entry.groups if entry else ()))

    def suggestions(self) -> list[str]:
        return []

    @translate_os_errors
    def _look_up(self, name: str) -> DirectoryEntry | None:
        entry: DirectoryEntry | None = request_cache.once(
            (self, name), lambda: self.service.get("directory", _OPTIONAL_ENTRY, name=name)
        )
        return entry


def _view(service: Service, name: str) -> PackageView:
    def fetch() -> PackageView:
        view = service.get("package", PackageView, name=name)
        remember_copies(service, view.files)
        return view

    return request_cache.once(_view_key(service, name), fetch)


def _view_key(service: Service, name: str) -> tuple[object, ...]:
    return service, "package", fold_package(name)

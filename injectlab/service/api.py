"""The routes that a realm uses for records. Keys and names are query arguments."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from injectlab.errors import AccessError, NotFoundError, StorageError
from injectlab.service.access import Access, readers
from injectlab.service.accounts import look_up
from injectlab.service.handlers import ServiceHandler
from injectlab.service.keys import find_entry, known_packages, list_names
from injectlab.service.records import KeyedRecord
from injectlab.store.access.users import OTHERS, People, name_of
from injectlab.store.records.service import Failure, PackageCatalog, PackageView, SignIn

MAX_RECORD_BYTES = 2**25

_FEW_FILES = 100
_MAX_LISTED_BYTES = 2**18  # A client fetches a larger version by itself, and then keeps it.


class SignInHandler(ServiceHandler):
    def get(self) -> None:
        self.send(SignIn(self.caller.user, self.site.share_with, self.site.store.run_id))


class DirectoryHandler(ServiceHandler):
    async def get(self) -> None:
        self.send(await self.run(look_up, self.site.accounts, self.get_query_argument("name")))


class RecordHandler(ServiceHandler):
    """An `ObjectStore`'s read, create (POST), replace (PUT) and delete."""

    max_body_bytes = MAX_RECORD_BYTES

    async def get(self) -> None:
        if (value := await self.run(self._entry.read)) is None:
            raise NotFoundError("The hub has no such record.")
        self.set_header("Content-Type", "application/octet-stream")
        self.finish(value)

    async def post(self) -> None:
        self.send(await self.change(self._entry.create, self.body))

    async def put(self) -> None:
        await self.change(self._entry.replace, self.body)

    async def delete(self) -> None:
        await self.change(self._entry.delete)

    @property
    def _entry(self) -> KeyedRecord:
        return find_entry(self.access, self.site.quota, self.get_query_argument("key"))


class NamesHandler(ServiceHandler):
    async def get(self) -> None:
        self.send(await self.run(list_names, self.access, self.get_query_argument("prefix")))


class PackageViewHandler(ServiceHandler):
    async def get(self) -> None:
        self.send(await self.run(view_with_files, self.access, self.get_query_argument("name")))


class CatalogHandler(ServiceHandler):
    async def get(self) -> None:
        self.send(await self.run(lambda: msgspec.Raw(msgspec.json.encode(catalog(self.access)))))


class ReadersHandler(ServiceHandler):
    """Who may read a package. Only they are told."""

    async def get(self) -> None:
        name, package_id = map(self.get_query_argument, ("name", "id"))
        people = await self.run(self._readers, name, package_id)
        self.send(None if OTHERS in people else sorted(map(name_of, people)))

    def _readers(self, name: str, package_id: str) -> People:
        if not ((state := self.access.find(name, package_id)) and self.access.may_read(state)):
            raise NotFoundError("The hub has no such package for you.")
        return readers(state)


def view(access: Access, name: str) -> PackageView:
    if not access.store.owner_of_package(name) or access.is_hidden(name):
        return PackageView()
    pins = tuple(access.pins(name))
    try:
        number, state = access.store.hub.latest(name)
        return PackageView(number, state and access.shown(state), pins=pins)
    except AccessError as error:
        return PackageView(refusal=Failure(type(error).__name__, str(error)), pins=pins)


def view_with_files(access: Access, name: str) -> PackageView:
    """Whoever reads a table checks its files next. Where they are few, this saves that request."""
    found = view(access, name)
    if found.state and len(ids := access.file_ids(project := found.state.source.id)) <= _FEW_FILES:
        return replace(found, files={project: access.store.copies(project, ids)})
    return found


def catalog(access: Access) -> PackageCatalog:
    packages, records, projects = {}, {}, set()
    for name in known_packages(access):
        try:
            packages[name] = found = view(access, name)
        except StorageError as error:
            packages[name] = PackageView(refusal=Failure(type(error).__name__, str(error)))
            continue
        if (state := found.state) and state.exists:
            projects.add(state.source.id)
            with suppress(StorageError):  # The client meets it when it asks for the version.
                ref = access.version(state, state.latest or state.last).ref
                key = f"{access.store.hub.package_key(name)}/versions/{ref.version}"
                if (record := access.store.folder.read(key)) and len(record) < _MAX_LISTED_BYTES:
                    records[key] = msgspec.Raw(record)
    files = {p: access.store.copies(p, access.file_ids(p)) for p in projects}
    return PackageCatalog(packages, records, files)

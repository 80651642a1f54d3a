"""Packages as shares: which a caller has, and which version of a table a call means.

Finding a table can read its files, so `list_tables` and `find_table` are jobs for a worker.
"""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from injectlab.errors import AccessError, InputError, NotFoundError, RefusedError, not_found
from injectlab.service.access import Access
from injectlab.service.delta_sharing.caller_realm import CallerRealm
from injectlab.service.delta_sharing.columns import schema_string
from injectlab.service.delta_sharing.names import find_name, shared_names, spelled
from injectlab.service.delta_sharing.protocol import Json, as_uuid
from injectlab.sharing.packages.dates import version_at
from injectlab.sharing.packages.info import shown_info
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.status import closed_reason
from injectlab.store.realm.names import fold, fold_package
from injectlab.store.records.packages import PackageState
from injectlab.store.records.tables import Part, Table
from injectlab.tables.describe import about
from injectlab.tables.scan import RemovedError, Scanner, lineage
from injectlab.wording import quoted

SCHEMA = "default"


@dataclass(frozen=True)
class SharedTable:
    """One version of a table, which the caller may read. It has `metadata` if that was asked."""

    table: Table
    version: int
    created: datetime
    metadata: Json


def list_tables(access: Access, share: str) -> list[Json]:
    return Shares(access).find(share).table_items()


def find_table(
    access: Access, share: str, name: str, version: int | None, describe: bool
) -> SharedTable:
    package, scanner = Shares(access).find(share).table(name, version)
    metadata = _metadata(package, scanner) if describe else {}
    return SharedTable(scanner.table, package.version, package.record.created, metadata)


class Share:
    """A package that the caller may read, under its name in the protocol."""

    def __init__(self, realm: CallerRealm, state: PackageState, name: str) -> None:
        self.realm, self.state, self.name = realm, state, name

    def item(self) -> Json:
        info = shown_info(self.realm, self.state, self.state.latest or self.state.last).info
        comment = {"comment": info.description} if info.description else {}
        return {"name": self.name, "id": as_uuid(self.state.id), **comment}

    def check_schema(self, name: str) -> None:
        if fold(name) != SCHEMA:
            raise NotFoundError(f'Share "{self.name}" has no schema "{name}". Use "{SCHEMA}".')

    def table_items(self) -> list[Json]:
        """The tables of the latest version that the caller can still read."""
        tables = self._package(None).incoming() if self.state.latest else []
        names = shared_names(table.name for table in tables)
        share = {"schema": SCHEMA, "share": self.name, "shareId": as_uuid(self.state.id)}
        return [
            {"name": names[table.name], "id": as_uuid(self.state.id, table.id), **share}
            for table in tables
            if not _is_gone(self.realm, table)
        ]

    def table(self, name: str, version: int | None) -> tuple[Package, Scanner]:
        """A table of a version, or of the latest. It goes by its name then, or its name now."""
        package = self._package(version)
        _check_offered(package)
        found = _named_table(package, name)
        if not found and self.state.latest and (now := _named_table(self._package(None), name)):
            found = next((table for table in package.record.tables if table.id == now.id), None)
        if not found:
            known = shared_names(package.table_names).values()
            raise not_found("table", name, known, where=f"package {package.ref}")
        table = package.require(found.name)
        if table.links:  # Their paths are the publisher's, and may name the service's own files.
            raise RefusedError(
                f'Table "{table.name}" is linked to files outside the hub, which the service does '
                "not send. Ask its owner to load it with %load_table."
            )
        scanner = Scanner(self.realm, replace(table, parts=_without_recipes(table.parts)))
        scanner.require_fresh()
        _check_sources_offered(self.realm, table)
        return package, scanner

    def version_at(self, time: datetime) -> int:
        return version_at(self.realm.hub, self.state, time)

    def version_from(self, time: datetime) -> int:
        """The first version that was published at or after a time, and is not yanked."""
        numbers, hub = self.state.numbers, self.realm.hub
        first = bisect_left(numbers, time, key=lambda n: hub.version(self.state.ref(n)).created)
        for number in numbers[first:]:
            if number not in self.state.yanked:
                return number
        raise InputError(f'Share "{self.name}" has no version from {time.isoformat()} or later.')

    def _package(self, version: int | None) -> Package:
        name = self.state.name
        return find_package(self.realm, name if version is None else f"{name}@{version}")


class Shares:
    """The packages that may be injected by name, as one caller sees them."""

    def __init__(self, access: Access) -> None:
        self.access, self.realm = access, CallerRealm(access)
        self._names = shared_names(access.store.hub.names())

    def all(self) -> list[Share]:
        return [self._share(state) for state in self.access.packages() if _is_shared(state)]

    def find(self, wanted: str) -> Share:
        """Raises AccessError for a package that is not open to the caller."""
        name = find_name(wanted, self._names)
        if name and (state := self.access.state(name)) and _is_shared(state):
            return self._share(state)
        raise not_found("share", wanted, [share.name for share in self.all()], where="this hub")

    def _share(self, state: PackageState) -> Share:
        """The hub lists names in lower case. A share keeps its package's, where it can."""
        name, own = self._names.get(fold_package(state.name), ""), spelled(state.name)
        return Share(self.realm, state, name if name and fold(name) != fold(own) else own)


def _metadata(package: Package, scanner: Scanner) -> Json:
    table, described = scanner.table, about(package.realm, scanner.table)
    texts = ((c.name, described.columns.get(c.id)) for c in table.columns)
    comments = {name: text.description for name, text in texts if text and text.description}
    return {
        "id": as_uuid(package.ref.id, table.id),
        "name": table.name,
        "schemaString": schema_string(scanner.frame().collect_schema(), comments),
        **({"description": described.description} if described.description else {}),
    }


def _is_shared(state: PackageState) -> bool:
    return state.exists and state.listed and not state.source_deleted


def _is_gone(realm: CallerRealm, table: Table) -> bool:
    """Whether a source has deleted it, or closed it to the owner of this compound package."""
    try:
        Scanner(realm, table)
    except (RemovedError, AccessError):
        return True
    return False


def _named_table(package: Package, wanted: str) -> Table | None:
    name = find_name(wanted, shared_names(package.table_names))
    return next((table for table in package.record.tables if table.name == name), None)


def _without_recipes(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """The parts as plain stored columns, so that the service runs no publisher's SQL."""
    if old := next((part for part in parts if not part.is_trusted), None):
        raise RefusedError(
            f"Column {quoted(old.names)} was derived by injectlab 0.1, and the service does not "
            "check such values. Ask the package's owner to derive it again and publish."
        )
    return tuple(
        replace(
            part,
            recipe=None,
            excerpts=tuple(replace(e, parts=_without_recipes(e.parts)) for e in part.excerpts),
        )
        for part in parts
    )


def _check_sources_offered(realm: CallerRealm, table: Table) -> None:
    """Refuse a table that a compound package has from a yanked version."""
    for link, state in lineage(realm, table):
        if state and link.package.version in state.yanked:
            raise RefusedError(
                f'Table "{table.name}" comes from {link.package}, which was yanked: '
                f"{state.yanked[link.package.version]}. Ask for a new version."
            )


def _check_offered(package: Package) -> None:
    """Refuse a withdrawn version. The protocol has no way to warn a reader."""
    state, number = package.state, package.version
    reason = closed_reason(package.record, state)
    if number in state.yanked:
        reason = f"yanked: {state.yanked[number]}"
    elif state.is_collected(number) or number in state.condemned:
        reason = "collected by a clean-up"
    if reason:
        raise RefusedError(f"Package {package.ref} cannot be read ({reason}). Use another version.")

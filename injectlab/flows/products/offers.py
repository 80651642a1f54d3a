"""What a provider offers now, and why the rest cannot be read."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from injectlab.errors import AccessError
from injectlab.flows.products.inventory import is_collected
from injectlab.progress import progress
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.status import closed_reason
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.products import Place, Provider
from injectlab.store.records.tables import Table
from injectlab.tables.scan import lineage

NOT_SHARED = "it is not shared with you"


def find_offer(realm: RealmStore, provider: Provider) -> tuple[Package | None, str | None]:
    """The provider's latest version if it can be read, and why it is disabled if it is."""
    try:
        state = realm.hub.state(provider.name)
        if state is None or not state.exists or not state.listed:
            return None, "package deleted"
        if state.source.owner != provider.owner:
            return None, f"the name is now {state.source.owner}'s; %subscribe again to trust it"
        if state.latest is None:
            return None, "every version was yanked"
        version = realm.hub.version(state.ref(state.latest))
    except AccessError:
        return None, NOT_SHARED
    exists = realm.locator.exists(state.source) and not state.source_deleted
    package = Package(realm, state, version) if exists else None
    return package, closed_reason(version, state, source_exists=exists)


def why_removed(realm: RealmStore, table: Table) -> str | None:
    """Why the caller may not read a table, if a package anywhere upstream has removed it."""
    try:
        reasons = (state.removal(link.table_id) for link, state in lineage(realm, table) if state)
        return next(filter(None, reasons), None)
    except AccessError:
        return NOT_SHARED


def why_collected(realm: RealmStore, table: Table) -> str | None:
    """Name an upstream version of the table that gc has collected, if there is one."""
    for link, state in lineage(realm, table):
        if state and is_collected(state, link.package.version):
            return f"{link.package} was collected by a clean-up"
    return None


class Versions:
    """The versions of a provider, as of its `latest`."""

    def __init__(self, latest: Package) -> None:
        self.realm, self.state = latest.realm, latest.state
        self._why_unreadable = cache(self._check_upstream)

    def tables(self, numbers: range, *, collected: bool) -> Iterator[Table]:
        """The tables that the caller may have, of those versions that were not yanked."""
        with progress(f"Reading {self.state.name}", unit="versions", total=len(numbers)) as advance:
            for number in numbers:
                advance(1)
                if number not in self.state.yanked and (
                    collected or not is_collected(self.state, number)
                ):
                    with suppress(AccessError):
                        tables = self._package(number).incoming()
                        yield from (table for table in tables if not why_removed(self.realm, table))

    def why_gone(self, place: Place, *, upstream: bool) -> str | None:
        """Why the place cannot be read, if so. Checking `upstream` costs a read of the version."""
        state, ref = self.state, self.state.ref(place.version)
        if place.version < state.first:
            return f"{ref} was of an earlier package of that name"
        if place.version in state.yanked:
            return f"{ref} was yanked: {state.yanked[place.version]}"
        if is_collected(state, place.version):
            return f"{ref} was collected by a clean-up"
        own = state.removal(place.table_id)
        return own or (
            self._why_unreadable(place.version).get(place.table_id) if upstream else None
        )

    def _check_upstream(self, number: int) -> dict[str, str | None]:
        package = self._package(number)
        tables = package.incoming() if package.record.upstream else []
        return {t.id: why_removed(self.realm, t) or why_collected(self.realm, t) for t in tables}

    def _package(self, number: int) -> Package:
        return Package(self.realm, self.state, self.realm.hub.version(self.state.ref(number)))

"""The packages that a realm has on its hub, and the versions and files that a project has."""

from collections.abc import Iterator
from contextlib import suppress

from injectlab.errors import AccessError
from injectlab.sharing.access.file_permissions import held_files
from injectlab.sharing.packages.outputs import all_versions
from injectlab.store.log.state import State
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile, Item, data_files
from injectlab.store.records.packages import Output, PackageState, Version


def packages_of(realm: RealmStore) -> Iterator[PackageState]:
    """The realm's packages on the hub that the caller may read, including deleted ones."""
    for name in realm.hub.names():
        with suppress(AccessError):
            if current := realm.hub.state(name):
                yield from (p for p in (*current.former, current) if p.source.realm == realm.id)


def own_packages(state: State) -> list[PackageState]:
    """A project's packages as the project records them, including deleted ones."""
    return [output.state for output in state.all(Output)]


def own_files(hub: Hub, state: State) -> list[DataFile]:
    """The project's files that its current state or an uncollected version refers to."""
    kinds = [kind for kind in Item.kinds.values() if kind is not Version]
    files = list(data_files([state.all(kind) for kind in kinds]))
    for output in state.all(Output):
        for version in all_versions(hub, output.state, state):
            files += held_files(version, output.state)
    return [file for file in dict.fromkeys(files) if file.project == state.header.id]

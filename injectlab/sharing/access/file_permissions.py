"""Opening a project's files to the audiences of its packages, and closing them again.

What is open follows from the records alone, so it can be worked out and applied again at any time.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from msgspec.structs import replace

from injectlab.errors import RefusedError, StorageError, UnreachableError
from injectlab.notices import notify
from injectlab.sharing.access.audiences import (
    describe_audience,
    exposure_of,
    is_enforceable,
    people_of,
)
from injectlab.sharing.access.linked_files import check_linked_audience
from injectlab.sharing.packages.outputs import own_version
from injectlab.store.access import repair_permissions
from injectlab.store.access.permissions import Expected
from injectlab.store.access.users import NOBODY, OTHERS, People, name_of
from injectlab.store.backends import request_cache
from injectlab.store.log.state import Snapshot, State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.package_rights import package_rights
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.pulse import touch
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile
from injectlab.store.records.packages import Output, PackageState, Pin, Version
from injectlab.wording import quoted


def mark_if_narrowed(draft: Draft) -> None:
    """Mark a commit after which some file may be open to the wrong people."""

    def terms(output: Output) -> object:
        return output.state.audience, output.state.deleted_tables, output.state.collected

    is_exposed = draft.realm.record.shared or draft.realm.uploads
    if is_exposed and any(o and n and terms(o) != terms(n) for o, n in draft.changed(Output)):
        before = exposure_of(draft.base)  # Deleting a project takes it out of the draft.
        draft.put(replace(exposure_of(draft), closed_in=before.closed_in + 1))


def check_enforceable(draft: Draft, packages: Sequence[PackageState]) -> None:
    """Refuse audiences that these packages' files cannot have together with their other ones.

    Packages for everyone do not count: they must stay free to be narrowed.
    """
    realm, project = draft.realm, draft.project
    for package in packages:
        check_linked_audience(draft, package)
    if not (realm.record.shared and (asked := set(_restricted_readers(realm, packages)))):
        return
    limited = _restricted_readers(realm, _packages(draft))
    is_mixed = len(set(limited.values())) > 1 or draft.header.group
    if not is_mixed or is_enforceable(project, draft, NOBODY.union(*limited.values())):
        return
    holders: dict[str, set[str]] = defaultdict(set)
    for version, package in _versions(realm, draft):
        for file in held_files(version, package) if package.id in limited else ():
            holders[file.id].add(package.id)
    for ids in {frozenset(ids) for ids in holders.values() if ids & asked}:
        readers = NOBODY.union(*(limited[id_] for id_ in ids))
        if not is_enforceable(project, draft, readers):
            names = sorted(draft.require(Output, id_).state.name for id_ in ids)
            team = [f"@{draft.header.group}"] if draft.header.group else []
            whom = describe_audience(tuple(sorted({*map(name_of, readers), *team})))
            raise RefusedError(
                f"The audience cannot be enforced: the same files of package {quoted(names)} would "
                f"be for {whom}, and the file system has no ACLs, or none that long. Nothing "
                "was changed. Use one group for them all, or publish a copy of the table."
            )


def held_files(version: Version, state: PackageState) -> list[DataFile]:
    """The source's own files in a version. A compound package gives no access to upstream files."""
    if state.is_collected(version.ref.version):
        return []
    members = (member for member in version.members if member.id not in state.deleted_tables)
    return [file for member in members for file in member.files if file.project == state.source.id]


def upload(realm: RealmStore, store: ProjectStore, version: Version, state: PackageState) -> None:
    """Give a remote hub the files of a version that it does not have yet."""

    def earlier() -> Iterator[DataFile]:
        if (number := version.ref.version - 1) in state.numbers:
            with suppress(StorageError):  # The hub lacks that version, or it is damaged.
                yield from held_files(realm.hub.version(state.ref(number)), state)

    if realm.uploads and state.listed:
        realm.uploads.push(store.data(state.source.id), held_files(version, state), earlier())


def upload_ahead(draft: Draft) -> None:
    """Send the data before the commit, so that an interrupted upload has published nothing."""
    for old, new in draft.changed(Output) if draft.realm.uploads else ():
        if new:
            first = old.state.last + 1 if old and old.state.listed else new.state.first
            for ref in map(new.state.ref, range(first, new.state.last + 1)):
                version = own_version(draft.realm, draft, ref)
                upload(draft.realm, draft.project.store, version, new.state)


def open_version(
    realm: RealmStore, store: ProjectStore, version: Version, state: PackageState
) -> None:
    """Let the audience read a new version's files, beside those who already may."""
    request_cache.forget()  # gc may have removed an upload that was there before the commit.
    upload(realm, store, version, state)
    if realm.record.shared:
        data, people = store.data(state.source.id), people_of(realm, state.audience)
        for file in held_files(version, state):
            with suppress(FileNotFoundError):
                repair_permissions.repair_rights(data.opened_to(file.id, people))


def revoke_stale_access(realm: RealmStore, store: ProjectStore, head: Snapshot) -> None:
    """Close every file to everyone but the audiences of the packages that hold it."""
    state = State(head, "")
    if realm.record.shared:
        records = (package_rights(realm.hub, s, folders=False) for s in _packages(state))
        owners = store.owners(state.header.group)
        try:
            repair_permissions.repair_rights(
                chain(store.data_rights(owners, _readers(realm, state)), *records)
            )
        except repair_permissions.TooNarrowError as error:  # Nothing is open that should not be.
            notify(str(error))
        touch(realm.hub.objects)
    if realm.uploads:
        # A file that no version ever held may be on its way into one, so it is left to gc.
        ever = {file.id for version, _ in _versions(realm, state) for file in version.files}
        ever.update(realm.uploads.ids(state.header.id) if state.header.deleted else ())
        realm.uploads.remove(state.header.id, ever - _readers(realm, state).keys())


def wrong_rights(project: OpenProject) -> list[str]:
    """The project's files and folders, on the hub too, whose owner or permissions are not right."""
    return repair_permissions.paths_with_wrong_rights(
        _project_rights(project, State(project.head(), ""))
    )


def restore_rights(project: OpenProject) -> None:
    """Repair the project's permissions. Root also gives each file to its folder's owner."""
    applied = None
    while (head := project.head()) is not applied:  # A commit meanwhile may have opened more.
        repair_permissions.repair_rights(_project_rights(project, State(head, "")))
        applied = head


def wrong_realm_rights(realm: RealmStore) -> list[str]:
    """The realm's own folders whose permissions are not right."""
    return repair_permissions.paths_with_wrong_rights(realm.rights())


def restore_realm_rights(realm: RealmStore) -> None:
    repair_permissions.repair_rights(realm.rights())


def _project_rights(project: OpenProject, state: State) -> Iterator[Expected]:
    """Yield the expected permissions. Folders come first, as the hub's depend on their owner."""
    realm, store = project.realm, project.store
    owners = store.owners(state.header.group)
    yield from store.folder_rights(owners)
    yield from store.record_rights(owners)
    yield from store.data_rights(owners, _readers(realm, state) if realm.record.shared else {})
    pins = state.all(Pin)
    for package in _packages(state):
        yield from package_rights(realm.hub, package)
        if os.geteuid() == 0:  # Pins name the package's owner. Only root can repair others' pins.
            pins += realm.hub.pins(package.name)
    for pin in pins:
        with suppress(UnreachableError, FileNotFoundError):
            yield from realm.hub.pin_rights(pin)


def _restricted_readers(realm: RealmStore, packages: Iterable[PackageState]) -> dict[str, People]:
    """The readers of each package, by id, that is shared with some people but not everyone."""
    people = {package.id: people_of(realm, package.audience) for package in packages}
    return {id_: each for id_, each in people.items() if each and OTHERS not in each}


def _packages(state: State) -> list[PackageState]:
    return [output.state for output in state.all(Output)]


def _versions(realm: RealmStore, state: State) -> Iterator[tuple[Version, PackageState]]:
    """Yield all versions of the project's packages. A damaged one is skipped and opens nothing."""
    for package in _packages(state):
        for ref in map(package.ref, package.numbers):
            with suppress(StorageError):
                yield own_version(realm, state, ref), package


def _readers(realm: RealmStore, state: State) -> dict[str, People]:
    """Who may read each file that some version holds, by its id."""
    people = {package.id: people_of(realm, package.audience) for package in _packages(state)}
    found: dict[str, People] = defaultdict(lambda: NOBODY)
    for version, package in _versions(realm, state):
        for file in held_files(version, package):
            found[file.id] |= people[package.id]
    return dict(found)

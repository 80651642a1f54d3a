"""Putting a restored realm back on a shared hub that has moved on since the backup."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from injectlab.arguments import FilePath
from injectlab.errors import RefusedError, UnreachableError
from injectlab.maintenance.admin import every_project, require_all_access
from injectlab.maintenance.doctor.republish import original_elsewhere, republish
from injectlab.maintenance.doctor.stale_pins import is_lost, pins_by_consumer, release_stale_pins
from injectlab.maintenance.gc.owned_files import packages_of
from injectlab.maintenance.gc.roots import add_to_ranges
from injectlab.results import Outcome
from injectlab.sharing.access import file_permissions
from injectlab.sharing.erasure.replay import erase_again
from injectlab.sharing.packages.outputs import all_versions
from injectlab.store.access import repair_permissions
from injectlab.store.files.datafiles import find_damage
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm import backups, create
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Output, PackageState, Pin
from injectlab.store.records.projects import RealmRecord
from injectlab.wording import quoted


def rejoin(realm: RealmStore, /, location: FilePath | None = None) -> Outcome:
    """Put a restored realm in its original's place on their shared hub. Safe to repeat.

    Also use it after copying one project's folder back from a backup. Versions made after the
    backup keep their numbers, and count as collected unless the backup has their files. Audiences
    and yanks stay as the hub has them. Rows that were erased from a version since are erased again.

    Args:
        location: The hub's folder or URL, if it is no longer where it was.

    Returns:
        An outcome whose notes name the lost versions and the projects that need a refresh.

    Raises:
        AccessError: The caller is not root, or the account that all the realm's users share.
        UnreachableError: The realm's hub is not at that location.
        RefusedError: The original realm is still there, or a package was published both in the
            restored realm and on the hub.
    """
    require_all_access(realm, "rejoin")
    record = _original_record(realm)
    own = _move_to_shared_hub(realm, record, location) if record.hub else None
    repair_permissions.repair_rights(realm.rights())
    packages, pins = list(packages_of(realm)), pins_by_consumer(realm)
    notes: list[str] = []
    for project in every_project(realm):
        _deliver_versions(project, own)
        theirs = [package for package in packages if package.source.id == project.ref.id]
        notes += project.change(partial(_catch_up, theirs=theirs))
        republish(realm, project.store)
        notes += erase_again(project, theirs)
        release_stale_pins(project, pins.get(project.ref.id, ()))
        file_permissions.restore_rights(project)
    notes += _lost_to_consumers(realm)
    if own:
        backups.remove_own_hub(realm)
    return Outcome(f"The {realm} and its hub {realm.hub} agree again.", notes)


def _original_record(realm: RealmStore) -> RealmRecord:
    origin = backups.read_origin(realm)
    return origin.realm if origin and not realm.record.hub else realm.record


def _move_to_shared_hub(
    realm: RealmStore, record: RealmRecord, location: FilePath | None
) -> Hub | None:
    """Switch to the shared hub. Return the private hub that the restore made, if any."""
    place = create.hub_location(str(location or record.hub))
    shared = create.open_hub(realm.root, place)
    if (marker := shared.marker()) is None or marker.id != record.hub_id:
        raise UnreachableError(
            f"The realm's hub is not at {place}. Nothing was changed. Name the place where it is."
        )
    before = realm.record
    if not before.hub:
        _check_no_conflicting_versions(realm, shared)
    realm.configure(replace(record, hub=place))
    if original := original_elsewhere(realm):
        realm.configure(before)
        raise RefusedError(
            f"The original is still at {original}, and a hub has room for one realm of an id. "
            "Nothing was changed. Move or remove the original first."
        )
    return backups.own_hub(realm)


def _check_no_conflicting_versions(realm: RealmStore, shared: Hub) -> None:
    for project in every_project(realm):
        for output in project.state().all(Output):
            package, current = output.state, shared.state(output.state.name)
            there = shared.state_of(package.ref(0))
            numbers = range(package.first, min(package.last, there.last) + 1) if there else ()
            refs = map(package.ref, numbers)
            versions = ((realm.hub.version(ref), shared.version(ref)) for ref in refs)
            if (current and not there) or any(
                ours.content != theirs.content and ours.created != theirs.created
                for ours, theirs in versions
            ):
                raise RefusedError(
                    f'Package "{package.name}" was published both here, since the restore, and on '
                    f"the hub {shared}. Nothing was changed. Restore again, and rejoin at once."
                )


def _deliver_versions(project: OpenProject, own: Hub | None) -> None:
    """Send the versions again, since the hub may have lost a record or, on S3, freed files."""
    realm, state = project.realm, project.state()
    for output in state.all(Output):
        for version in all_versions(own or realm.hub, output.state, state):
            is_there = realm.hub.has_version(version.ref.name, version.ref.version)
            if not (is_there and realm.hub.version(version.ref).amendments != version.amendments):
                file_permissions.open_version(realm, project.store, version, output.state)
                realm.hub.add_version(version, output.state)


def _catch_up(draft: Draft, theirs: list[PackageState]) -> list[str]:
    notes = []
    for there in theirs:
        # Record a package that is newer than the backup as deleted, so that its pins count.
        placeholder = replace(there, last=there.first - 1, deleted=True, revision=0, former=())
        output = draft.get(Output, there.id) or Output(there.id, placeholder)
        mine = output.state
        refs = map(there.ref, mine.uncollected if there.erasures != mine.erasures else ())
        amended = [ref for ref in refs if draft.realm.hub.version(ref).amendments]
        later = [*amended, *map(there.ref, range(mine.last + 1, there.last + 1))]
        lost = [
            ref
            for ref in later
            if there.is_collected(ref.version)
            or any(
                find_damage(draft.project.data.path(file.id), file)
                for file in file_permissions.held_files(draft.realm.hub.version(ref), mine)
            )
        ]
        state = replace(
            mine,
            last=max(mine.last, there.last),
            collected=add_to_ranges(mine.collected, (ref.version for ref in lost)),
            audience=there.audience,
            yanked=mine.yanked | there.yanked,
            erasures=mine.erasures | there.erasures,
        )
        draft.put(replace(output, state=state))
        notes += [f"Made or amended after the backup, and lost: {quoted(lost)}."] if lost else []
        if mine is placeholder and there.exists:
            notes.append(f'Package "{there.name}" is newer than the backup. Publish it again.')
    return notes


def _lost_to_consumers(realm: RealmStore) -> Iterator[str]:
    for project in every_project(realm):
        for pin in project.state().all(Pin):
            if is_lost(realm, pin):
                yield f'Project "{project.name}" needs %refresh: {pin.package} was collected.'

"""Copying a realm as it was at one point in time, while people go on working in it.

Each project is copied at its last commit before that time, and the copy's hub is built from those
states. So no consumer in the copy has a version that its source has not yet made.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from injectlab import wording
from injectlab.arguments import FilePath
from injectlab.errors import RefusedError
from injectlab.maintenance.admin import require_all_access, stores
from injectlab.maintenance.gc.owned_files import own_files, packages_of
from injectlab.maintenance.gc.roots import add_to_ranges
from injectlab.progress import progress
from injectlab.results import Outcome
from injectlab.sharing.access import file_permissions
from injectlab.sharing.erasure.follow import follow_everywhere
from injectlab.sharing.hub_sync import retire, sync_hub
from injectlab.sharing.packages.outputs import all_versions
from injectlab.sharing.projects import as_project
from injectlab.store.backends.local import sync
from injectlab.store.log.history import History
from injectlab.store.log.leases import leases
from injectlab.store.log.state import State
from injectlab.store.realm import backups, copy_project
from injectlab.store.realm.create import absolute
from injectlab.store.realm.names import fold_package
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.realm.workspace_registry import all_registries
from injectlab.store.records.base import now
from injectlab.store.records.maintenance import ONLY, Handover
from injectlab.store.records.packages import Output, PackageState, Pin
from injectlab.tables.links.watch import linked_tables
from injectlab.wording import count, quoted


@dataclass(frozen=True)
class _ProjectSnapshot:
    owner: str
    store: ProjectStore
    state: State


@dataclass
class _Copied:
    """Totals for a copy. `faults` has a line for each data file that could not be copied."""

    time: datetime
    projects: int = 0
    size: int = 0
    faults: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)

    def outcome(self, summary: str, notes: list[str]) -> Outcome:
        amount = f"{count(self.projects, 'project')}, {wording.size(self.size)}"
        if self.linked:
            notes = [*notes, f"Linked data stays where it is, with no copy: {quoted(self.linked)}."]
        return Outcome(f"{summary}: {amount}.", [*self.faults, *notes], ok=not self.faults)


def backup(realm: RealmStore, /, path: FilePath) -> Outcome:
    """Copy the whole realm, as it is now, to a new folder. Others can go on working.

    Every file is hashed as it is copied. The folder appears only once it is complete. Use `restore`
    to make a working realm from it.

    Args:
        path: A new or empty folder outside the realm.

    Returns:
        An outcome with the size of the copy. If a data file was missing or damaged, the outcome is
        not `ok` and its notes name the file.

    Raises:
        AccessError: The caller is not root, or the account that all the realm's users share.
        InputError: `path` is inside the realm, or is a link or a mount point.
        RefusedError: `path` exists and is not an empty folder, or the realm has nothing to back up.
    """
    require_all_access(realm, "backup")
    if not realm.project_folders() and not realm.hub.scripts():
        raise RefusedError(
            f"The {realm} has never had a project, so there is nothing to back up. Check that it "
            "is the realm you meant."
        )
    follow_everywhere(realm)  # Rows that were erased before a backup must not be in it.
    with backups.new_realm_like(realm, path := absolute(path)) as copy:
        copied = _copy_realm(realm, copy)
        backups.write_origin(copy, backups.Origin(realm.record, copied.time))
        backups.close(copy)
    notes = [f"Of the hub {realm.hub}, it has this realm's own part."] if realm.record.hub else []
    if others := backups.foreign_names(realm):
        notes.append(f"Not copied, as they are not injectlab's: {quoted(others)}.")
    return copied.outcome(f"Backed up the {realm} to {path}", notes)


def restore(backup: FilePath, path: FilePath) -> Outcome:
    """Make a working realm from a backup. It gets its own hub, so no other realm is affected."""
    realm = backups.open_backup(backup)
    require_all_access(realm, "restore")
    origin = backups.read_origin(realm)
    with backups.new_realm_like(realm, path := absolute(path)) as copy:
        copied = _copy_realm(realm, copy)
        origin = origin or backups.Origin(realm.record, copied.time)
        backups.write_origin(copy, origin)
    notes = []
    if origin.realm.hub:
        notes.append(
            f"It is apart from the hub {origin.realm.hub} and its other realms. To have it take "
            "the original's place there, run %rejoin in it."
        )
    time = f"{origin.moment:%Y-%m-%d %H:%M:%S} UTC"
    return copied.outcome(f"Restored realm {path} as of {time}", notes)


def _copy_realm(realm: RealmStore, copy: RealmStore) -> _Copied:
    """Fill an empty realm with the projects, packages, pins and shared scripts of another."""
    with leases() as lease:
        time, taken = _snapshot_projects(realm, lease)
        copied = _Copied(time)
        with progress("Copying", unit="projects", total=len(taken)) as advance:
            for index, project in enumerate(taken):
                taken[index] = _copy_project(realm, project, copy, copied)
                links = linked_tables(taken[index].state, forgotten=True)
                copied.linked += (link.location for link in links.values())
                advance(1)
        _build_hub(realm, taken, copy)
    for registry in all_registries(realm):
        registry.copy_to(copy)
    return copied


def _snapshot_projects(
    realm: RealmStore, lease: Callable[[str], None]
) -> tuple[datetime, list[_ProjectSnapshot]]:
    """The current time, and each project's state at that time. Leases keep gc off their files."""
    revisions = {}
    for owner, name, store in stores(realm):
        lease(store.folder.root)
        # Include every existing commit, even one from a host whose clock runs ahead.
        revisions[owner, name] = head.revision if (head := store.head()) else 0
    time, taken = now(), []
    for owner, name, store in stores(realm):
        if (owner, name) not in revisions:
            lease(store.folder.root)
        if head := store.head():
            then = max(revisions.get((owner, name), 0), History(store).current_at(time, head))
            taken.append(_ProjectSnapshot(owner, store, State(store.snapshot(then), name)))
    # A transfer that is under way has the project in two folders, and the new one counts.
    arrived = {t.state.header.id for t in taken if t.state.base.commit.index and not _is_frozen(t)}
    return time, [t for t in taken if not (_is_frozen(t) and t.state.header.id in arrived)]


def _is_frozen(taken: _ProjectSnapshot) -> bool:
    return taken.state.get(Handover, ONLY) is not None


def _copy_project(
    realm: RealmStore, taken: _ProjectSnapshot, copy: RealmStore, copied: _Copied
) -> _ProjectSnapshot:
    """Copy one project, and return the state that was copied."""
    header, store = taken.state.header, taken.store
    copy.make_home(taken.owner)
    target = copy.project_store(taken.owner, header.name)
    target.start(header, realm.user, after=0)
    source, data = store.data(header.id), target.data(header.id)
    faults = {f: copy_project.copy_file(f, source, data) for f in own_files(realm.hub, taken.state)}
    sync(data.root)

    state = _drop_freed_data(taken) if any(faults.values()) else taken.state
    for output in state.all(Output):
        state.put(replace(output, state=replace(output.state, condemned=())))
    items = copy_project.read_items(store, state.base) | copy_project.encode_items(
        state.all(Output)
    )
    copy_project.commit_full_state(target, 1, state.header, realm.user, items)
    target.vacate()

    copied.projects += not state.header.deleted
    for file in own_files(realm.hub, state):
        if faults[file]:
            copied.faults.append(f"Left out: {source.path(file.id)} {faults[file]}.")
        else:
            copied.size += file.size
    return _ProjectSnapshot(taken.owner, store, state)


def _drop_freed_data(taken: _ProjectSnapshot) -> State:
    """Account for deletions and collected versions since the snapshot. Leases stop neither."""
    state, head = taken.state, taken.store.head() or taken.state.base
    for revision in range(state.base.revision + 1, head.revision + 1):
        if (later := taken.store.snapshot(revision)).commit.header.deleted:
            return State(later, state.where)
    for output in state.all(Output):
        then, since = output.state, (head.get(Output, output.name) or output).state
        gone = filter(since.is_collected, then.numbers)
        state.put(replace(output, state=replace(then, collected=add_to_ranges((), gone))))
    return state


def _build_hub(realm: RealmStore, taken: list[_ProjectSnapshot], copy: RealmStore) -> None:
    by_name: dict[str, dict[str, tuple[PackageState, State | None]]] = defaultdict(dict)
    for package in packages_of(realm):
        if package.source_deleted:  # If the project's name was used again, only the hub knows.
            by_name[fold_package(package.name)][package.id] = package, None
    for project in taken:
        for output in project.state.all(Output):
            by_name[fold_package(output.state.name)][output.name] = output.state, project.state
    for packages in by_name.values():
        _list_packages(copy, [package for package, _ in packages.values()])
        for package, state in packages.values():
            for version in all_versions(realm.hub, package, state):
                copy.hub.add_version(version, package)
    for project in taken:
        header = project.state.header
        sync_hub(copy, store := copy.project_store(project.owner, header.name))
        for pin in project.state.all(Pin):
            if time := realm.hub.last_use(pin):
                copy.hub.note_use(pin, time)
        if not header.deleted:
            file_permissions.restore_rights(as_project(copy, project.owner, store, header))
    for name in realm.hub.scripts():
        if script := realm.hub.script(name):
            copy.hub.put_script(name, script)
            copy_project.chown_script_to_author(copy.hub, script)


def _list_packages(copy: RealmStore, packages: list[PackageState]) -> None:
    """List the packages that have had one name. Syncing their projects adds the rest."""
    ordered = sorted(packages, key=lambda package: (package.first, package.last))
    *earlier, last = (replace(package, revision=0, former=()) for package in ordered)
    former = tuple(map(retire, earlier))
    copy.hub.update_state(last.name, lambda _: replace(last, former=former))

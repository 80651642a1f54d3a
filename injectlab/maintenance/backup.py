"""Copying a realm as it was at one moment, while people go on working in it.

Each project is taken at its last commit before that moment, and the copy's hub is built from
those states. So no consumer in the copy has a version that its source has not yet made.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from injectlab import wording
from injectlab.arguments import FilePath
from injectlab.errors import RefusedError
from injectlab.maintenance.admin import as_project, require_all_access, stores
from injectlab.maintenance.gc.owned_files import own_files, packages_of
from injectlab.maintenance.gc.roots import runs_with
from injectlab.progress import progress
from injectlab.results import Outcome
from injectlab.sharing.access import file_permissions
from injectlab.sharing.hub_sync import sync_hub
from injectlab.sharing.packages.outputs import all_versions
from injectlab.store.backends.local import sync
from injectlab.store.log.history import History
from injectlab.store.log.leases import leases
from injectlab.store.log.state import State
from injectlab.store.realm import backups, copy_project
from injectlab.store.realm.create import absolute
from injectlab.store.realm.names import fold
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.realm.workspace_registry import all_registries
from injectlab.store.records.base import now
from injectlab.store.records.maintenance import ONLY, Handover
from injectlab.store.records.packages import Output, PackageState
from injectlab.wording import count, quoted


@dataclass(frozen=True)
class _Taken:
    owner: str
    store: ProjectStore
    state: State


@dataclass
class _Copied:
    """What went into a copy. `faults` has a line for each data file that could not."""

    moment: datetime
    projects: int = 0
    size: int = 0
    faults: list[str] = field(default_factory=list)

    def outcome(self, summary: str, notes: list[str]) -> Outcome:
        amount = f"{count(self.projects, 'project')}, {wording.size(self.size)}"
        return Outcome(f"{summary}: {amount}.", [*self.faults, *notes], ok=not self.faults)


def backup(realm: RealmStore, /, path: FilePath) -> Outcome:
    """Copy the whole realm, as it is at this moment, to a new folder. Others can go on working.

    Every file is hashed as it is copied. The folder appears only once it is complete.

    Args:
        path: A new or empty folder outside the realm.
    """
    require_all_access(realm, "backup")
    if not realm.project_folders() and not realm.hub.scripts():
        raise RefusedError(
            f"The {realm} has never had a project, so there is nothing to back up. Check that it "
            "is the realm you meant."
        )
    with backups.new_realm_like(realm, path := absolute(path)) as copy:
        copied = _copy_realm(realm, copy)
        backups.note_origin(copy, backups.Origin(realm.record, copied.moment))
        backups.close(copy)
    notes = [f"Of the hub {realm.hub}, it has this realm's own part."] if realm.record.hub else []
    if others := backups.foreign_names(realm):
        notes.append(f"Not copied, as they are not injectlab's: {quoted(others)}.")
    return copied.outcome(f"Backed up the {realm} to {path}", notes)


def restore(backup: FilePath, path: FilePath) -> Outcome:
    """Make a working realm of a backup. It has a hub of its own, so it disturbs no other."""
    realm = backups.open_backup(backup)
    require_all_access(realm, "restore")
    origin = backups.origin(realm)
    with backups.new_realm_like(realm, path := absolute(path)) as copy:
        copied = _copy_realm(realm, copy)
        origin = origin or backups.Origin(realm.record, copied.moment)
        backups.note_origin(copy, origin)
    notes = []
    if origin.realm.hub:
        notes.append(
            f"It is apart from the hub {origin.realm.hub} and its other realms. To have it take "
            "the original's place there, run %rejoin in it."
        )
    moment = f"{origin.moment:%Y-%m-%d %H:%M:%S} UTC"
    return copied.outcome(f"Restored realm {path} as of {moment}", notes)


def _copy_realm(realm: RealmStore, copy: RealmStore) -> _Copied:
    """Fill an empty realm with the projects, packages, pins and shared scripts of another."""
    with leases() as lease:
        moment, taken = _take(realm, lease)
        copied = _Copied(moment)
        with progress("Copying", unit="projects", total=len(taken)) as advance:
            for index, project in enumerate(taken):
                taken[index] = _copy_project(realm, project, copy, copied)
                advance(1)
        _build_hub(realm, taken, copy)
    for roster in all_registries(realm):
        roster.copy_to(copy)
    return copied


def _take(realm: RealmStore, lease: Callable[[str], None]) -> tuple[datetime, list[_Taken]]:
    """One moment, and each project as it was then. Leases keep clean-ups off what that needs."""
    reached = {}
    for owner, name, store in stores(realm):
        lease(store.folder.root)
        # No commit that is there already is left out, even if its host's clock runs ahead.
        reached[owner, name] = head.revision if (head := store.head()) else 0
    moment, taken = now(), []
    for owner, name, store in stores(realm):
        if (owner, name) not in reached:
            lease(store.folder.root)
        if head := store.head():
            then = max(reached.get((owner, name), 0), History(store).current_at(moment, head))
            taken.append(_Taken(owner, store, State(copy_project.snapshot(store, then), name)))
    # A transfer that is under way has the project in two folders, and the new one counts.
    settled = {t.state.header.id for t in taken if t.state.base.commit.index and not _is_frozen(t)}
    return moment, [t for t in taken if not (_is_frozen(t) and t.state.header.id in settled)]


def _is_frozen(taken: _Taken) -> bool:
    return taken.state.get(Handover, ONLY) is not None


def _copy_project(realm: RealmStore, taken: _Taken, copy: RealmStore, copied: _Copied) -> _Taken:
    """Return what was copied."""
    header, store = taken.state.header, taken.store
    copy.make_home(taken.owner)
    target = copy.project_store(taken.owner, header.name)
    target.start(header, realm.user, after=0)
    source, data = store.data(header.id), target.data(header.id)
    faults = {f: copy_project.copy_file(f, source, data) for f in own_files(realm.hub, taken.state)}
    sync(data.root)

    state = _less_what_went(taken) if any(faults.values()) else taken.state
    for output in state.all(Output):
        state.put(replace(output, state=replace(output.state, condemned=())))
    items = copy_project.contents(store, state.base) | copy_project.encoded(state.all(Output))
    copy_project.commit_whole(target, 1, state.header, realm.user, items)
    target.vacate()

    copied.projects += not state.header.deleted
    for file in own_files(realm.hub, state):
        if faults[file]:
            copied.faults.append(f"Left out: {source.path(file.id)} {faults[file]}.")
        else:
            copied.size += file.size
    return _Taken(taken.owner, store, state)


def _less_what_went(taken: _Taken) -> State:
    """A lease stops neither a deletion nor the collection of versions that nobody held."""
    state, head = taken.state, taken.store.head() or taken.state.base
    for revision in range(state.base.revision + 1, head.revision + 1):
        if (later := copy_project.snapshot(taken.store, revision)).commit.header.deleted:
            return State(later, state.where)
    for output in state.all(Output):
        then, since = output.state, (head.get(Output, output.name) or output).state
        gone = filter(since.is_collected, range(then.first, then.last + 1))
        state.put(replace(output, state=replace(then, collected=runs_with((), gone))))
    return state


def _build_hub(realm: RealmStore, taken: list[_Taken], copy: RealmStore) -> None:
    lines: dict[str, dict[str, tuple[PackageState, State | None]]] = defaultdict(dict)
    for package in packages_of(realm):
        if package.source_deleted:  # If the project's name was used again, only the hub knows.
            lines[fold(package.name)][package.id] = package, None
    for project in taken:
        for output in project.state.all(Output):
            lines[fold(output.state.name)][output.name] = output.state, project.state
    for line in lines.values():
        _list_line(copy, [package for package, _ in line.values()])
        for package, state in line.values():
            for version in all_versions(realm.hub, package, state):
                copy.hub.add_version(version, package)
    for project in taken:
        header = project.state.header
        sync_hub(copy, store := copy.project_store(project.owner, header.name))
        if not header.deleted:
            file_permissions.restore_rights(as_project(copy, project.owner, store, header))
    for name in realm.hub.scripts():
        if script := realm.hub.script(name):
            copy.hub.put_script(name, script)
            copy_project.hand_script_to_author(copy.hub, script)


def _list_line(copy: RealmStore, packages: list[PackageState]) -> None:
    """List the packages that have had one name. Their projects then fill in the rest."""
    ordered = sorted(packages, key=lambda package: (package.first, package.last))
    *earlier, last = (replace(package, revision=0, former=()) for package in ordered)
    former = tuple(replace(package, deleted=True, about={}) for package in earlier)
    copy.hub.update_state(last.name, lambda _: replace(last, former=former))

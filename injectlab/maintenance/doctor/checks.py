"""What can be wrong with a project, and the remedy for each. A check itself changes nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from injectlab.errors import AccessError, InjectlabError, StorageError
from injectlab.maintenance.doctor.republish import republish
from injectlab.maintenance.doctor.stale_pins import is_lost, pins_unknown_to, release_stale_pins
from injectlab.maintenance.gc.command import condemn
from injectlab.maintenance.gc.owned_files import own_files, own_packages, packages_of
from injectlab.sharing.access import file_permissions
from injectlab.sharing.access.audiences import follow_origins, narrow_to_origins
from injectlab.sharing.hub_sync import retire
from injectlab.sharing.packages.memory_maps import (
    find_uncached_files,
    latest_tables,
    write_arrow_caches,
)
from injectlab.sharing.packages.outputs import all_versions
from injectlab.store.files import arrow_cache, disk_usage, linked
from injectlab.store.files.datafiles import find_damage
from injectlab.store.log.history import History
from injectlab.store.log.leases import busy_since
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm import copy_project
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import Item
from injectlab.store.records.packages import PackageState, Pin, Readme, Version
from injectlab.store.records.tables import Part, Table
from injectlab.tables.derived.repair import recompute_columns
from injectlab.tables.links.watch import linked_tables
from injectlab.tables.scan import Scanner
from injectlab.wording import count, quoted

_MOVE_ON = "Use %refresh if the package has a newer version, and %detach_package if not."


@dataclass(frozen=True)
class Problem:
    """`remedy` repairs the problem or, if a person must decide, is text that says what to do."""

    text: str
    remedy: Callable[[], object] | str


def records(project: OpenProject) -> Iterator[Problem]:
    """Read every record of the current state from the disk, bypassing the caches."""
    state = project.state()
    copy_project.read_items(project.store, state.base)
    for kind in list(Item.kinds.values()):
        state.all(kind)
    if not project.realm.locator.exists(project.ref):
        mark = partial(project.store.put_marker, project.ref.id)
        yield Problem("The file by which consumers recognise it is missing.", mark)


def listings(project: OpenProject) -> Iterator[Problem]:
    """Check that the hub and the project agree about the project's packages."""
    realm, state = project.realm, project.state()
    for mine in own_packages(state):
        shown = realm.hub.state_of(mine.ref(0))
        if not (shown and _agrees(shown, mine)) and project.head() is state.base:
            tell = partial(republish, realm, project.store)
            yield Problem(f'The hub has an outdated record of package "{mine.name}".', tell)
        elif shown and (readme := state.get(Readme, mine.id)) and _lacks_readme(realm, shown):
            put = partial(realm.hub.put_readme, readme, mine)
            yield Problem(f'The hub\'s README of package "{mine.name}" is missing or damaged.', put)
        if mine.condemned and not busy_since(project.store.folder.root):
            lift = partial(project.change, lambda draft: condemn(draft, ()))
            yield Problem(f'An interrupted gc left versions of "{mine.name}" closed to pins.', lift)


def version_records(project: OpenProject) -> Iterator[Problem]:
    """Check that the hub has each version that it lists. The project's log may have a lost one."""
    hub, head = project.realm.hub, project.head()
    missing = {
        mine.ref(number): mine
        for mine in own_packages(project.state())
        if (shown := hub.state_of(mine.ref(0)))
        for number in shown.numbers
        if not hub.has_version(mine.name, number)
    }
    stored = History(project.store).items(Version, head) if missing else ()
    logged = {version.ref: version for version in stored if version.ref in missing}
    for ref, package in missing.items():
        text = f"The hub lacks the record of {ref}."
        if version := logged.get(ref):
            yield Problem(text, partial(hub.add_version, version, package))
        else:
            yield Problem(text, "The project no longer has it. Copy it back from a backup.")


def own_pins(project: OpenProject, on_hub: Sequence[Pin]) -> Iterator[Problem]:
    realm, state = project.realm, project.state()
    for pin in pins_unknown_to(state, on_hub):
        if not pin.pending:
            step = f"%unpin {pin.package} {project.name} releases it."
            if pin in realm.hub.pins(pin.package.name):  # It was not released meanwhile.
                yield Problem(f"The hub has a pin on {pin.package} that it does not use.", step)
        elif not busy_since(project.store.folder.root):
            drop = partial(release_stale_pins, project, [pin])
            yield Problem(f"An interrupted command left a pin on {pin.package}.", drop)
    confirmed = {pin.name for pin in on_hub if not pin.pending}
    for pin in state.all(Pin):
        if is_lost(realm, pin):
            yield Problem(f"It uses {pin.package}, which was collected.", _MOVE_ON)
        elif not pin.released and pin.name not in confirmed:
            yield from _unconfirmed(project, pin)


def pinned_records(project: OpenProject) -> Iterator[Problem]:
    """Check that the hub has each version that the project uses. Only its source can restore it."""
    hub = project.realm.hub
    for ref in dict.fromkeys(pin.package for pin in project.state().all(Pin) if not pin.released):
        with suppress(AccessError):
            state = hub.state_of(ref)
            if state and not hub.has_version(ref.name, ref.version):
                owner, name = state.source.owner, state.source.name
                step = f'Ask {owner} to run %doctor, which restores it from project "{name}".'
                if state.source_deleted:
                    step = f"Its project was deleted. Ask {owner} to copy it back from a backup."
                yield Problem(f"The hub lacks the record of {ref}, which it uses.", step)


def others_pins(project: OpenProject) -> Iterator[Problem]:
    """Pins on the project's packages that nobody else will ever release."""
    realm = project.realm
    for name in dict.fromkeys(package.name for package in own_packages(project.state())):
        for pin in realm.hub.pins(name, released=True):
            if not pin.released and not realm.locator.may_exist(pin.consumer):
                gone = pin.consumer.seen_by(realm.user)
                yield Problem(
                    f'Project "{gone}" pins {pin.package}, but is not there.',
                    f"If it is gone for good, %unpin {pin.package} {gone} releases the pin.",
                )


def data(project: OpenProject, *, deep: bool) -> Iterator[Problem]:
    hub, path = project.realm.hub, project.data.path
    faults = {f: find_damage(path(f.id), f, deep=deep) for f in own_files(hub, project.state())}
    restamped = []
    for file in own_files(hub, project.state()):  # A clean-up may have taken some meanwhile.
        if found := faults.get(file):
            step = "Copy it back from a backup, or load the table again."
            yield Problem(f"Data file {path(file.id)} {found}.", step)
        elif file in faults and disk_usage.is_restamped(project.data, file):
            restamped.append(file)
        if deep and arrow_cache.find_damage(path(file.id), file):
            remove = partial(arrow_cache.remove_cache, path(file.id))
            yield Problem(
                f"The Arrow cache of {path(file.id)} is damaged, and is not needed.", remove
            )
    if restamped:
        yield Problem(
            f"Each process hashes {count(len(restamped), 'file')} before reading, as a copy has "
            "changed the time stamps.",
            partial(disk_usage.restore_stamps, project.data, restamped),
        )


def links(project: OpenProject) -> Iterator[Problem]:
    """Find linked files that have changed or gone. They are not ours to repair."""
    for name, link in linked_tables(project.state(), forgotten=True).items():
        if found := linked.find_damage(link):
            yield Problem(
                f'In table "{name}", {found}.', f"%refresh {name} takes the present data."
            )


def derived_columns(project: OpenProject) -> Iterator[Problem]:
    """Check stored derived columns against their formulas, in tables and latest versions."""
    realm, state = project.realm, project.state()
    right = {part.files for table in state.all(Table) for part in table.additions}
    for table in state.all(Table):
        for part, found in _formula_faults(project, table, table.additions):
            remedy = partial(recompute_columns, project, table.name, part.names)
            yield Problem(f'Column {quoted(part.names)} of "{table.name}": {found}.', remedy)
            right.discard(part.files)
    for package in (p for p in own_packages(state) if p.exists):
        for table in latest_tables(realm, package):
            parts = [part for part in table.additions if part.files not in right]
            for part, found in _formula_faults(project, table, parts):
                yield Problem(
                    f'Column {quoted(part.names)} of "{table.name}" in package "{package.name}": '
                    f"{found}.",
                    f"Publish it again with %create_package {package.name}.",
                )


def _formula_faults(
    project: OpenProject, table: Table, parts: Sequence[Part]
) -> Iterator[tuple[Part, str]]:
    with suppress(InjectlabError):  # Other checks report tables that cannot be read.
        if parts and (scanner := Scanner.of(project, table)).paths():
            yield from ((part, found) for part in parts if (found := scanner.formula_fault(part)))


def memory_maps(project: OpenProject) -> Iterator[Problem]:
    """Find missing Arrow caches. Backups omit them, and a changed time stamp invalidates one."""
    for package in own_packages(project.state()):
        if package.memory_map and package.exists:
            tables = latest_tables(project.realm, package)
            if find_uncached_files(project, tables)[0]:
                write = partial(write_arrow_caches, project, tables)
                yield Problem(f'Package "{package.name}" is missing its Arrow cache.', write)


def uploads(project: OpenProject) -> Iterator[Problem]:
    """Check that an S3 hub has each version's files, unchanged."""
    realm, state = project.realm, project.state()
    if not realm.uploads:
        return
    for package in (p for p in own_packages(state) if p.listed):
        for version in all_versions(realm.hub, package, state):
            faults = map(realm.uploads.find_damage, file_permissions.held_files(version, package))
            if (found := next(filter(None, faults), None)) and project.head() is state.base:
                send = partial(file_permissions.upload, realm, project.store, version, package)
                yield Problem(f"The hub's copy of a file of {version.ref} {found}.", send)


def rights(project: OpenProject) -> Iterator[Problem]:
    if project.change(narrow_to_origins, dry_run=True):
        problem = "One of its packages is open more widely than a package that it draws on."
        yield Problem(problem, partial(follow_origins, project))
    if paths := file_permissions.wrong_rights(project):
        yield wrong_rights(paths, partial(file_permissions.restore_rights, project))


def wrong_rights(paths: Sequence[str], remedy: Callable[[], object]) -> Problem:
    return Problem(f"Wrong owner or permissions: {quoted(paths, most=3)}.", remedy)


def missing_sources(realm: RealmStore) -> Iterator[Problem]:
    """The caller's packages whose project's folder was removed, rather than deleted."""
    for package in packages_of(realm):
        is_concerned = realm.is_admin or package.source.owner == realm.user
        is_offered = package.exists and not package.source_deleted
        if is_concerned and is_offered and not realm.locator.exists(package.source):
            yield Problem(
                f'The source project of package "{package.name}" is not there.',
                f"Restore it from a backup, or use %delete_package {package.name}.",
            )


def _agrees(shown: PackageState, mine: PackageState) -> bool:
    """If a package's name was reused, the hub shows it as deleted and without descriptions."""
    same = replace(shown, revision=mine.revision, former=())
    return same in (mine, retire(mine))


def _lacks_readme(realm: RealmStore, shown: PackageState) -> bool:
    with suppress(StorageError):
        return shown.info.readme is not None and realm.hub.readme(shown) is None
    return True


def _unconfirmed(project: OpenProject, pin: Pin) -> Iterator[Problem]:
    """Look again at a pin that the hub did not list a moment ago."""
    realm, there = project.realm, None
    with suppress(AccessError, StorageError):
        pins = realm.hub.pins(pin.package.name, released=True)
        there = next((other for other in pins if other.name == pin.name), None)
    if project.state().get(Pin, pin.name) != pin:
        return
    if there and there.released:
        step = f"A clean-up may take that version. {_MOVE_ON}"
        yield Problem(f"Its pin on {pin.package} was released by the package's owner.", step)
    elif there is None or there.pending:
        tell = partial(republish, realm, project.store)
        yield Problem(f"The hub lacks its pin on {pin.package}.", tell)

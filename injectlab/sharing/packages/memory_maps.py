"""Memory-mapped packages: one copy in memory for all kernels of a host."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from injectlab import wording
from injectlab.arguments import PackageName
from injectlab.errors import AccessError, RefusedError
from injectlab.progress import progress
from injectlab.results import Outcome
from injectlab.sharing.access.file_permissions import held_files
from injectlab.sharing.packages.lookup import find_state
from injectlab.sharing.packages.outputs import all_versions
from injectlab.sharing.projects import require_source
from injectlab.store.backends import nfs
from injectlab.store.files import arrow_cache
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile
from injectlab.store.records.packages import Output, PackageState
from injectlab.store.records.tables import Table
from injectlab.tables.scan import Scanner

MIN_FREE_BYTES = 10**9

_NFS_NOTE = "Only kernels on the file server map it. Those that use NFS read the Parquet files."


def add_memory_map(realm: RealmStore, /, name: PackageName) -> Outcome:
    """Memory-map a package, so that all kernels on a host share one copy of its data.

    The latest version and all later ones get Arrow caches, which take five to ten times the disk
    space of the Parquet files. Consumers need not change anything.

    Args:
        name: The package.

    Returns:
        A summary, with the size written and a note for each table that cannot be mapped.

    Raises:
        NotFoundError: There is no such package.
        AccessError: The package's source project is not yours.
        RefusedError: The disk is too full, or the source project is deleted or in another realm.
    """
    state = find_state(realm, name)
    source = require_source(realm, state)
    with source.transaction():  # Keeps gc from removing a cache that is half written.
        notes = write_arrow_caches(source, latest_tables(realm, state))
        _set_mapped(source, state, True)
    return Outcome(f'Package "{name}" is memory-mapped.', notes)


def drop_memory_map(realm: RealmStore, /, name: PackageName) -> Outcome:
    """Delete the Arrow caches of a package. Consumers go back to the Parquet files.

    Args:
        name: The package.

    Returns:
        A summary, with the disk space freed.

    Raises:
        NotFoundError: There is no such package.
        AccessError: The package's source project is not yours.
        RefusedError: The source project is deleted, or is in another realm.
    """
    state = find_state(realm, name)
    source = require_source(realm, state)
    _set_mapped(source, state, False)
    freed = wording.size(remove_arrow_caches(source, state))
    return Outcome(f'Package "{name}" is no longer memory-mapped, which freed {freed}.')


def latest_tables(realm: RealmStore, package: PackageState) -> Sequence[Table]:
    tables = realm.hub.version(package.ref(package.latest)).tables if package.latest else ()
    return [table for table in tables if table.id not in package.deleted_tables]


def find_uncached_files(
    project: OpenProject, tables: Iterable[Table]
) -> tuple[dict[str, DataFile], list[str]]:
    """Return the project's files with no Arrow cache, by path, and notes on unmapped tables."""
    due: dict[str, DataFile] = {}
    is_on_nfs = nfs.holds(project.data.root)
    notes = [_NFS_NOTE] if is_on_nfs else []
    for table in tables:
        if not (scanner := _open_scanner(project, table)):
            notes.append(f'Table "{table.name}" is not mapped: its source is closed to you.')
            continue
        scanner.paths()  # Raises for a damaged file, whose cache would hide the damage.
        own = {project.data.path(f.id): f for f in table.files if f.project == project.ref.id}
        lacking = {
            path: file for path, file in own.items() if not arrow_cache.is_cached(path, file)
        }
        if not all(map(arrow_cache.can_cache, lacking)):
            notes.append(f'Table "{table.name}" is not mapped: Arrow has no 128-bit integers.')
            continue
        due |= lacking
        if table.links:
            notes.append(f'Table "{table.name}" is not mapped: its linked files are read in place.')
        elif table.via and not is_on_nfs and not scanner.is_mapped(table.base):
            origin = table.via[-1].package.name
            notes.append(
                f'Table "{table.name}" is not mapped: its files are those of "{origin}", whose '
                f"owner can use %add_memory_map {origin}."
            )
    return due, notes


def write_arrow_caches(
    project: OpenProject, tables: Iterable[Table], dry_run: bool = False
) -> list[str]:
    """Write the missing Arrow caches of the project's files, if the disk has room. Return notes."""
    due, notes = find_uncached_files(project, tables)
    if not due:
        return notes
    with progress("Mapping", unit="rows", total=2 * sum(f.rows for f in due.values())) as advance:
        extents = {}
        for path, file in due.items():
            extents[path] = arrow_cache.measure(path, file)
            advance(file.rows)
        size = sum(extent.size for extent in extents.values())
        _check_room(project, size)
        for path, file in () if dry_run else due.items():
            arrow_cache.write_cache(path, file, extents[path].batch_rows)
            advance(file.rows)
    verb = "Would write" if dry_run else "Wrote"
    return [f"{verb} Arrow caches of {wording.size(size)}.", *notes]


def remove_arrow_caches(source: OpenProject, package: PackageState) -> int:
    """Delete a package's Arrow caches, except those that others need. Return the bytes freed."""
    others = (output.state for output in source.state().all(Output) if output.name != package.id)
    needed = {file for o in others if o.memory_map and o.exists for file in _files(source, o)}
    paths = (source.data.path(file.id) for file in _files(source, package) - needed)
    return sum(map(arrow_cache.remove_cache, paths))


def _open_scanner(project: OpenProject, table: Table) -> Scanner | None:
    """None if the project has left the audience of a package that the table came from."""
    with suppress(AccessError):
        return None if table.is_withheld else Scanner.of(project, table)
    return None


def _check_room(project: OpenProject, size: int) -> None:
    disk = shutil.disk_usage(project.data.root)
    if size + min(MIN_FREE_BYTES, disk.total // 10) > disk.free:
        raise RefusedError(
            f"The Arrow caches need {wording.size(size)}, which would fill the disk: it has "
            f"{wording.size(disk.free)} free. Nothing was changed. Free some with %gc, or publish "
            "with memory_map=False."
        )


def _set_mapped(source: OpenProject, state: PackageState, mapped: bool) -> None:
    def edit(draft: Draft) -> None:
        output = draft.require(Output, state.id)
        draft.put(replace(output, state=replace(output.state, memory_map=mapped)))

    source.change(edit)


def _files(source: OpenProject, state: PackageState) -> set[DataFile]:
    """The source's own files in the versions that still have data."""
    versions = all_versions(source.realm.hub, state, source.state())
    return {file for version in versions for file in held_files(version, state)}

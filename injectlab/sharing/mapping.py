"""Memory-mapped packages: one copy in memory for all kernels of a host."""

import shutil
from collections.abc import Iterable

from msgspec.structs import replace

from injectlab import wording
from injectlab.arguments import PackageName
from injectlab.errors import RefusedError
from injectlab.progress import progress
from injectlab.results import Outcome
from injectlab.sharing.package import find_state
from injectlab.sharing.projects import open_source
from injectlab.store import twins
from injectlab.store.realm_store import RealmStore
from injectlab.store.records.base import DataFile
from injectlab.store.records.packages import Output, PackageState
from injectlab.store.records.tables import Table
from injectlab.store.transactions import Draft, OpenProject
from injectlab.tables.scanning import Scanner

SPARE_BYTES = 10**9


def add_memory_map(realm: RealmStore, /, name: PackageName) -> Outcome:
    """Give a package's latest version, and all later ones, twins that kernels share in memory.

    Consumers change nothing. Twins take five to ten times the disk of the Parquet files.

    Args:
        name: The package.
    """
    state, source = _package(realm, name)
    tables = realm.hub.version(state.ref(state.latest)).tables if state.latest else ()
    with source.transaction():  # Keeps a clean-up from taking a twin that is half written.
        notes = write_twins(source, tables)
        _set_mapped(source, state, True)
    return Outcome(f'Package "{name}" is memory-mapped.', notes)


def drop_memory_map(realm: RealmStore, /, name: PackageName) -> Outcome:
    """Delete the twins of all a package's versions. Consumers go back to the Parquet files.

    Args:
        name: The package.
    """
    state, source = _package(realm, name)
    _set_mapped(source, state, False)
    mapped = [o.state for o in source.state().all(Output) if o.state.memory_map and o.state.exists]
    needed = {file for other in mapped for file in _files(source, other)}
    paths = (source.data.path(file.id) for file in _files(source, state) - needed)
    freed = wording.size(sum(map(twins.remove_twin, paths)))
    return Outcome(f'Package "{name}" is no longer memory-mapped, which freed {freed}.')


def write_twins(project: OpenProject, tables: Iterable[Table]) -> list[str]:
    """Write the twins that the project's own files lack, if the disk has room. Return notes."""
    due: dict[str, DataFile] = {}
    notes = []
    for table in tables:
        own = {project.data.path(f.id): f for f in table.files if f.project == project.ref.id}
        lacking = {path: file for path, file in own.items() if not twins.has_twin(path, file)}
        Scanner.of(project, table).paths()  # A twin of a damaged file would pass for whole.
        if all(map(twins.can_have_twin, lacking)):
            due |= lacking
        else:
            notes.append(f'Table "{table.name}" is not mapped: Arrow has no 128-bit integers.')
    size = sum(twins.estimate_size(path, file) for path, file in due.items())
    disk = shutil.disk_usage(project.data.root)
    if due and size + min(SPARE_BYTES, disk.total // 10) > disk.free:
        raise RefusedError(
            f"The twins need about {wording.size(size)}, which would fill the disk: it has "
            f"{wording.size(disk.free)} free. Nothing was changed. Free some with %gc, or publish "
            "with memory_map=False."
        )
    with progress("Mapping", unit="rows", total=sum(file.rows for file in due.values())) as advance:
        for path, file in due.items():
            twins.write_twin(path, file)
            advance(file.rows)
    return [f"Wrote twins of about {wording.size(size)}.", *notes] if due else notes


def _package(realm: RealmStore, name: str) -> tuple[PackageState, OpenProject]:
    state = find_state(realm, name)
    if (source := open_source(realm, state.source)) is None:
        raise RefusedError(f'The source of "{name}" is gone. %delete_package {name} removes it.')
    return state, source


def _set_mapped(source: OpenProject, state: PackageState, mapped: bool) -> None:
    def edit(draft: Draft) -> None:
        output = draft.require(Output, state.id)
        draft.put(replace(output, state=replace(output.state, memory_map=mapped)))

    source.change(edit)


def _files(source: OpenProject, state: PackageState) -> set[DataFile]:
    """The source's own files in the versions that still have data."""
    numbers = (n for n in range(state.first, state.last + 1) if not state.is_collected(n))
    tables = (table for n in numbers for table in source.realm.hub.version(state.ref(n)).tables)
    return {file for table in tables for file in table.files if file.project == source.ref.id}

"""Packages that travel as files."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from injectlab import display
from injectlab.errors import AccessError, InjectlabError, InputError
from injectlab.sharing.packages.lookup import pinned_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.status import Status
from injectlab.store.files.package_archive import (
    README,
    Manifest,
    read_manifest,
    unpack_file,
    write_archive,
)
from injectlab.store.files.stamps import stamp_file
from injectlab.store.log.transactions import Draft
from injectlab.store.realm import approvals
from injectlab.store.realm.names import as_file_name
from injectlab.store.records.base import DataFile
from injectlab.store.records.packages import AttachedFile, Input, Member, PackageState
from injectlab.store.records.tables import Description, Link, PackageRef, Part, RowSelection, Table
from injectlab.tables.describe import about
from injectlab.tables.export.writers import whole_file
from injectlab.tables.scan import FileFinder, Scanner


class FilePackage(Package):
    """A version that this hub does not list. Its data is in its file, or in a folder, `home`.

    Attributes:
        unneeded: The tables whose data is not to be unpacked into the project.
    """

    def __init__(self, draft: Draft, path: Path, manifest: Manifest, home: str | None) -> None:
        ref = manifest.version.ref
        state = PackageState(
            *(ref.id, ref.name, manifest.source, ref.version, ref.version),
            generation=manifest.version.generation,
            info=manifest.info,
            deprecation=manifest.deprecation,
        )
        super().__init__(draft.realm, state, manifest.version)
        self.listed = False
        self.unneeded: set[str] = set()
        self._draft, self._path, self._manifest = draft, path, manifest
        self._home = home or (None if manifest.has_data else str(path.parent))

    def inspect(self) -> Status:
        return Status("online")  # Its files are checked as they are taken.

    def info_lines(self) -> list[str]:
        """Say where the README is too, as no hub can show it."""
        where = [f'To read its README, unzip {README} from "{self._path}".']
        return super().info_lines() + (where if self.state.info.readme else [])

    def _via(self, member: Member) -> tuple[Link, ...]:
        return tuple(replace(link, listed=False) for link in super()._via(member))

    def _file_as_injected(self, attached: AttachedFile) -> AttachedFile:
        attached = super()._file_as_injected(attached)
        if self._home:
            return replace(attached, data_home=self._home)
        return replace(attached, data=self._copy(attached.data))

    def _as_injected(self, table: Table) -> Table:
        table = super()._as_injected(table)
        about_it = self._manifest.about.get(table.id, Description())
        origins = tuple(filter(self._is_on_hub, table.derived_from))
        table = replace(table, about=about_it, derived_from=origins)
        if self._home:
            return replace(table, data_home=self._home)
        if table.name in self.unneeded:
            return table
        older, updates = map(self._copy_files, (table.ledger.older, table.ledger.updates))
        load_log = replace(table.ledger, older=older, updates=updates)
        return replace(table, parts=self._copy_parts(table.parts), ledger=load_log)

    def _is_on_hub(self, origin: PackageRef) -> bool:
        """Another hub's package has no audience here, and a service would take it for lost."""
        try:
            return self.realm.hub.state_of(origin) is not None
        except AccessError:
            return True

    def _copy_parts(self, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        def copy_selection(rows: RowSelection) -> RowSelection:
            return replace(
                rows, parts=self._copy_parts(rows.parts), updates=self._copy_files(rows.updates)
            )

        return tuple(
            replace(
                p,
                files=self._copy_files(p.files),
                excerpts=tuple(map(copy_selection, p.excerpts)),
                evolution=p.evolution
                and replace(p.evolution, schema=self._copy(p.evolution.schema)),
            )
            for p in parts
        )

    def _copy_files(self, files: tuple[DataFile, ...]) -> tuple[DataFile, ...]:
        return tuple(map(self._copy, files))

    def _copy(self, file: DataFile) -> DataFile:
        draft = self._draft

        def unpack() -> DataFile:
            copy = unpack_file(self._path, file, draft.project.data)
            return draft.adopt((copy,))[0] if copy else replace(file, project=draft.project.ref.id)

        return draft.once(("unpacked", file), unpack)


def open_package_file(draft: Draft, name: str, path: Path, home: str | None) -> Package:
    """The package in a file. Where the hub has that very version, it is read in place."""
    manifest = read_manifest(path)
    if (ref := manifest.version.ref).name != name:
        raise InputError(f'"{path}" holds the package "{ref.name}", not "{name}". Use that name.')
    with suppress(InjectlabError):
        listed = pinned_package(draft.realm, ref)
        is_usable = listed.inspect().code in ("online", "outdated")
        if is_usable or (listed.inspect().code == "invalid" and not (home or manifest.has_data)):
            return listed
    return FilePackage(draft, path, manifest, home)


def with_file_stamp(
    draft: Draft, held: Input, package: Package, path: Path, home: str | None
) -> Input:
    """Record the package file's path, size and time stamp in the dependency."""
    stamp = stamp_file(draft.realm.root, path)
    for location in filter(None, [stamp.path, home]):
        approvals.approve_location(draft.project, "package file", location)
    return replace(held, file=stamp, home=home, listed=package.listed)


def file_path(path: str | os.PathLike[str], package: str) -> Path:
    """The package file that `path` names. A folder stands for `<package>.zip` inside it."""
    given = Path(path).expanduser().absolute()
    is_folder = given.is_dir() or os.fspath(path).endswith(os.sep)
    return given / f"{as_file_name(package)}.zip" if is_folder else given


def write_package_files(
    package: Package, path: str | os.PathLike[str] | None, *, with_data: bool, metafile: bool
) -> list[str]:
    """Write a version's package file and its summary, as asked. Return where."""
    if path is None:
        return [package.realm.hub.put_summary(package.ref, _summary(package))] if metafile else []
    written = [file_path(path, package.name)]
    _write_package_file(package, written[0], with_data=with_data)
    if metafile:
        written.append(written[0].with_name(f"{written[0].name}.txt"))
        with whole_file(written[1]) as file:
            file.write(_summary(package).encode())
    return list(map(str, written))


def _write_package_file(package: Package, path: Path, *, with_data: bool) -> None:
    """Write the file, unless it is there already: a new time stamp would count as a change."""
    tables = package.incoming()
    texts = {table.id: about(package.realm, table) for table in tables}
    state = package.state
    manifest = Manifest(
        package.record, state.source, texts, with_data, package.info, package.deprecation
    )
    with suppress(InjectlabError):
        if read_manifest(path) == manifest:
            return
    paths: dict[DataFile, str] = {}
    for table in tables if with_data else ():
        (scanner := Scanner(package.realm, table)).require_fresh()
        paths |= zip(table.files, scanner.paths(), strict=True)
    for attached in package.incoming_files() if with_data else ():
        paths[attached.data] = FileFinder(package.realm, attached).local_path(attached.data)
    with whole_file(path) as target:
        write_archive(target, manifest, package.readme, paths)


def _summary(package: Package) -> str:
    """What a version holds, for people."""
    record = package.record
    head = [
        f"Package {package.ref}",
        f"From {package.source}, by {record.author}, {record.created:%Y-%m-%d}",
        *package.info_lines(),
    ]
    tables = [
        display.as_text(
            package.columns(table.name).select("name", "type", "unit", "description"),
            display.Card(f"Table {table.name}: {table.rows:,} rows", tuple(filter(None, [text]))),
            most=len(table.columns),
        )
        for table in package.incoming()
        for text in [about(package.realm, table).description]
    ]
    items = (*package.attachments(), *record.attached)
    others = "\n".join(f"{item.kind.capitalize()} {item.name}" for item in items)
    sections = ["\n".join(head), record.message, *tables, others]
    return "\n\n".join(filter(None, sections)) + "\n"

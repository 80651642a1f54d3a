"""Injecting a package into a project."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from injectlab.arguments import FilePath, Names, Role, TableNames, listed
from injectlab.errors import InputError, NotFoundError, RefusedError, StorageError, not_found
from injectlab.notices import notify
from injectlab.results import Outcome
from injectlab.sharing.inject.attached import files_from, replace_files, wanted_files
from injectlab.sharing.inject.change_version import add_tables, move_pin
from injectlab.sharing.inject.dependencies import describe_deprecation, package_change
from injectlab.sharing.inject.preconditions import check_injectable
from injectlab.sharing.packages.attachments import bring_attachments, tables_from
from injectlab.sharing.packages.contents import describe_contents
from injectlab.sharing.packages.lookup import find_package, parse_ref, pinned_package, resolve_ref
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.package_files import (
    FilePackage,
    file_path,
    open_package_file,
    with_file_stamp,
)
from injectlab.sharing.packages.publish import ALL
from injectlab.sharing.packages.status import Inspector
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.attachments import Report
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table
from injectlab.tables.scan import Scanner
from injectlab.wording import quoted


@dataclass(frozen=True)
class InjectOptions:
    """The options of `inject`. An option that is None keeps its earlier value."""

    tables: Names | None = None
    prefix: str | None = None
    follow: bool | None = None
    reports: Names | None = None
    metadata: bool | None = None
    source_name: str | None = None
    templates: Names | None = None
    require_data: bool = True
    files: Names | None = None


def inject(
    project: OpenProject,
    /,
    ref: Annotated[str | Package, Role.PACKAGE],
    tables: TableNames | None = None,
    prefix: str | None = None,
    follow: bool | None = None,
    *,
    reports: Names | None = None,
    templates: Names | None = None,
    files: Names | None = None,
    metadata: bool | None = None,
    source_name: str | None = None,
    path: FilePath | None = None,
    home_path: FilePath | None = None,
    pull: bool | None = None,
    require_data: bool = True,
) -> Outcome:
    """Bring a package's tables into this project: read-only, uncopied and pinned to a version.

    If the project already has the package, a name without a version keeps the pinned version. To
    move to another one, give `name@3` or use `refresh`.

    Args:
        ref: The package, as name, name@3 or name@2026-03-01.
        tables: The tables to inject. By default all, and those that later versions add.
        prefix: Text to put before the name of each table, report and file.
        follow: Move to the latest version whenever the project is opened, if nothing breaks.
        reports: The reports to inject. By default, all that the tables allow.
        templates: The reports with parameters to inject, to choose them separately from `reports`.
        files: The attached files to inject. By default all, and those that later versions add.
        metadata: Whether to show the source's descriptions, labels, units, formats and tags.
        source_name: What to show as the tables' source.
        path: Inject from this package file. The file becomes a dependency.
        home_path: The source's realm or data folder, if the package file holds no data.
        pull: Whether to inject from the hub. By default, true unless `path` is given.
        require_data: Fail if data files are missing. If false, only reading such a table fails.

    Returns:
        A summary, which shows the injected tables in a notebook.

    Raises:
        NotFoundError: There is no such package, version, table, report or file.
        AccessError: The package is not shared with you.
        RefusedError: A name clashes with one in this project, the version is invalid, or moving to
            it would break your own columns, joins or reports. Nothing is changed.
        InputError: `path` holds another package or version, or `home_path` is given without it.
        StorageError: A data file is missing or damaged.
        UnreachableError: The hub or the source cannot be reached.

    Examples:
        >>> forecast.inject("retail_core").summary
        'Injected retail_core@1: 1 table ("sales").'
        >>> forecast["sales"].collect()["qty"].to_list()
        [2, 1, 10]
    """
    name, number = resolve_ref(project.realm, ref)
    ref = name if number is None else f"{name}@{number}"
    options = InjectOptions(
        tables, prefix, follow, reports, metadata, source_name, templates, require_data, files
    )
    if home_path and not path:
        raise InputError("home_path says where a package file's data is. Give the file with path.")
    if path and not pull:
        home = str(Path(home_path).expanduser().absolute()) if home_path else None
        file = file_path(path, name)
        return project.change(partial(_inject_from_file, name, number, file, home, options))
    while True:
        before = project.realm.hub.state(name)
        try:
            return project.change(partial(_inject_from_hub, ref, pull, options))
        except (RefusedError, StorageError):
            # A switch or a new version may have replaced the refused one. If so, try that.
            after = project.realm.hub.state(name)
            if not (before and after and after.latest != before.latest):
                raise


def _inject_from_hub(ref: str, pull: bool | None, options: InjectOptions, draft: Draft) -> Outcome:
    name, number = parse_ref(ref)
    held = draft.get(Input, name)
    if held and held.listed and number in (None, held.ref.version):
        package = pinned_package(draft.realm, held.ref)
    else:
        package = find_package(draft.realm, ref)
        if not package.state.listed and pull is not False:
            raise NotFoundError(
                f'Package "{name}" was not pushed to the hub. Inject it with the path of its file.'
            )
    return inject_into(draft, package, options, by_number=number is not None)


def _inject_from_file(
    name: str,
    number: int | None,
    file: Path,
    home: str | None,
    options: InjectOptions,
    draft: Draft,
) -> Outcome:
    package = open_package_file(draft, name, file, home)
    if number not in (None, package.version):
        raise InputError(
            f'"{file}" holds {package.ref}, not {name}@{number}. Leave out the version.'
        )
    if isinstance(package, FilePackage) and not _is_all(options.tables):
        have = {table.via[0].table_name for table in tables_from(draft, name)}
        package.unneeded = set(package.table_names) - have - set(listed(options.tables))
    outcome = inject_into(draft, package, options, by_number=True)
    draft.put(with_file_stamp(draft, draft.require(Input, name), package, file, home))
    return outcome


def inject_into(
    draft: Draft, package: Package, options: InjectOptions, *, by_number: bool
) -> Outcome:
    """Add the package's tables to the draft. If another version is pinned, move from it first."""
    before = draft.get(Input, package.name)
    notes: list[str] = []
    if before and before.ref != package.ref:
        if options.prefix not in (None, before.prefix):
            raise RefusedError(
                f"This project has {before.ref}, and can pin only one version of a package. Leave "
                f"out the prefix to move to {package.ref}, or read it with %package {package.ref}."
            )
        before = replace(before, files=_choose_files(before, package, options))
        notes += [f"Moved from {before.ref}.", *move_pin(draft, before, package, by_number=True)]

    held = draft.get(Input, package.name) or Input(package.name, package.ref)
    held = _apply_options(replace(held, listed=package.listed), package, options)
    wanted = _choose_tables(draft, package, held, options)
    new_prefix = before is not None and held.prefix != before.prefix
    present = {
        table.via[0].table_name: table.name
        for table in tables_from(draft, package.name)
        if not new_prefix or table.name == held.prefix + table.via[0].table_name
    }
    missing = [table for table in wanted if table.name not in present]
    files, had = wanted_files(package, held), files_from(draft, package.name)
    new_files = [f for f in files if f.name not in (old.via[0].table_name for old in had)]
    if missing or new_files or not before:
        check_injectable(
            draft,
            package,
            [*missing, *new_files],
            by_number=by_number,
            require_data=options.require_data,
        )
        notes += [] if options.require_data else _unreadable_table_notes(draft, missing)
    added = add_tables(draft, missing, held.prefix)
    names = [present.get(table.name) or held.prefix + table.name for table in wanted]
    taken = {table.name for table in wanted}
    held = replace(
        held,
        chosen=() if held.everything else tuple(sorted({*held.chosen, *taken})),
        detached=tuple(name for name in held.detached if name not in taken),
    )
    draft.put(held)
    bring_attachments(draft, held, package.attachments())
    replace_files(draft, had, files, held.prefix)

    if reason := package_change(Inspector(draft.realm), replace(held, file=None)).reason:
        notes.append(f"Note: {reason}.")
    if not package.listed:  # There is no other place to see this.
        notes += package.info_lines()
    if deprecation := package.deprecation:
        text = describe_deprecation(package.name, deprecation)
        draft.once(text, lambda: notify(text))
    brought = [item for item in draft.attachments() if item.package == package.name]
    is_same = before and before.ref == package.ref and not (added or new_files)
    verb = "Kept" if is_same else "Injected"
    summary = f"{verb} {package.ref}: {describe_contents(names, [*brought, *files])}."
    return Outcome(summary, notes, tables=names)


def _is_all(names: Names | None) -> bool:
    return names is None or listed(names) == (ALL,)


def _apply_options(held: Input, package: Package, options: InjectOptions) -> Input:
    given = {
        field: value
        for field in ("prefix", "follow", "metadata", "source_name")
        if (value := getattr(options, field)) is not None
    }
    if options.reports is not None or options.templates is not None:
        given["reports"] = _choose_reports(package, options)
    given["files"] = _choose_files(held, package, options)
    everything = held.everything or _is_all(options.tables)
    return replace(held, everything=everything, forgotten=False, **given)


def _choose_files(held: Input, package: Package, options: InjectOptions) -> tuple[str, ...] | None:
    """The names of the chosen files. None is all."""
    if options.files is None:
        return held.files
    if _is_all(options.files):
        return None
    return tuple(package.require_file(name).name for name in listed(options.files))


def _choose_reports(package: Package, options: InjectOptions) -> tuple[str, ...] | None:
    """The names of the chosen reports and templates. None is all."""
    if _is_all(options.reports) and _is_all(options.templates):
        return None
    offered = {item.name: item for item in package.attachments() if isinstance(item, Report)}
    plain = [name for name, report in offered.items() if not report.parameters]
    chosen = plain if _is_all(options.reports) else list(listed(options.reports))
    if options.templates is not None:
        templates = [name for name in offered if name not in plain]
        chosen += templates if _is_all(options.templates) else listed(options.templates)
    for name in chosen:
        if name not in offered:
            raise not_found("report", name, offered, where=f"package {package.ref}")
    return listed(chosen)


def _unreadable_table_notes(draft: Draft, tables: list[Table]) -> list[str]:
    scanners = (Scanner.of(draft.project, table) for table in tables)
    names = [s.table.name for s in scanners if any(map(s.faults, s.table.parts))]
    return [f"Data files are missing, so table {quoted(names)} cannot be read."] if names else []


def _choose_tables(
    draft: Draft, package: Package, held: Input, options: InjectOptions
) -> list[Table]:
    if _is_all(options.tables):
        return [t for t in package.incoming() if held.prefix + t.name not in held.removed]
    # When the source renames a table, it keeps its name here. Accept that name too.
    renamed = {table.name: table.via[0].table_name for table in tables_from(draft, held.name)}
    return [
        package.require(renamed.get(held.prefix + name, name)) for name in listed(options.tables)
    ]

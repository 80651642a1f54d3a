"""Making a package version from a project's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import methodcaller

from msgspec.structs import replace

from injectlab.arguments import FilePath, Names, PackageName, ReportNames, TableNames, listed
from injectlab.errors import InputError, RefusedError
from injectlab.notices import notify
from injectlab.results import Outcome
from injectlab.sharing.access.audiences import apply_audience
from injectlab.sharing.access.file_permissions import check_enforceable
from injectlab.sharing.access.narrowing import close_downstream
from injectlab.sharing.access.origins import inherit_origins
from injectlab.sharing.hub_sync import is_free
from injectlab.sharing.inject.pins import upstream_packages
from injectlab.sharing.inject.preconditions import require_kept
from injectlab.sharing.packages.abandon import accept_abandonment
from injectlab.sharing.packages.contents import describe_contents
from injectlab.sharing.packages.memory_maps import remove_arrow_caches, write_arrow_caches
from injectlab.sharing.packages.outputs import (
    chosen_files,
    chosen_tables,
    find_output,
    with_present_files,
    with_table_changes,
)
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.package_files import write_package_files
from injectlab.sharing.packages.publish_checks import (
    FailedChecksError,
    latest_version,
    refuse_datasets,
    refuse_stale,
    run_checks,
    validate_version,
)
from injectlab.sharing.packages.selection import (
    chosen_attachments,
    left_out_files,
    left_out_tables,
    refuse_reports_alone,
)
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.names import (
    as_publisher,
    check_own_package_name,
    check_same_case,
)
from injectlab.store.records.attachments import Attachment, pack
from injectlab.store.records.base import new_id, now
from injectlab.store.records.checks import FailedChecks
from injectlab.store.records.packages import (
    AttachedFile,
    Member,
    Output,
    PackageState,
    Published,
    Version,
)
from injectlab.store.records.tables import Description, Table
from injectlab.tables.derived.recompute import without_given
from injectlab.tables.derived_tables.update import update_derived_tables
from injectlab.tables.derived_tables.version_inputs import record_inputs
from injectlab.tables.load.fingerprints import match_changed_tables
from injectlab.tables.scan import file_finder
from injectlab.wording import quoted, size

ALL = "*"


@dataclass(frozen=True)
class PublishOptions:
    """The options of `create_package`. An option that is None keeps its earlier value."""

    tables: Names | None = None
    reports: Names | None = None
    share_with: Names | None = None
    memory_map: bool | None = None
    metadata: bool | None = None
    listed: bool | None = None
    message: str | None = None
    waive: Names | None = None
    files: Names | None = None


def create_package(
    project: OpenProject,
    /,
    name: PackageName,
    tables: TableNames | None = None,
    reports: ReportNames | None = None,
    memory_map: bool | None = None,
    share_with: Names | None = None,
    *,
    files: Names | None = None,
    message: str | None = None,
    metadata: bool | None = None,
    waive: Names | None = None,
    lock: bool = False,
    push: bool | None = None,
    path: FilePath | None = None,
    with_data: bool = False,
    metafile: bool = False,
    dry_run: bool = False,
) -> Package:
    """Publish tables as the next version of a package. No data is copied.

    If the latest version already has this content, none is made. By default the first version gives
    every table to the realm's default audience, which is everyone unless its administrator changed
    that. After that, arguments that you omit keep their values from the previous version, so a
    table that you loaded since stays private. Stored checks must pass, and a notice tells what the
    version would break for consumers.

    Args:
        name: The package. A name such as alice/hw1 is reserved for that user's projects.
        tables: The tables to publish, or "*" for all, now and in later versions.
        reports: The reports to publish, or "*" for all that the tables allow. A new package then
            needs `tables` too, because the tables that a report reads go out whole.
        memory_map: Also keep uncompressed Arrow caches, which kernels on a host share in memory.
        share_with: The users and groups that may read it, or "*" for everyone in the realm.
        files: The attached files to publish, or "*" for all, now and in later versions. A new
            package has none unless you name them.
        message: What is new in this version.
        metadata: Whether descriptions, labels, units, formats and tags go along.
        waive: Checks that may fail, this once.
        lock: Also lock the project.
        push: Whether to list it on the hub. If not, it is injected from its file.
        path: Also write a package file: a zip, or a folder to put one in.
        with_data: Put the data in that file too, for a realm that cannot reach this one.
        metafile: Write a readable summary beside that file, or else in the realm's hub.
        dry_run: Only say what would be published, and what it would break.

    Returns:
        The new version, or the latest one if nothing has changed.

    Raises:
        NotFoundError: A named table, report, file or check does not exist.
        InputError: There is nothing to publish, or a name in `share_with` is not a user or group.
        RefusedError: Another project owns the name, a check fails, or the audience cannot be
            enforced or is wider than the data allows. Nothing is published.
        StorageError: A data file is missing or damaged.

    Examples:
        >>> _ = retail.derive("sales", total="price * qty")
        >>> package = retail.create_package("retail_core", message="Adds the total.")
        >>> package.version, package.table_names
        (2, ['sales'])
    """
    if with_data and path is None:
        raise InputError("with_data needs a path for the package file. Give one.")
    if (path or metafile) and isinstance(project.state(), Draft):
        raise RefusedError(
            "A package file cannot be written inside a transaction, which may yet fail. Call "
            "create_package again after it, with the path."
        )
    options = PublishOptions(
        tables, reports, share_with, memory_map, metadata, push, message, waive, files
    )

    def edit(draft: Draft) -> Package:
        draft.header = replace(draft.header, locked=draft.header.locked or lock)
        package = publish(draft, name, options, dry_run)
        if with_data and (linked := [table.name for table in package.record.tables if table.links]):
            raise RefusedError(
                f"A package file cannot hold the data of the linked table {quoted(linked)}. "
                "Nothing was published. Leave it out, or copy its rows with %load_table."
            )
        return package

    before = find_output(project.state(), name) if share_with is not None else None
    try:
        package = project.change(edit, dry_run=dry_run)
    except RefusedError as error:
        if isinstance(cause := error.__cause__, FailedChecksError) and not dry_run:
            project.change(methodcaller("put", cause.record))
        raise
    if package.news and not dry_run:
        written = write_package_files(package, path, with_data=with_data, metafile=metafile)
        notes = [*package.news.notes, *(f"Wrote {file}." for file in written)]
        is_committed = not isinstance(project.state(), Draft)
        if before and before.state.audience != package.state.audience and is_committed:
            notes += map(str, close_downstream(project.realm, package.state))
        package.news = Outcome(package.news.summary, notes)
    return package


def publish(draft: Draft, name: str, options: PublishOptions, dry_run: bool = False) -> Package:
    """Put the package's next version in the draft, unless the latest one is the same."""
    inherit_origins(draft)
    updates = [*accept_abandonment(draft), *update_derived_tables(draft)]
    match_changed_tables(draft)
    before = find_output(draft, name) or _new_output(draft, name)
    output = _apply_options(before, options)
    check_same_case("package", name, output.state.name)
    if options.tables is None and listed(options.reports) and not output.state.exists:
        refuse_reports_alone(draft, output)
    names = chosen_tables(draft.realm, draft, output)
    refuse_datasets(draft, names)
    tables = [draft.require(Table, name) for name in sorted(names)]
    refuse_stale(output, tables)
    attachments, notes = chosen_attachments(draft, output, tables)
    files = chosen_files(draft, output)
    members: list[Member] = [*tables, *files]
    output, narrowings = apply_audience(draft, output, members, options.share_with)
    left_out = left_out_tables(draft, output, names) if options.tables is None else []
    if not members and not attachments:
        next_step = left_out[0] if left_out else "Use %load_table first."
        raise InputError(f"There is nothing to package in {draft.project}. {next_step}")
    notes += updates + left_out + narrowings
    notes += left_out_files(draft, output) if options.files is None else []
    if left_out and output.tables is None:
        draft.once(left_out[0], lambda: notify(left_out[0]))

    version = _next_version(draft, output.state, members, attachments, options.message)
    if same := _find_identical_latest(draft, output.state, version):
        version, summary = same, f"{same.ref} is unchanged, so no version was made: it has"
    else:
        run_checks(draft, output.state, tables, listed(options.waive))
        notes += validate_version(draft, output.state, version, members)
        draft.put(version)
        state = replace(output.state, last=version.ref.version, generation=version.generation)
        output = replace(output, state=state, upstream=upstream_packages(members))
        summary = f"{'Would publish' if dry_run else 'Published'} {version.ref} with"
    require_kept(draft, upstream_packages(record_inputs(draft, version)))
    if output.state.memory_map:
        notes += write_arrow_caches(draft.project, version.tables, dry_run)
    elif before.state.memory_map and before.state.exists and not dry_run:
        freed = remove_arrow_caches(draft.project, before.state)
        notes.append(f"Removed Arrow caches of {size(freed)}.")
    output = with_table_changes(
        _record_published(output, tables, files), {table.id: table for table in tables}
    )
    draft.put(output := with_present_files(output, draft))
    draft.remove(FailedChecks, name)
    check_enforceable(draft, [output.state])

    package = Package(draft.realm, output.state, version)
    package.is_dry_run = dry_run and not same
    contents = describe_contents(package.table_names, [*attachments, *files])
    package.news = Outcome(f"{summary} {contents} for {package.audience}.", notes)
    return package


def _new_output(draft: Draft, name: str) -> Output:
    """Start a new package. Reuse this project's claim on the name from an unfinished attempt."""
    me, realm = draft.project.ref, draft.realm
    check_own_package_name(name, me.owner)
    with as_publisher():
        current = realm.hub.state(name)
    if current is None or is_free(realm, current):
        first = current.last + 1 if current else 1
        package_id = draft.once(("package id", name, first), new_id)
    elif current.source.id == me.id:
        first, package_id = current.first, current.id
    else:
        check_same_case("package", name, current.name)
        source = current.source
        where = "" if source.realm == realm.id else " of another realm"
        is_lost = where and realm.hub.is_service and source.owner == me.owner
        raise RefusedError(
            f'The package name "{name}" belongs to project "{source.seen_by(realm.user)}"{where}, '
            "and only that project can publish it. Choose another name"
            + ("." if "/" in name else f', such as "{me.owner}/{name}".')
            + (f" If that realm is lost, %delete_package {name} frees the name." if is_lost else "")
        )
    mapped = realm.record.memory_map
    return Output(
        package_id, PackageState(package_id, name, me, first, first - 1, memory_map=mapped)
    )


def _apply_options(output: Output, options: PublishOptions) -> Output:
    def names(given: Names | None, before: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return before if given is None else None if listed(given) == (ALL,) else listed(given)

    state = output.state
    return replace(
        output,
        tables=names(options.tables, output.tables),
        everything=output.everything
        if options.tables is None
        else listed(options.tables) == (ALL,),
        reports=names(options.reports, output.reports),
        files=names(options.files, output.files),
        metadata=output.metadata if options.metadata is None else options.metadata,
        state=replace(
            state,
            memory_map=state.memory_map if options.memory_map is None else options.memory_map,
            listed=state.listed if options.listed is None else options.listed,
        ),
    )


def _next_version(
    draft: Draft,
    state: PackageState,
    members: Sequence[Member],
    attachments: Sequence[Attachment],
    message: str | None,
) -> Version:
    number = state.last + 1
    while draft.realm.hub.has_version(state.name, number):  # The project was restored from backup.
        number += 1
    contents = {member.id: member.content for member in members}
    nearest = tuple(dict.fromkeys(m.via[0].package for m in members if m.via and m.via[0].listed))
    version = Version(
        name=str(state.ref(number)),
        ref=state.ref(number),
        created=now(),
        author=draft.realm.user,
        generation=draft.header.generation,
        content="",
        contents=contents,
        tables=(),
        attachments=pack(attachments),
        upstream=nearest,
        message=message,
        attached=tuple(m for m in members if isinstance(m, AttachedFile)),
    )
    return version.with_tables([_as_published(m) for m in members if isinstance(m, Table)])


def _as_published(table: Table) -> Table:
    return replace(without_given(table), about=Description(), aliases={})


def _find_identical_latest(draft: Draft, state: PackageState, version: Version) -> Version | None:
    """The latest version, if it has the same content and its files are still whole."""
    latest = latest_version(draft, state)
    if not latest or latest.content != version.content:
        return None
    finders = (file_finder(draft.realm, member, draft.project.ref) for member in latest.members)
    return None if any(finder.is_damaged() for finder in finders) else latest


def _record_published(
    output: Output, tables: Sequence[Table], files: Sequence[AttachedFile]
) -> Output:
    published = dict(output.published)
    for table in tables:
        earlier = published[table.id].columns if table.id in published else ()
        columns = tuple(dict.fromkeys([*earlier, *(column.id for column in table.columns)]))
        published[table.id] = Published(table.name, columns)
    names = output.published_files | {file.id: file.name for file in files}
    return replace(output, published=published, published_files=names)

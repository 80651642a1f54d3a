"""Moving a project on to its dependencies' latest versions."""

from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from injectlab.arguments import PackageName
from injectlab.errors import AccessError, InjectlabError, NotFoundError, RefusedError, not_found
from injectlab.notices import notify
from injectlab.results import Outcome
from injectlab.sharing.inject.change_version import move_pin
from injectlab.sharing.inject.dependencies import (
    Dependency,
    dependencies,
    describe_deprecation,
    has_same_content,
)
from injectlab.sharing.inject.source_changes import obey_sources
from injectlab.sharing.packages.attachments import tables_from
from injectlab.sharing.packages.info import shown_info
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.package_files import open_package_file, with_file_stamp
from injectlab.store.files.stamps import file_change, stamped_path
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm import approvals
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.links import Links
from injectlab.store.records.packages import Input
from injectlab.store.records.products import Provider
from injectlab.store.records.workbooks import Workbook
from injectlab.tables.awaited import package_states
from injectlab.tables.derived_tables.update import (
    catch_up_table,
    stale_tables,
    update_derived_tables,
)
from injectlab.tables.links.refresh import refresh_links
from injectlab.tables.links.watch import linked_tables
from injectlab.tables.scan import describe_stale
from injectlab.tables.workbooks.refresh import refresh_workbooks


def refresh(
    project: OpenProject,
    /,
    package: PackageName | None = None,
    dry_run: bool = False,
    *,
    force: bool = False,
    keep_tables: bool = False,
) -> Outcome:
    """Move injected packages and linked tables to their latest versions, and reapply workbooks.

    Derived columns and tables are computed again, and added columns are matched to the new rows by
    key. To review the changes one by one, use `synchronize`. To update subscriptions to data
    products, use `sync`.

    Args:
        package: One package, linked table or workbook. By default, all. A derived table that
            waits is computed only if you name it here.
        dry_run: Only say what would change.
        force: Go ahead even if one of your joins or reports breaks. A column that seems to have
            been renamed is then treated as a new column.
        keep_tables: Refuse a version that lacks a table which the project has injected.

    Returns:
        A summary of the versions that moved, with a note for each table that changed.

    Raises:
        NotFoundError: `package` is not a dependency, or was deleted.
        RefusedError: Your own columns, tables, joins or reports would break, a rename needs a
            review, or the latest version of `package` is invalid. Nothing is changed.

    Examples:
        >>> _ = forecast.inject("retail_core")
        >>> _ = retail.derive("sales", total="price * qty")
        >>> _ = retail.create_package("retail_core")
        >>> forecast.refresh().summary
        'Refreshed retail_core@1 → retail_core@2.'
    """

    def edit(draft: Draft) -> Outcome:
        inputs = {held.name: held for held in draft.all(Input)}
        known = [*inputs, *draft.names(Workbook), *linked_tables(draft, forgotten=True)]
        known += draft.names(Derivation)
        if package is not None and package not in known:
            hint = "%deps lists them."
            raise not_found("dependency", package, known, where=str(project), next_step=hint)
        moves, notes, tables = [], [], []
        for held in inputs.values():
            if held.name == package or (package is None and not held.forgotten):
                moved, lines = _refresh_package(
                    draft, held, force=force, keep_tables=keep_tables, alone=package is not None
                )
                notes += lines
                if moved:
                    moves.append(moved)
                    tables += [table.name for table in tables_from(draft, held.name)]
        for done in chain(refresh_links(draft, package), refresh_workbooks(draft, package)):
            moves += [done.what] if done.what else []
            notes += done.notes
            tables += done.tables
        if package is None:
            notes += [describe_stale(name) for name in stale_tables(draft)]
        elif package in stale_tables(draft):
            moves.append(f'derived table "{package}"')
            notes += catch_up_table(draft, package)
        if not moves:
            return Outcome("Nothing to refresh.", notes)
        verb = "Would refresh" if dry_run else "Refreshed"
        return Outcome(f"{verb} {', '.join(moves)}.", notes, tables=[] if dry_run else tables)

    return project.change(edit, dry_run=dry_run)


def catch_up(project: OpenProject) -> None:
    """On opening a project, move followed packages, drop deleted tables and report changes."""
    _tell_of_deprecations(project)
    if not project.head().commit.index.keys() & {
        Input.kind,
        Links.kind,
        "workbook",
        "kept version",
    }:
        obey_sources(project)
        return
    follow(project)
    if changed := [d for d in dependencies(project.realm, project.state()) if d.changed]:
        lines = "".join(f"\n  {d.name}: {d.reason}" for d in changed)
        step = "%deps lists them."
        if any(_can_refresh(project, dependency) for dependency in changed):
            step = "%deps lists them and %refresh takes the changes."
        elif all(dependency.status != "unknown" for dependency in changed):
            step += " There is nothing newer to move to."
        notify(f'Dependencies of project "{project.name}" have changed. {step}{lines}')


def _tell_of_deprecations(project: OpenProject) -> None:
    state = project.state()
    refs = [held.ref for held in state.all(Input) if held.listed and not held.forgotten]
    refs += [each.latest for each in state.all(Provider) if each.latest and each.is_read]
    versions = {ref.id: ref.version for ref in refs}
    for package in package_states(project.realm, refs):
        if deprecation := shown_info(project.realm, package, versions[package.id]).deprecation:
            notify(describe_deprecation(package.name, deprecation))


def _can_refresh(project: OpenProject, dependency: Dependency) -> bool:
    """Whether there is a changed file to read, or another version that is valid."""
    realm, state = project.realm, project.state()
    if dependency.kind in ("kept", "link"):
        return dependency.kind == "link"
    name, is_workbook = dependency.name, dependency.kind == "workbook"
    held = state.require(Workbook, name) if is_workbook else state.require(Input, name)
    if held.file and not Path(stamped_path(realm.root, held.file)).exists():
        return False
    if isinstance(held, Workbook) or (held.file and file_change(realm.root, held.file)):
        return True
    try:
        latest = find_package(realm, held.name)
        return latest.ref != held.ref and latest.inspect().code != "invalid"
    except InjectlabError:
        return False


def follow(project: OpenProject) -> None:
    """Move each followed package to its latest version, or say why not. Drop deleted tables.

    The move comes first, because a table that was deleted from a container's old target may exist
    in its new one.
    """
    stuck = _follow_all(project)
    if obey_sources(project):
        stuck = _follow_all(project)
    for text in stuck:
        notify(text)


def _follow_all(project: OpenProject) -> list[str]:
    stuck = []
    for held in project.state().all(Input):
        if held.follow and held.listed and not held.forgotten:
            try:
                is_behind = _version_to_follow(project.realm, held)
                if is_behind and (news := project.change(partial(_follow, name=held.name))):
                    notify(news)
            except (InjectlabError, OSError) as error:  # It still opens on a read-only disk.
                stuck.append(f'Project "{project.name}" stays on {held.ref}. {error}')
    return stuck


def _version_to_follow(realm: RealmStore, held: Input) -> Package | None:
    """The version to move to, if any. A new package with the same name is not followed."""
    state = realm.hub.state(held.name)
    if not (state and state.exists and state.id == held.ref.id):
        return None
    return None if state.latest in (None, held.ref.version) else find_package(realm, held.name)


def _follow(draft: Draft, name: str) -> str | None:
    held = draft.require(Input, name)
    if (latest := _version_to_follow(draft.realm, held)) is None:
        return None
    is_withdrawn = held.ref.version in latest.state.yanked  # Its tables are not worth keeping.
    changes = move_pin(draft, held, latest, keep_tables=not is_withdrawn)
    if has_same_content(draft.realm, held.ref, latest.ref):
        return None
    return "\n  ".join(
        [f"Followed {held.ref} → {latest.ref}.", *changes, *update_derived_tables(draft)]
    )


def _find_latest(draft: Draft, held: Input) -> tuple[Package, Input]:
    """The version to move to: the one in the dependency's file, or else the hub's latest."""
    if held.file is None:
        return find_package(draft.realm, held.name), held
    for location in filter(None, [held.file.path, held.home]):
        approvals.check_location(draft.project, "package file", location, "refresh")
    path = Path(stamped_path(draft.realm.root, held.file))
    package = open_package_file(draft, held.name, path, held.home)
    if package.listed and package.state.exists and package.state.listed:
        package = find_package(draft.realm, held.name)
    return package, with_file_stamp(draft, held, package, path, held.home)


def _refresh_package(
    draft: Draft, held: Input, *, force: bool, keep_tables: bool, alone: bool
) -> tuple[str | None, list[str]]:
    """Move one package, and return a description of the move and notes.

    A package that has no usable version raises an error if it is refreshed `alone`. Otherwise it
    only gets a note, so that the other packages still move.
    """
    try:
        latest, held = _find_latest(draft, held)
        status = latest.inspect()
        if latest.ref != held.ref and status.code == "invalid":
            raise RefusedError(f"{latest.ref} is invalid ({status.reason}). Ask for a new version.")
    except (AccessError, NotFoundError, RefusedError) as error:
        if alone:
            raise
        return None, [f"{held.ref} stays. {error}"]
    held = replace(held, forgotten=False)
    if latest.ref == held.ref:
        draft.put(held)
        note = f"{held.ref} is the latest version, but is {status.code} ({status.reason})."
        return None, [note] if status.reason else []
    lines = move_pin(draft, held, latest, force=force, keep_tables=keep_tables)
    if latest.ref.id != held.ref.id:
        lines.insert(0, f'"{held.name}" was deleted and made again, by project "{latest.source}".')
    return f"{held.ref} → {latest.ref}", lines

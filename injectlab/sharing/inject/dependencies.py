"""What a project was built from, and what of that has changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec

from injectlab.arguments import PackageNames, destructive, listed
from injectlab.errors import InjectlabError, not_found
from injectlab.results import Outcome
from injectlab.sharing.inject.attached import files_from
from injectlab.sharing.packages.attachments import tables_from
from injectlab.sharing.packages.dates import parse_moment
from injectlab.sharing.packages.info import shown_info
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.status import Inspector, Status
from injectlab.store.files.stamps import file_change
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.containers import display_name
from injectlab.store.realm.names import split_version
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Deprecation, Input, Kept, PackageState
from injectlab.store.records.tables import PackageRef, Table
from injectlab.store.records.workbooks import Workbook
from injectlab.tables.links.watch import link_change, linked_tables, links_of
from injectlab.wording import quoted


@dataclass(frozen=True)
class Dependency:
    """One row of `deps`. `through` is the compound package that leads to it."""

    name: str
    kind: str
    version: int | None = None
    latest: int | None = None
    status: str | None = None
    changed: bool = False
    reason: str | None = None
    source: str | None = None
    follow: bool = False
    depth: int = 0
    through: str | None = None
    deprecated: str | None = None


def describe_deprecation(name: str, deprecation: Deprecation) -> str:
    return f'Package "{name}" is deprecated: {deprecation}'


@destructive
def delete_dependencies(
    project: OpenProject, /, names: PackageNames | None = None, *, dry_run: bool = False
) -> Outcome:
    """Forget dependencies, so that their changes are no longer reported.

    No table or column goes, and a package whose tables are still injected stays pinned.

    Args:
        names: The packages, workbooks and linked tables to forget. By default, all.
        dry_run: Only say what would happen.

    Returns:
        A summary, with a note for each package that stays pinned.

    Raises:
        NotFoundError: A name is not one of the project's dependencies.
    """

    def edit(draft: Draft) -> Outcome:
        inputs = {held.name: held for held in draft.all(Input) if not held.forgotten}
        linked = linked_tables(draft)
        known = [*inputs, *draft.names(Workbook), *draft.names(Kept), *linked]
        chosen = known if names is None else [_numbered(draft, n, known) for n in listed(names)]
        notes = []
        for name in chosen:
            if name not in known:
                hint = "%deps lists them."
                raise not_found("dependency", name, known, where=str(project), next_step=hint)
            draft.remove(Workbook, name)
            if name in linked and (links := links_of(draft)):
                forgotten = (*links.forgotten, draft.require(Table, name).id)
                draft.put(msgspec.structs.replace(links, forgotten=forgotten))
            if draft.get(Kept, name):
                if names is None:
                    notes.append(f"{name} stays kept; name it to release it.")
                else:
                    draft.remove(Kept, name)
            if name in inputs and is_in_use(draft, name):
                draft.put(msgspec.structs.replace(inputs[name], forgotten=True))
                notes.append(f"{inputs[name].ref} stays pinned, as it is still injected.")
            else:
                draft.remove(Input, name)
        verb = "Would forget" if dry_run else "Forgot"
        return Outcome(f"{verb} {quoted(chosen)}." if chosen else "No dependencies.", notes)

    return project.change(edit, dry_run=dry_run)


def _numbered(draft: Draft, name: str, known: list[str]) -> str:
    """The name of a dependency. A kept version may be given by its date."""
    if name not in known and parse_moment(split_version(name)[1] or ""):
        return str(find_package(draft.realm, name))
    return name


def is_in_use(state: State, package: str) -> bool:
    """Whether anything that the package brought is still in the project."""
    brought = any(item.package == package for item in state.attachments())
    return brought or bool(tables_from(state, package) or files_from(state, package))


def dependencies(realm: RealmStore, state: State, *, tree: bool = False) -> Iterator[Dependency]:
    """Yield the project's dependencies. With `tree`, each is followed by its own dependencies."""
    inspector = Inspector(realm)
    expanded: set[PackageRef] = set()
    for held in state.all(Input):
        if not held.forgotten:
            yield package_change(inspector, held)
            if tree and held.listed:
                yield from _upstream_dependencies(inspector, held.ref, expanded)
    for kept in state.all(Kept):
        row, status = _hub_dependency(inspector, kept.ref), inspector.status(kept.ref)
        reason = status.reason if status.code == "invalid" else None
        yield replace(row, name=kept.name, kind="kept", changed=bool(reason), reason=reason)
    for workbook in state.all(Workbook):
        reason = file_change(realm.root, workbook.file)
        row = Dependency(workbook.name, "workbook", source=workbook.file.path)
        yield replace(row, changed=bool(reason), reason=reason)
    for name, link in linked_tables(state).items():
        reason = link_change(link)
        yield Dependency(name, "link", changed=bool(reason), reason=reason, source=link.location)


def package_change(inspector: Inspector, held: Input) -> Dependency:
    """Report an injected package's status, and whether it has changed."""
    row = Dependency(held.name, "package", held.ref.version)
    if held.listed:
        row = _hub_dependency(inspector, held.ref)
    reasons = [row.reason, file_change(inspector.realm.root, held.file) if held.file else None]
    reason = "; ".join(filter(None, reasons)) or None
    source = held.source_name or (held.file.path if held.file else row.source)
    return replace(row, changed=bool(reason), reason=reason, source=source, follow=held.follow)


def has_same_content(realm: RealmStore, pinned: PackageRef, other: PackageRef) -> bool:
    """Whether two versions of one package hold the same tables, rows and attachments."""
    if pinned.id != other.id:
        return False
    try:
        one, two = realm.hub.version(pinned), realm.hub.version(other)
    except InjectlabError:  # What cannot be compared may differ.
        return False
    same_tables = set(one.contents.values()) == set(two.contents.values())
    return same_tables and one.attachments == two.attachments


def _explain_change(
    ref: PackageRef, state: PackageState | None, newer: PackageRef | None, status: Status
) -> str | None:
    """Why a pin on `ref` calls for attention, if it does."""
    reasons = []
    if status.yanked:
        is_own = state and ref.version in state.yanked
        reasons.append(status.yanked if is_own else f"its upstream {status.yanked}")
    if newer:
        reasons.append(f"newer version {newer} is available")
    if status.code != "online" and not (reasons and status.code == "outdated"):
        reasons.append(f"{ref} is {status.code} ({status.reason})")
    return "; ".join(reasons) or None


def _hub_dependency(inspector: Inspector, ref: PackageRef) -> Dependency:
    realm = inspector.realm
    try:
        state, successor = realm.hub.state_of(ref), realm.hub.state(ref.name)
    except InjectlabError:  # The status says what is wrong.
        state = successor = None
    status = inspector.status(ref, state)
    latest = successor.latest if successor and successor.exists else None
    newer = successor.ref(latest) if successor and latest and latest > ref.version else None
    is_sound = status.code in ("online", "outdated") and not status.yanked
    if newer and is_sound and has_same_content(realm, ref, newer):
        newer = None
    reason = _explain_change(ref, state, newer, status)
    source = display_name(state.source, realm.user) if state else None
    row = Dependency(
        ref.name, "package", ref.version, latest, status.code, bool(reason), reason, source
    )
    deprecation = state and shown_info(realm, state, ref.version).deprecation
    return replace(row, deprecated=str(deprecation)) if deprecation else row


def _upstream_dependencies(
    inspector: Inspector, ref: PackageRef, expanded: set[PackageRef], depth: int = 1
) -> Iterator[Dependency]:
    """Yield what a version is built on, depth first. Each branch is expanded only once."""
    if ref in expanded:
        return
    expanded.add(ref)
    try:
        upstream = inspector.realm.hub.version(ref).upstream
    except InjectlabError:
        return
    for above in upstream:
        yield replace(_hub_dependency(inspector, above), depth=depth, through=ref.name)
        yield from _upstream_dependencies(inspector, above, expanded, depth + 1)

"""Deleting packages and projects, and emptying a project."""

from collections.abc import Collection

from msgspec.structs import replace

from injectlab.arguments import PackageName, ProjectName, destructive
from injectlab.errors import AccessError, RefusedError
from injectlab.results import Outcome
from injectlab.sharing.deletion_report import Deletion
from injectlab.sharing.drop import without_members
from injectlab.sharing.locks import check_unlocked
from injectlab.sharing.packages.abandon import abandon
from injectlab.sharing.packages.consumers import consumer_pins
from injectlab.sharing.packages.impact import invalid_downstream
from injectlab.sharing.packages.lookup import find_state
from injectlab.sharing.packages.memory_maps import remove_arrow_caches
from injectlab.sharing.projects import finish_deletion, open_project, open_source
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import Item
from injectlab.store.records.packages import (
    AttachedFile,
    Kept,
    Output,
    PackageState,
    Pin,
    Readme,
    Version,
)
from injectlab.store.records.tables import Table
from injectlab.wording import count, quoted

_BOOKKEEPING = (Output, Pin, Version)


@destructive
def rebuild(project: OpenProject, /, force: bool = False, *, dry_run: bool = False) -> Outcome:
    """Empty the project so that it can be loaded afresh.

    Its packages are invalid until they are made again. Pinned consumers go on reading.

    Args:
        force: Do so even if it has consumers.
        dry_run: Only say what would happen.

    Returns:
        A summary. Its `details` list the consumers that are affected.

    Raises:
        RefusedError: The project is locked, or it has consumers and `force` is not set.
    """

    def edit(draft: Draft) -> Outcome:
        what = _describe(draft)
        generation = draft.header.generation
        pins = _all_consumers(draft)
        # Consumers of an earlier build lose nothing more by this one.
        pins = [p for p in pins if draft.realm.hub.version(p.package).generation == generation]
        _empty(draft, keep=[k for k in Item.kinds.values() if k.outlasts_rebuild])
        draft.header = replace(draft.header, generation=generation + 1)
        deletion = _of_project(draft, "empty", what, "keep their pinned versions")
        return deletion.report(draft.realm, pins, force, dry_run)

    return project.change(edit, dry_run=dry_run)


@destructive
def delete_project(
    realm: RealmStore, /, name: ProjectName, force: bool = False, *, dry_run: bool = False
) -> Outcome:
    """Delete a project and its data. Every consumer loses its tables too.

    Args:
        name: The project.
        force: Do so even if it has consumers.
        dry_run: Only say what would happen.

    Returns:
        A summary. Its `details` list the consumers that are affected.

    Raises:
        NotFoundError: There is no such project.
        AccessError: The project is not yours.
        RefusedError: The project is locked, or it has consumers and `force` is not set.
    """

    def edit(draft: Draft) -> Outcome:
        deletion = _of_project(draft, "delete", _describe(draft), "lose its tables")
        outcome = deletion.report(realm, _all_consumers(draft), force, dry_run)
        _empty(draft, keep=[])
        for output in draft.all(Output):
            if output.state.info.readme:
                draft.put(Readme(output.name, ""))  # So that the hub's copy goes too.
            members = [*output.published, *output.published_files]
            draft.put(replace(without_members(output, members), upstream=()))
        draft.header = replace(draft.header, deleted=True)
        return outcome

    project, _ = open_project(realm, name)
    outcome = project.change(edit, dry_run=dry_run)
    if not dry_run:
        finish_deletion(realm, project.store)
    return outcome


@destructive
def delete_package(
    realm: RealmStore, /, name: PackageName, force: bool = False, *, dry_run: bool = False
) -> Outcome:
    """Delete a package, so that nobody new can inject it. Pinned consumers go on reading.

    On a hub service you can also delete your package of another realm, such as a lost one. Its
    data is then deleted from the hub too, and every consumer loses its tables.

    Args:
        name: The package.
        force: Do so even if it has consumers, or is of another realm.
        dry_run: Only say what would happen.

    Returns:
        A summary. Its `details` list the consumers that are affected.

    Raises:
        NotFoundError: There is no such package.
        AccessError: The package's source project is not yours.
        RefusedError: It has consumers or is of another realm, and `force` is not set. Or it is of
            another realm, and the hub is not a hub service.
    """
    state = find_state(realm, name, deleted=True)
    if elsewhere := _own_elsewhere(realm, state):
        return _delete_elsewhere(realm, name, elsewhere, force, dry_run)
    if state.deleted:
        find_state(realm, name)
    source = open_source(realm, state.source)
    what, downstream = f'package "{name}"', invalid_downstream(realm, [state])
    deletion = Deletion("delete", what, "keep their pinned versions", [], downstream)
    outcome = deletion.report(realm, consumer_pins(realm, state), force, dry_run)
    if dry_run:
        return outcome

    def edit(draft: Draft) -> None:
        output = draft.require(Output, state.id)
        draft.put(replace(output, state=replace(output.state, deleted=True), upstream=()))
        if draft.header.container:
            _empty(draft, keep=[])

    if source and source.state().get(Output, state.id):
        source.change(edit)
        if state.memory_map:
            remove_arrow_caches(source, state)
    else:  # The source project is gone, so change the hub's record directly.
        realm.hub.update_state(
            name, lambda now: replace(now, deleted=True) if now and now.id == state.id else None
        )
    return outcome


def _own_elsewhere(realm: RealmStore, state: PackageState) -> list[PackageState]:
    """The caller's packages of this name, from other realms, whose data a hub service still has.

    Earlier packages of the name count too, unless this realm's own package has it now.
    """
    if not realm.hub.is_service or (state.source.realm == realm.id and not state.deleted):
        return []
    if state.source.owner != realm.user:
        raise AccessError(
            f'Package "{state.name}" belongs to {state.source.owner}. Ask them to delete it.'
        )
    return [
        s for s in (state, *state.former) if s.source.realm != realm.id and not s.source_deleted
    ]


def _delete_elsewhere(
    realm: RealmStore, name: str, packages: list[PackageState], force: bool, dry_run: bool
) -> Outcome:
    what = f'package "{name}" of another realm, with its data'
    deletion = Deletion("delete", what, "lose its tables", [], invalid_downstream(realm, packages))
    pins = [pin for package in packages for pin in consumer_pins(realm, package)]
    outcome = deletion.report(realm, pins, force, dry_run)
    if dry_run:
        notes = [] if pins or force else ["This needs force."]
        return Outcome(outcome.summary, [*outcome.notes, *notes], outcome.details)
    if not force:
        raise RefusedError(
            f"Will not delete {what}. If that realm is lost, the hub has the only copy. Nothing "
            "was changed. Use force to go ahead, or run this command in that realm."
        )
    abandon(realm.hub, name, packages)
    return outcome


def _of_project(draft: Draft, verb: str, what: str, effect: str) -> Deletion:
    packages = [output.state for output in draft.all(Output) if output.state.exists]
    names = [package.name for package in packages]
    return Deletion(verb, what, effect, names, invalid_downstream(draft.realm, packages))


def _describe(draft: Draft) -> str:
    check_unlocked(draft)
    tables = draft.names(Table)
    contents = f"{count(len(tables), 'table')}: {quoted(tables)}" if tables else "no tables"
    if files := draft.names(AttachedFile):
        contents += f"; {count(len(files), AttachedFile.kind)}: {quoted(files)}"
    kept = f"; keeps {quoted(draft.names(Kept))}" if draft.names(Kept) else ""
    return f'project "{draft.project.name}" ({contents}{kept})'


def _empty(draft: Draft, keep: Collection[type[Item]]) -> None:
    for kind in Item.kinds.values():
        if kind not in _BOOKKEEPING and kind not in keep:
            for name in draft.names(kind):
                draft.remove(kind, name)


def _all_consumers(draft: Draft) -> list[Pin]:
    return [pin for output in draft.all(Output) for pin in consumer_pins(draft.realm, output.state)]

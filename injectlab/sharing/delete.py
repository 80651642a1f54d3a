"""Deleting tables, packages and projects, and what that does to consumers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from injectlab.arguments import PackageName, ProjectName, TableName, destructive
from injectlab.errors import AccessError, RefusedError
from injectlab.results import Outcome
from injectlab.sharing.packages.abandon import abandon
from injectlab.sharing.packages.consumers import consumer_listing, consumer_pins
from injectlab.sharing.packages.impact import invalid_downstream
from injectlab.sharing.packages.lookup import find_state
from injectlab.sharing.packages.memory_maps import remove_arrow_caches
from injectlab.sharing.packages.outputs import earlier_builds
from injectlab.sharing.projects import finish_deletion, open_project, open_source
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.containers import display_name
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import Item
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import (
    AttachedFile,
    Kept,
    LeftBehind,
    Member,
    Output,
    PackageState,
    Pin,
    Readme,
    Version,
)
from injectlab.store.records.tables import Table
from injectlab.tables.attached_files import refuse_injected
from injectlab.tables.derived_tables.update import readers_of, stop_following
from injectlab.wording import count, quoted, size

_BOOKKEEPING = (Output, Pin, Version)


@destructive
def drop_table(
    project: OpenProject, /, name: TableName, force: bool = False, *, dry_run: bool = False
) -> Outcome:
    """Delete a local table. Every consumer loses it too, whichever version it has pinned.

    Args:
        name: The local table.
        force: Do so even if it has consumers, or derived tables read it. Those keep their rows.
        dry_run: Only say what would happen.

    Returns:
        A summary. Its `details` list the consumers that are affected.

    Raises:
        NotFoundError: There is no such table.
        RefusedError: The table is injected, the project is locked, or the table has consumers or
            derived tables and `force` is not set.

    Examples:
        >>> _ = forecast.load_table("scratch", pl.DataFrame({"n": [1, 2]}))
        >>> forecast.drop_table("scratch").summary
        'Dropped table "scratch" (2 rows).'
    """

    def edit(draft: Draft) -> Outcome:
        table = draft.require(Table, name)
        if table.package:
            raise RefusedError(
                f'Table "{name}" was injected from {table.package}, so it is not yours to drop. '
                f"%detach_table {name} takes it out of this project."
            )
        _check_unlocked(draft)
        if (readers := readers_of(draft, name)) and not (force or dry_run):
            raise RefusedError(
                f'Will not drop table "{name}", which derived table {quoted(readers)} reads. '
                "Nothing was changed. Drop or redefine that first, or use force to keep its rows "
                "as a local table."
            )
        notes = stop_following(draft, readers)
        notes += ["This needs force."] if readers and not force else []
        draft.remove(Table, name)
        draft.remove(Derivation, name)
        what = f'table "{name}" ({count(table.rows, "row")})'
        deletion, pins = _withdraw(draft, table, what, notes)
        return deletion.report(draft.realm, pins, force, dry_run)

    return project.change(edit, dry_run=dry_run)


@destructive
def drop_file(
    project: OpenProject, /, name: str, force: bool = False, *, dry_run: bool = False
) -> Outcome:
    """Delete an attached file. Every consumer loses it too, whichever version it has pinned.

    To leave it out of later versions only, name the other files in `create_package`.

    Args:
        name: The attached file.
        force: Do so even if it has consumers.
        dry_run: Only say what would happen.

    Returns:
        A summary. Its `details` list the consumers that are affected.

    Raises:
        NotFoundError: There is no such file.
        RefusedError: The file is injected, the project is locked, or the file has consumers and
            `force` is not set.
    """

    def edit(draft: Draft) -> Outcome:
        refuse_injected(attached := draft.require(AttachedFile, name))
        _check_unlocked(draft)
        draft.remove(AttachedFile, name)
        deletion, pins = _withdraw(draft, attached, f'file "{name}" ({size(attached.data.size)})')
        return deletion.report(draft.realm, pins, force, dry_run)

    return project.change(edit, dry_run=dry_run)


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
            draft.put(
                replace(_without(output, [*output.published, *output.published_files]), upstream=())
            )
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
    deletion = _Deletion("delete", what, "keep their pinned versions", [], downstream)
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


def lock(project: OpenProject, /) -> Outcome:
    """Keep the project and its tables from being deleted or rebuilt, even with force.

    Returns:
        A confirmation.
    """
    return _set_lock(project, locked=True)


def unlock(project: OpenProject, /) -> Outcome:
    """Allow the project and its tables to be deleted or rebuilt again.

    Returns:
        A confirmation.
    """
    return _set_lock(project, locked=False)


@dataclass(frozen=True)
class _Deletion:
    """The wording of one destructive command."""

    verb: str
    what: str
    effect: str
    packages: Sequence[str]
    downstream: Sequence[str]

    def report(self, realm: RealmStore, pins: list[Pin], force: bool, dry_run: bool) -> Outcome:
        """Say what happens, or refuse if there are consumers and no `force`."""
        names = list(dict.fromkeys(display_name(pin.consumer, realm.user) for pin in pins))
        who = f"{count(len(names), 'consumer')}: {quoted(names, most=50)}"
        if pins and not (force or dry_run):
            raise RefusedError(
                f"Will not {self.verb} {self.what}, which has {who}. They would {self.effect}. "
                + " ".join([*self.downstream, "Nothing was changed. Use force to go ahead."])
            )
        past = {"drop": "Dropped", "empty": "Emptied", "delete": "Deleted"}[self.verb]
        notes = [f"Invalid as a result: package {quoted(self.packages)}."] if self.packages else []
        notes += self.downstream
        if pins:
            needs = " This needs force." if not force else ""
            notes.append(f"It has {who}. They {self.effect}.{needs}")
        summary = f"Would {self.verb} {self.what}." if dry_run else f"{past} {self.what}."
        return Outcome(summary, notes, consumer_listing(realm, pins))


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
    deletion = _Deletion("delete", what, "lose its tables", [], invalid_downstream(realm, packages))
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


def _withdraw(
    draft: Draft, member: Member, what: str, notes: Sequence[str] = ()
) -> tuple[_Deletion, list[Pin]]:
    """Take a table or a file out of every package version. Also return the pins that lose it."""
    pins, packages, all_ids = [], [], []
    for output in draft.all(Output):
        if isinstance(member, Table):
            ids = [*output.published.keys() & {member.id}, *earlier_builds(output, member)]
        else:
            named = {id_ for id_, name in output.published_files.items() if name == member.name}
            ids = sorted(named.difference(output.state.deleted_tables))
        if ids:
            losing = [p for p in consumer_pins(draft.realm, output.state) if _reads(draft, p, ids)]
            pins += losing
            packages += [output.state] if output.state.exists else []
            all_ids += ids
            left = output.left_behind | _left_behind(draft, losing, ids)
            draft.put(replace(_without(output, ids), left_behind=left))
    downstream = invalid_downstream(draft.realm, packages, all_ids)
    names = [package.name for package in packages]
    return _Deletion("drop", what, "lose it", names, [*downstream, *notes]), pins


def _of_project(draft: Draft, verb: str, what: str, effect: str) -> _Deletion:
    packages = [output.state for output in draft.all(Output) if output.state.exists]
    names = [package.name for package in packages]
    return _Deletion(verb, what, effect, names, invalid_downstream(draft.realm, packages))


def _set_lock(project: OpenProject, *, locked: bool) -> Outcome:
    def edit(draft: Draft) -> None:
        draft.header = replace(draft.header, locked=locked)

    project.change(edit)
    return Outcome(f'Project "{project.name}" is {"locked" if locked else "unlocked"}.')


def _check_unlocked(draft: Draft) -> None:
    if draft.header.locked:
        raise RefusedError(
            f'Project "{draft.project.name}" is locked, which force does not override. '
            "Use %unlock in it first."
        )


def _describe(draft: Draft) -> str:
    _check_unlocked(draft)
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


def _reads(draft: Draft, pin: Pin, table_ids: Sequence[str]) -> bool:
    held = (
        pin.tables if pin.purpose == "injected" else draft.realm.hub.version(pin.package).contents
    )
    return any(table_id in held for table_id in table_ids)


def _left_behind(
    draft: Draft, pins: Iterable[Pin], ids: Collection[str]
) -> dict[str, tuple[LeftBehind, ...]]:
    """What these consumers keep of each table. A later erasure names it, when the pins are gone."""
    left: dict[str, tuple[LeftBehind, ...]] = {}
    for pin in (pin for pin in pins if pin.uses or pin.through):
        for table in draft.realm.hub.version(pin.package).tables:
            built = [
                use.by
                for use in pin.uses
                if use.table == table.name and use.by.startswith(("column", Derivation.kind))
            ]
            if pin.through:  # Only the package in between is told what they have built.
                built = ["any own columns and derived tables"]
            if built and table.id in ids:
                left[table.id] = (*left.get(table.id, ()), LeftBehind(pin.consumer, tuple(built)))
    return left


def _without(output: Output, ids: Collection[str]) -> Output:
    """The output with these tables and attached files deleted."""

    def others(chosen: tuple[str, ...] | None, lost: dict[str, str]) -> tuple[str, ...] | None:
        return chosen and tuple(name for name in chosen if name not in lost.values())

    tables = {id_: was.name for id_, was in output.published.items() if id_ in ids}
    files = {id_: name for id_, name in output.published_files.items() if id_ in ids}
    gone = tables | files
    about = {id_: text for id_, text in output.state.about.items() if id_ not in gone}
    state = replace(output.state, deleted_tables=output.state.deleted_tables | gone, about=about)
    return replace(
        output, state=state, tables=others(output.tables, tables), files=others(output.files, files)
    )

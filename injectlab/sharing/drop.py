"""Deleting a table or an attached file, from its project and from every package version."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from injectlab.arguments import TableName, destructive
from injectlab.errors import RefusedError
from injectlab.results import Outcome
from injectlab.sharing.deletion_report import Deletion
from injectlab.sharing.locks import check_unlocked
from injectlab.sharing.packages.consumers import consumer_pins
from injectlab.sharing.packages.impact import invalid_downstream
from injectlab.sharing.packages.outputs import earlier_builds
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import (
    AttachedFile,
    ColumnUse,
    LeftBehind,
    Member,
    Output,
    Pin,
)
from injectlab.store.records.tables import Table
from injectlab.tables.attached_files import refuse_injected
from injectlab.tables.derived_tables.update import readers_of, stop_following
from injectlab.wording import count, quoted, size

_STORED = (ColumnUse.COLUMN, Derivation.kind)
"""The kinds of use that hold values of their own."""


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
        check_unlocked(draft)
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
        check_unlocked(draft)
        draft.remove(AttachedFile, name)
        deletion, pins = _withdraw(draft, attached, f'file "{name}" ({size(attached.data.size)})')
        return deletion.report(draft.realm, pins, force, dry_run)

    return project.change(edit, dry_run=dry_run)


def without_members(output: Output, ids: Collection[str]) -> Output:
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


def _withdraw(
    draft: Draft, member: Member, what: str, notes: Sequence[str] = ()
) -> tuple[Deletion, list[Pin]]:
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
            draft.put(replace(without_members(output, ids), left_behind=left))
    downstream = invalid_downstream(draft.realm, packages, all_ids)
    names = [package.name for package in packages]
    return Deletion("drop", what, "lose it", names, [*downstream, *notes]), pins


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
            built = [use.by for use in pin.uses if use.table == table.name and use.kind in _STORED]
            if pin.through:  # Only the package in between is told what they have built.
                built = ["any own columns and derived tables"]
            if built and table.id in ids:
                left[table.id] = (*left.get(table.id, ()), LeftBehind(pin.consumer, tuple(built)))
    return left

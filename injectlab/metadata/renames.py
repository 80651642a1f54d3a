"""Renames in a project. A transferred table and its working copy always keep the same names."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from injectlab.arguments import TableName
from injectlab.errors import RefusedError
from injectlab.metadata.review.reconcile import TableItem
from injectlab.metadata.review.working_copy import WorkingCopy, WorkingTable
from injectlab.metadata.sources import cache
from injectlab.results import Outcome
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import Output
from injectlab.store.records.products import Pipeline
from injectlab.store.records.renames import Renames
from injectlab.store.records.sources import Source
from injectlab.store.records.tables import Table
from injectlab.store.records.workspaces import PROCESS, Delivery, Process
from injectlab.tables.rename import rename_columns, rename_tables


def rename_table(project: OpenProject, /, name: TableName, to: str) -> Outcome:
    """Give a table another name. Joins, reports and consumers go on working.

    Args:
        name: The table, local or injected.
        to: Its new name.

    Returns:
        An outcome that names the table.

    Raises:
        NotFoundError: There is no such table.
        InputError: The new name is not valid.
        RefusedError: A pipeline or a distribution fills the table.
    """

    def edit(draft: Draft) -> Outcome:
        table = _renamable(draft, name)
        _refuse_if_distributed(draft, table)
        done = _renames(draft, table)
        if table.name != name and (name, to) in done.table:
            return Outcome(f'Table "{name}" is called "{table.name}" already.', tables=[table.name])
        if (earlier := draft.get(Table, to)) and _is_repeat(draft, table, earlier):
            # The table that consumers know stays, and replaces its reloaded copy.
            draft.remove(Table, to)
            draft.remove(Renames, table.id)
            rename_tables(draft, {name: to})
            draft.put(earlier)
            return Outcome(f'Table "{to}" holds these rows already.', tables=[to])
        rename_tables(draft, {table.name: to})
        _edit_working_copy(draft, table, lambda working: replace(working, name=to))
        draft.put(replace(done, table=_record_rename(done.table, name, to)))
        return Outcome(f'Renamed table "{name}" to "{to}".', tables=[to])

    return project.change(edit)


def rename_column(project: OpenProject, /, table: TableName, column: str, to: str) -> Outcome:
    """Give a column another name. Derived columns, joins, reports and consumers go on working.

    Nothing is rewritten. An injected column gets a name of this project's own.

    Args:
        table: The table, local or injected.
        column: The column's present name.
        to: Its new name.

    Returns:
        An outcome that names the table.

    Raises:
        NotFoundError: There is no such table or column.
        RefusedError: A pipeline or a distribution fills the column.
    """

    def edit(draft: Draft) -> Outcome:
        found = _renamable(draft, table)
        if column in found.base.names:
            _refuse_if_distributed(draft, found)
        done = _renames(draft, found)
        what = f'column "{column}" of "{found.name}" to "{to}"'
        if column not in found.names and (column, to) in done.columns:
            return Outcome(f"Had already renamed {what}.", tables=[found.name])
        rename_columns(draft, found, {column: to})
        rename_working_columns(draft, found, {column: to})
        draft.put(replace(done, columns=_record_rename(done.columns, column, to)))
        return Outcome(f"Renamed {what}.", tables=[found.name])

    return project.change(edit)


def rename_working_columns(draft: Draft, table: Table, names: Mapping[str, str]) -> None:
    """Give a transferred table's working copy the new names of its columns."""

    def renamed(working: WorkingTable) -> WorkingTable:
        fields = (replace(f, name=names.get(f.name, f.name)) for f in working.fields)
        return replace(working, fields=tuple(fields))

    if names:
        _edit_working_copy(draft, table, renamed)


def follow_working_names(draft: Draft, source: Source, items: Sequence[TableItem]) -> None:
    """Give the tables that were transferred from a source the names that a review chose."""
    table_names = {}
    for item in items:
        names = {c.kept.name: c.name for c in item.columns if c.kept and c.is_renamed}
        if not (item.kept and item.ticked and (names or item.is_renamed)):
            continue
        if (table := draft.get(Table, item.kept.name)) and table.id in source.loaded:
            rename_columns(draft, table, {a: b for a, b in names.items() if a in table.base.names})
            table_names[table.name] = item.name
    rename_tables(draft, table_names)


def _renames(draft: Draft, table: Table) -> Renames:
    return draft.get(Renames, table.id) or Renames(table.id)


def _record_rename(
    done: tuple[tuple[str, str], ...], old: str, new: str
) -> tuple[tuple[str, str], ...]:
    return done if (old, new) in done else (*done, (old, new))


def _is_repeat(draft: Draft, table: Table, earlier: Table) -> bool:
    """Whether `table` was merely made again, as it was before it was renamed to `earlier`."""
    new, old = (draft.get(Derivation, each.name) for each in (table, earlier))
    is_same_query = bool(new and old and new.computed_from == old.computed_from)
    return (
        (table.name, earlier.name) in _renames(draft, earlier).table
        and (is_same_query or replace(table, name=earlier.name).content == earlier.content)
        and not (table.via or any(table.id in output.published for output in draft.all(Output)))
    )


def _renamable(draft: Draft, name: str) -> Table:
    """The table of this name, or else the only one that once had it."""
    tables = [] if draft.get(Table, name) else draft.all(Table)
    heirs = [table for table in tables if name in dict(_renames(draft, table).table)]
    table = heirs[0] if len(heirs) == 1 else draft.require(Table, name)
    is_staged = table.via and table.via[0].staged
    if is_staged or any(table.name in pipeline.warehouse for pipeline in draft.all(Pipeline)):
        raise RefusedError(
            f'Table "{name}" is filled by a pipeline, whose next run would undo a rename. Rename '
            "in the pipeline itself, with %add_pipeline."
        )
    return table


def _refuse_if_distributed(draft: Draft, table: Table) -> None:
    if draft.get(Process, PROCESS) and draft.get(Delivery, table.name):
        raise RefusedError(
            f'Table "{table.name}" is filled by a distribution, whose next run would undo a '
            "rename. Rename in the logical model, with %define_dataset."
        )


def _edit_working_copy(
    draft: Draft, table: Table, change: Callable[[WorkingTable], WorkingTable]
) -> None:
    for source in draft.all(Source):
        if table.id in source.loaded:
            working = cache.read_working(draft.project, source)
            tables = tuple(change(t) if t.name == table.name else t for t in working.tables)
            cache.put_working(draft, source, WorkingCopy(tables, working.passed))

"""Renames in a project. A transferred table and its working copy always keep the same names."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from injectlab.arguments import TableName
from injectlab.errors import RefusedError
from injectlab.metadata import copies
from injectlab.metadata.reconcile import TableItem
from injectlab.metadata.working import WorkingCopy, WorkingTable
from injectlab.results import Outcome
from injectlab.store.records.products import Pipeline
from injectlab.store.records.sources import Source
from injectlab.store.records.tables import Table
from injectlab.store.transactions import Draft, OpenProject
from injectlab.tables.renaming import rename_columns, rename_tables


def rename_table(project: OpenProject, /, name: TableName, to: str) -> Outcome:
    """Give a table another name. Joins, reports and consumers go on working.

    Args:
        name: The table, local or injected.
        to: Its new name.
    """

    def edit(draft: Draft) -> None:
        table = _renamable(draft, name)
        rename_tables(draft, {name: to})
        _edit_working_copy(draft, table, lambda working: replace(working, name=to))

    project.change(edit)
    return Outcome(f'Renamed table "{name}" to "{to}".', tables=[to])


def rename_column(project: OpenProject, /, table: TableName, column: str, to: str) -> Outcome:
    """Give a column another name. Derived columns, joins, reports and consumers go on working.

    Nothing is rewritten. An injected column gets a name of this project's own.

    Args:
        table: The table, local or injected.
        column: The column's present name.
        to: Its new name.
    """

    def renamed(working: WorkingTable) -> WorkingTable:
        fields = (replace(f, name=to) if f.name == column else f for f in working.fields)
        return replace(working, fields=tuple(fields))

    def edit(draft: Draft) -> bool:
        found = _renamable(draft, table)
        is_done = any((c.stored, c.name) == (column, to) for c in found.columns)
        if (is_done or found.aliases.get(column) == to) and column not in found.names:
            return False
        rename_columns(draft, found, {column: to})
        _edit_working_copy(draft, found, renamed)
        return True

    verb = "Renamed" if project.change(edit) else "Had already renamed"
    return Outcome(f'{verb} column "{column}" of "{table}" to "{to}".', tables=[table])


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


def _renamable(draft: Draft, name: str) -> Table:
    table = draft.require(Table, name)
    is_staged = table.via and table.via[0].staged
    if is_staged or any(name in pipeline.warehouse for pipeline in draft.all(Pipeline)):
        raise RefusedError(
            f'Table "{name}" is filled by a pipeline, whose next run would undo a rename. Rename '
            "in the pipeline itself, with %add_pipeline."
        )
    return table


def _edit_working_copy(
    draft: Draft, table: Table, change: Callable[[WorkingTable], WorkingTable]
) -> None:
    for source in draft.all(Source):
        if table.id in source.loaded:
            working = copies.read_working(draft.project, source)
            tables = tuple(change(t) if t.name == table.name else t for t in working.tables)
            copies.put_working(draft, source, WorkingCopy(tables, working.passed))

"""`delete_rows` and `update_rows`: changing the rows for which a SQL condition holds."""

from collections.abc import Collection
from datetime import date
from functools import partial
from typing import Annotated

import polars as pl

from injectlab.arguments import Body, Role, TableName
from injectlab.errors import InputError, RefusedError
from injectlab.failures import explained
from injectlab.progress import collect
from injectlab.results import RowChanges
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import fingerprint
from injectlab.store.records.tables import Table
from injectlab.tables import keys, sql
from injectlab.tables.cast import cast_for_update
from injectlab.tables.columns import col, require_columns, unused_name
from injectlab.tables.derived_tables.update import readers_of
from injectlab.tables.load.batches import move_batches_up
from injectlab.tables.load.load_log import rows_of_dates, with_correction
from injectlab.tables.load.put import added_column_notes, with_files, writable
from injectlab.tables.load.rewrite import RowEdit, find_rows, remove_rows, set_rows
from injectlab.tables.load.schema import base_schema, with_first_types
from injectlab.tables.scan import Scanner
from injectlab.wording import count, quoted


def delete_rows(
    project: OpenProject,
    /,
    table: TableName,
    where: Body,
    *,
    dry_run: bool = False,
) -> RowChanges:
    """Remove the rows for which a condition holds. A row whose condition is null stays.

    Only the files that hold those rows are written again. Published versions keep their rows.

    Args:
        table: A local table.
        where: A SQL condition, such as "qty = 0". It may use derived and added columns.
        dry_run: Only count the rows.

    Returns:
        A summary, with the number of rows in `removed`.

    Raises:
        NotFoundError: There is no such table.
        InputError: The condition cannot be computed.
        RefusedError: The table is injected.

    Examples:
        >>> print(realm.project("retail").delete_rows("sales", "qty > 5"))
        Removed 1 row from "sales": now 2 rows.
    """
    return project.change(partial(_delete, table, where, dry_run), dry_run=dry_run)


def update_rows(
    project: OpenProject,
    table: TableName,
    where: str,
    /,
    **columns: Annotated[str, Role.FORMULAS],
) -> RowChanges:
    """Give new values to the rows for which a condition holds. A null condition does not hold.

    Rows keep their places, and only the files that hold them are written again. Every expression
    sees the row as it was before the update. Derived columns are computed again. A column of the
    type Null takes the type of its new values.

    Args:
        table: A local table.
        where: A SQL condition, such as "id = 2". It may use derived and added columns.
        columns: A SQL expression for each loaded column to set, such as price="price * 2".

    Returns:
        A summary, with the number of rows whose values now differ in `changed`.

    Raises:
        NotFoundError: There is no such table or column.
        InputError: An expression cannot be computed, a value does not fit its column's type, or
            the key would no longer be unique.
        RefusedError: The table is injected, or a column is derived or added.

    Examples:
        >>> print(realm.project("retail").update_rows("sales", "id = 2", price="price * 2"))
        Changed 1 row of "sales".
    """
    if not columns:
        raise InputError(f'Nothing to set. Write it as: %update_rows {table} "id = 2" price = 4.5')
    for formula in columns.values():
        if sql.outline_expression(formula).operations & {"window", "aggregate"}:
            raise InputError(
                f"{formula!r} needs other rows than its own. Compute it with %derive, and set the "
                "column to that derived column."
            )
    return project.change(partial(_update, table, where, columns))


def remove_dates(draft: Draft, table: Table, days: Collection[date]) -> None:
    """Remove the rows that were loaded for these asset dates."""
    _apply(draft, table, remove_rows(draft, table, rows_of_dates(draft, table, days)))


def _delete(name: str, where: str, dry_run: bool, draft: Draft) -> RowChanges:
    old = _local_table(draft, name)
    positions, _ = find_rows(draft, old, where)
    rows, left = count(len(positions), "row"), count(old.rows - len(positions), "row")
    if dry_run:
        if readers_of(draft, name):  # So that the result tells what becomes of those.
            _apply(draft, old, remove_rows(draft, old, positions))
        summary = f'Would remove {rows} from "{name}", leaving {left}.'
        return RowChanges(summary, removed=len(positions))
    new = _apply(draft, old, remove_rows(draft, old, positions))
    summary = f'Removed {rows} from "{name}": now {left}.'
    return RowChanges(summary, added_column_notes(new), tables=[name], removed=len(positions))


def _update(name: str, where: str, formulas: dict[str, str], draft: Draft) -> RowChanges:
    old = _local_table(draft, name)
    require_columns(formulas, old.names, f'table "{name}"')
    if own := [column for column in formulas if column not in old.base.names]:
        raise RefusedError(
            f'Column {quoted(own)} of "{name}" was derived or added, not loaded. Nothing was '
            "changed. Redefine it with %derive or %add_columns."
        )
    positions, values = _new_values(draft, old, where, formulas)
    typed = with_first_types(draft, old, values.schema)
    in_files = {c.name: c.in_files for c in old.base.columns if c.name in formulas}
    edit = set_rows(draft, typed, positions, values.rename(in_files))
    new = _apply(draft, old, edit, typed, is_key_set=not formulas.keys().isdisjoint(old.key))
    same = len(positions) - edit.changed
    notes = [f"{count(same, 'other row')} matched, and had those values already."] if same else []
    summary = f'Changed {count(edit.changed, "row")} of "{name}".'
    notes += added_column_notes(new)
    return RowChanges(summary, notes, tables=[name], changed=edit.changed)


def _local_table(draft: Draft, name: str) -> Table:
    table = draft.require(Table, name)
    return writable(draft, name) or table


def _new_values(
    draft: Draft, table: Table, where: str, formulas: dict[str, str]
) -> tuple[pl.Series, pl.DataFrame]:
    """The positions of the matching rows, and their new values in the columns' types."""
    reads = {
        name for text in formulas.values() for name in sql.outline_expression(text).identifiers
    }
    positions, rows = find_rows(draft, table, where, [n for n in table.names if n in reads])
    types, columns = base_schema(draft, table), []
    for column in (column for column in table.base.columns if column.name in formulas):
        formula, value = formulas[column.name], unused_name([*rows.columns, *table.names], "value")
        doing = f'Column "{column.name}" of "{table.name}" cannot be set to {formula}'
        with explained(doing, "Nothing was changed. Correct the expression."):
            if not reads.issubset(table.names):  # It must not be able to name the positions.
                sql.with_column(
                    Scanner.of(draft.project, table).frame(), value, formula
                ).collect_schema()
            given = collect(sql.with_column(rows.lazy(), value, formula).select(col(value)))
            values, wanted = given.to_series().alias(column.name), types[column.name]
            wanted = _first_type(formula, values.dtype) if wanted == pl.Null else wanted
            columns.append(cast_for_update(values, wanted, doing).alias(column.name))
    return positions, pl.DataFrame(columns)


def _first_type(formula: str, given: pl.DataType) -> pl.DataType:
    """The type for a column that had none. A number's own type would hold little besides it."""
    if given.is_numeric() and sql.outline_expression(formula).operations <= {"literal", "neg"}:
        return pl.Int64() if given.is_integer() else pl.Float64()
    return given


def _apply(
    draft: Draft, old: Table, edit: RowEdit, typed: Table | None = None, *, is_key_set: bool = False
) -> Table:
    """Put the edited table in the draft. `typed` is `old` with any types that the edit brought."""
    if edit.files == old.base.files:
        return old
    table = typed or old
    if is_key_set:
        rows = Scanner.of(draft.project, table).part(table.with_base(edit.files).base)
        step = "Nothing was changed. Give each row a key of its own."
        keys.check_key(rows, old.key, f'table "{old.name}"', step)
    content = fingerprint([file.hash for file in (*edit.files, *table.base.schema_files)])
    new = with_files(draft, table, edit.files, content)
    new = with_correction(draft, old, new, edit)
    new = move_batches_up(draft, new, edit.removed)
    draft.put(new)
    return new

"""A project's own columns, on local and injected tables."""

from collections.abc import Collection
from os import PathLike
from typing import Annotated, Literal

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import Names, Role, TableName, destructive, listed
from injectlab.errors import InputError, RefusedError
from injectlab.failures import explained
from injectlab.readers import Data, read
from injectlab.results import Outcome
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import DataFile
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.tables import AddedValues, Column, Formula, KeyedColumns, Part, Table
from injectlab.tables import keys, sql
from injectlab.tables.awaited import check_erasures_followed
from injectlab.tables.columns import cols, identify, require_columns
from injectlab.tables.derived.added_values import with_earlier_values
from injectlab.tables.derived.recompute import keyed_part, with_additions, without_additions
from injectlab.tables.provenance import origins_in
from injectlab.tables.scan import Scanner, scan, scan_own
from injectlab.wording import count, quoted


def derive(
    project: OpenProject, table: TableName, /, **columns: Annotated[str, Role.FORMULAS]
) -> Outcome:
    """Add columns that SQL expressions compute, or redefine them.

    The values are stored in this project, and computed again whenever the rows change. An
    expression may use window functions and other derived columns.

    Args:
        table: A local or injected table.
        columns: An expression for each new column, such as net="price * qty".

    Returns:
        A summary that names each column and its type.

    Raises:
        NotFoundError: There is no such table.
        InputError: An expression is not valid, or does not give one value for each row.
        RefusedError: A loaded or injected column has that name, or a column would depend on itself.

    Examples:
        >>> retail = realm.project("retail")
        >>> print(retail.derive("sales", net="price * qty"))
        Derived "net" (Float64) in "sales".
        >>> retail["sales"].collect()["net"].to_list()
        [5.0, 4.0, 10.0]
    """
    if not columns:
        raise InputError(f"Nothing to derive. Write it as: %derive {table} net = price * qty")
    outlines = {name: sql.outline_expression(text) for name, text in columns.items()}

    def edit(draft: Draft) -> Outcome:
        old = draft.require(Table, table)
        check_own(draft, old, columns)
        known = list(dict.fromkeys([*old.names, *columns]))
        unknown_yet = identify(dict.fromkeys(columns, pl.Null()), old.columns)
        parts = []
        for column in unknown_yet:
            text, outline = columns[column.name].strip(), outlines[column.name]
            reads = tuple(name for name in known if name in outline.identifiers)
            formula = Formula(text, reads)
            parts.append(
                _same_formula(old, column, text) or Part((column,), (), "", recipe=formula)
            )
        new = put_parts(draft, old, columns, parts)
        verb = "Kept" if new == old else "Derived"
        types = ", ".join(f'"{c.name}" ({c.type})' for c in new.columns if c.name in columns)
        return Outcome(f'{verb} {types} in "{table}".')

    return project.change(edit)


def add_columns(
    project: OpenProject,
    /,
    table: TableName,
    frame: Annotated[Data, Role.VALUE, Role.PATH],
    on: Names,
    *,
    mode: Literal["replace", "upsert"] = "replace",
) -> Outcome:
    """Add columns that were computed elsewhere, such as model scores, or replace them.

    Rows are matched by key, never by position. When the table's rows change, the values are
    matched again by that key. Rows that the frame has no value for get nulls.

    Args:
        table: A local or injected table.
        frame: The key and the new columns: a frame or a path.
        on: Columns that tell rows apart, in the table and in the frame.
        mode: Replace all the values of a column that was added before, or upsert: set those of
            the frame's keys and keep the others.

    Returns:
        A summary, with notes that count the unmatched rows on each side.

    Raises:
        NotFoundError: There is no such table, or the table or the frame lacks a column of `on`.
        InputError: The key is null or repeated, the frame has no other column, or an upsert
            has another key or type than the earlier values.
        RefusedError: A loaded or injected column has the name of a new one.

    Examples:
        >>> retail = realm.project("retail")
        >>> scores = pl.DataFrame({"id": [3, 1, 2], "score": [0.9, 0.2, 0.5]})
        >>> print(retail.add_columns("sales", scores, on="id"))
        Added "score" to "sales".
        >>> retail["sales"].collect()["score"].to_list()
        [0.2, 0.5, 0.9]
    """
    key = listed(on)
    if not key:
        raise InputError("Added columns are matched by a key. Name its columns with on=.")
    if mode not in ("replace", "upsert"):
        raise InputError(f'{mode!r} is not a mode for added columns. Use "replace" or "upsert".')

    def store(draft: Draft, old: Table) -> tuple[DataFile, ...]:
        types = scan(project, old).select(cols(key)).collect_schema()
        with (
            explained("The frame cannot be read", "Nothing was changed."),
            read(frame, schema=dict(types))
            if isinstance(frame, str | PathLike)
            else read(frame) as reading,
        ):
            files = reading.store(draft.write)
        next_step = "Nothing was changed. Give each key one row."
        keys.check_key(scan_own(project, files), key, "the frame", next_step)
        return files

    def edit(draft: Draft) -> Outcome:
        old = draft.require(Table, table)
        require_columns(key, old.names, f'table "{table}"')
        if old.is_emptied:  # It has no rows for the values.
            check_erasures_followed(draft.realm, old)
        files = draft.once(store, lambda: store(draft, old))
        values = scan_own(project, files)
        added = [name for name in values.collect_schema() if name not in key]
        if not added:
            raise InputError(f"The frame has only the key {quoted(key)}, so nothing to add.")
        check_own(draft, old, added)
        if mode == "upsert":
            files = draft.write(with_earlier_values(draft, old, values, key))
            values = scan_own(project, files)
        part = keyed_part(draft, old, values, KeyedColumns(key, old.version_label), old.columns)
        for earlier in old.additions:
            if earlier.content == part.content and not Scanner.of(project, old).faults(earlier):
                part = replace(part, files=earlier.files)
        given = AddedValues(_reuse_files(project, old, files), key, part.columns)
        part = replace(part, recipe=KeyedColumns(key, old.version_label, given))
        put_parts(draft, old.with_origins(origins_in(draft.realm, frame)), added, [part])
        return Outcome(
            f'Added {quoted(added)} to "{table}".', _unmatched_notes(draft, old, values, key)
        )

    return project.change(edit)


@destructive
def drop_columns(
    project: OpenProject, /, table: TableName, columns: Names, *, dry_run: bool = False
) -> Outcome:
    """Remove columns that this project derived or added.

    Args:
        table: A local or injected table.
        columns: The columns to remove.
        dry_run: Only say what would happen.

    Returns:
        A summary that names the columns.

    Raises:
        NotFoundError: There is no such table or column.
        RefusedError: A column was loaded or injected, or another column is built on it.
    """
    names = listed(columns)

    def edit(draft: Draft) -> Outcome:
        old = draft.require(Table, table)
        require_columns(names, old.names, f'table "{table}"')
        check_own(draft, old, names)
        put_parts(draft, old, names, [])
        return Outcome(f'{"Would drop" if dry_run else "Dropped"} {quoted(names)} from "{table}".')

    return project.change(edit, dry_run=dry_run)


def put_parts(draft: Draft, table: Table, names: Collection[str], parts: list[Part]) -> Table:
    """Put `parts` in place of the columns `names`. A redefined column keeps its position."""
    new = {part.names[0]: part for part in parts}
    additions = []
    for part in table.additions:
        if kept := tuple(column for column in part.columns if column.name not in names):
            # Marked as stale, so that its files are written again without the other columns.
            additions.append(
                part if kept == part.columns else replace(part, columns=kept, aligned="")
            )
        additions += [new.pop(name) for name in part.names if name in new]
    table = with_additions(draft, without_additions(table), [*additions, *new.values()])
    draft.put(table)
    return table


def check_own(draft: Draft, table: Table, names: Collection[str]) -> None:
    """Refuse names of columns that were loaded, injected, or computed by the table's query."""
    if not (fixed := [name for name in without_additions(table).names if name in names]):
        return
    if table.package:
        raise RefusedError(
            f'Column {quoted(fixed)} of "{table.name}" was injected from {table.package} and is '
            "read-only. Derive a column of another name."
        )
    if draft.get(Derivation, table.name):
        raise RefusedError(
            f'Column {quoted(fixed)} comes from the query of derived table "{table.name}". Use '
            "another name, or change the query with %derive_table."
        )
    raise RefusedError(
        f'Column {quoted(fixed)} was loaded with the rows of "{table.name}". Use another name, or '
        "change it by loading the table again."
    )


def _same_formula(table: Table, column: Column, text: str) -> Part | None:
    for part in table.additions:
        if part.names == [column.name] and getattr(part.recipe, "sql", None) == text:
            return part
    return None


def _reuse_files(
    project: OpenProject, table: Table, files: tuple[DataFile, ...]
) -> tuple[DataFile, ...]:
    """Return the table's earlier, undamaged files of the same content, or else `files`."""
    scanner, hashes = Scanner.of(project, table), [file.hash for file in files]
    for part in table.additions:
        if isinstance(part.recipe, KeyedColumns) and (given := part.recipe.given):
            is_same = [file.hash for file in given.files] == hashes
            if is_same and not scanner.faults(replace(part, files=given.files)):
                return given.files
    return files


def _unmatched_notes(
    draft: Draft, table: Table, values: pl.LazyFrame, key: tuple[str, ...]
) -> list[str]:
    rows = scan(draft.project, table).select(cols(key))
    given = values.select(
        column.cast(dtype)
        for column, dtype in zip(cols(key), rows.collect_schema().dtypes(), strict=True)
    )
    found = keys.join_in_order(given, rows, key, "semi").select(pl.len()).collect().item()
    unused = given.select(pl.len()).collect().item() - found
    lines = {
        f"{count(table.rows - found, 'row')} of the table got nulls.": table.rows - found,
        f"{count(unused, 'row')} of the frame matched none in the table.": unused,
    }
    return [line for line, number in lines.items() if number]

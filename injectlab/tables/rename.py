"""Giving tables and columns other names, so that what is built on them goes on working.

Ids stay the same and no file is written, so consumers see a rename and not a new column.
"""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from injectlab.errors import InputError, RefusedError
from injectlab.store.log.state import State
from injectlab.store.records.attachments import Attachment
from injectlab.store.records.checks import Check
from injectlab.store.records.derivations import Derivation, QueryInput
from injectlab.store.records.packages import Output
from injectlab.store.records.tables import Column, Formula, Part, Table
from injectlab.tables.checks import move_checks
from injectlab.tables.columns import quote, require_columns, unused_name
from injectlab.tables.sql import parse_tree

A = TypeVar("A", bound=Attachment)


def rename_tables(state: State, names: Mapping[str, str]) -> None:
    """Rename several tables at once, so that two may trade names."""
    if not names:
        return
    tables = [state.require(Table, name) for name in names]
    for table in tables:
        state.remove(Table, table.name)
    for table in tables:
        if state.get(Table, names[table.name]):
            raise RefusedError(
                f'Table "{table.name}" cannot be renamed: {state.where} already has a table '
                f'"{names[table.name]}". Choose another name.'
            )
        state.put(replace(table, name=names[table.name]))
    for item in state.attachments():
        state.put(replace(item, tables={own: names.get(t, t) for own, t in item.tables.items()}))
    move_checks(state, names)
    _move_derivations(state, names)
    for output in state.all(Output):
        # Earlier builds of a table have other ids. Only their name ties them to it.
        published = {
            table_id: replace(was, name=names.get(was.name, was.name))
            for table_id, was in output.published.items()
        }
        chosen = output.tables and tuple(dict.fromkeys(names.get(t, t) for t in output.tables))
        state.put(replace(output, published=published, tables=chosen))


def rename_columns(state: State, table: Table, names: Mapping[str, str]) -> None:
    """Rename several columns at once. An injected column is renamed in this project only."""
    require_columns(names, table.names, f'table "{table.name}"')
    staying = set(table.names) - names.keys()
    for old, new in names.items():
        if not (new and isinstance(new, str)) or new in staying:
            raise InputError(
                f'Column "{old}" of "{table.name}" cannot be called {new!r}. Choose a name that '
                "the table does not have."
            )
    present = {packaged: names.get(own, own) for own, packaged in packaged_names(table).items()}
    aliases = {packaged: own for packaged, own in present.items() if packaged != own}
    state.put(replace(with_names(table, names), aliases=aliases))
    follow_columns(state, table.name, names)


def follow_columns(state: State, table: str, names: Mapping[str, str]) -> None:
    """Tell the joins, reports, checks and the like on a table that its columns have other names."""
    for item in state.attachments() if names else ():
        state.put(with_renamed_columns(item, table, names))
    for derivation in state.all(Derivation) if names else ():
        inputs = {
            own: _with_renamed_input(read, names) if read.table == table else read
            for own, read in derivation.inputs.items()
        }
        state.put(replace(derivation, inputs=inputs))
    for check in state.all(Check) if names else ():
        if check.table == table and check.rule == "condition":
            state.put(replace(check, subject=(_rename_in_sql(check.subject[0], names),)))
        elif check.table == table and check.rule != "join":
            state.put(replace(check, subject=tuple(names.get(c, c) for c in check.subject)))


def with_renamed_columns(item: A, table: str, names: Mapping[str, str]) -> A:
    """Return the attachment, updated for the new names of the columns of `table`."""
    renamed = dict(item.renamed)
    for own in (own for own, name in item.tables.items() if name == table):
        before = dict(zip(item.columns.get(own, ()), item.columns_here(own), strict=True))
        after = {used: names.get(here, here) for used, here in before.items()}
        renamed[own] = {used: here for used, here in after.items() if used != here}
    return replace(item, renamed={own: names for own, names in renamed.items() if names})


def packaged_names(table: Table) -> dict[str, str]:
    """Map this project's name for each injected column to its name in the package."""
    theirs = {own: name for name, own in table.aliases.items()}
    injected = (name for part in table.parts if part.injected for name in part.names)
    return {name: theirs.get(name, name) for name in injected}


def with_names(table: Table, names: Mapping[str, str]) -> Table:
    """The table with columns renamed, in its key and its formulas too."""
    if not names:
        return table
    parts = tuple(_rename_in_part(part, names) for part in table.parts)
    return replace(table, parts=parts, key=tuple(names.get(name, name) for name in table.key))


def with_names_of(table: Table, columns: Iterable[Column]) -> Table:
    """The table with its columns named like those that have the same ids.

    A column that is not among them gets an unused name, if another one takes its own.
    """
    by_id = {column.id: column.name for column in columns}
    names = {column.name: by_id[column.id] for column in table.columns if column.id in by_id}
    for name in table.names:
        if name not in names and name in names.values():
            names[name] = unused_name({*table.names, *names.values()}, name)
    return with_names(table, {old: new for old, new in names.items() if old != new})


def _move_derivations(state: State, names: Mapping[str, str]) -> None:
    derivations = state.all(Derivation)
    for name in names:
        state.remove(Derivation, name)
    for each in derivations:
        inputs = {
            own: replace(r, table=names.get(r.table, r.table)) for own, r in each.inputs.items()
        }
        state.put(replace(each, name=names.get(each.name, each.name), inputs=inputs))


def _with_renamed_input(read: QueryInput, names: Mapping[str, str]) -> QueryInput:
    """A query goes on calling every column what it did, so that even `*` gives the same result."""
    first = {old: new for old, new in names.items() if old not in read.renamed.values()}
    dropped = set(names.values()) - names.keys()  # Or another column could not take the name.
    kept = {own: here for own, here in read.renamed.items() if here not in dropped}
    renamed = first | {own: names.get(here, here) for own, here in kept.items()}
    return replace(read, renamed={own: here for own, here in renamed.items() if own != here})


def _rename_in_part(part: Part, names: Mapping[str, str]) -> Part:
    recipe = part.recipe
    if recipe and not names.keys().isdisjoint(recipe.reads):
        if isinstance(recipe, Formula) and part.injected and not part.stale:
            # Only its owner computes it again; here the stored values will do.
            recipe = replace(recipe, rowwise_in=None)
        elif isinstance(recipe, Formula):
            recipe = replace(recipe, sql=_rename_in_sql(recipe.sql, names))
        recipe = replace(recipe, reads=tuple(names.get(name, name) for name in recipe.reads))
    return replace(
        part,
        columns=tuple(_rename_column(column, names) for column in part.columns),
        key=tuple(_rename_column(column, names) for column in part.key),
        recipe=recipe,
    )


def _rename_column(column: Column, names: Mapping[str, str]) -> Column:
    name = names.get(column.name, column.name)
    return replace(column, name=name, stored=None if name == column.in_files else column.in_files)


def _rename_in_sql(sql: str, names: Mapping[str, str]) -> str:
    """Rename the columns in an expression, and keep the rest exactly as it was written."""
    from sqlglot import exp

    columns = parse_tree(sql).find_all(exp.Column)
    # In `point.x` the column is `point`.
    words = [column.parts[0] for column in columns if column.parts[0].name in names]
    for word in sorted(words, key=lambda word: -word.meta["start"]):
        sql = sql[: word.meta["start"]] + quote(names[word.name]) + sql[word.meta["end"] + 1 :]
    return sql

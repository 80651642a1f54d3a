"""Checking a working copy before its commit, so that the next transfer does not refuse it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import polars as pl

from injectlab.errors import InjectlabError, RefusedError
from injectlab.metadata.review.working_copy import WorkingCopy, WorkingTable
from injectlab.readers.options import data_type
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.names import check_new_name
from injectlab.store.records.sources import Source
from injectlab.store.records.tables import Table
from injectlab.tables.load.put import put_rows
from injectlab.tables.scan import Scanner


def require_transferable(draft: Draft, source: Source, old: WorkingCopy, new: WorkingCopy) -> None:
    """Refuse a table that the commit changes in a way that cannot be transferred.

    The tables in `draft` have their new names already.
    """
    before = {table.name: table for table in old.tables if table.included}
    included = [table for table in new.tables if table.included]
    namesakes = defaultdict(list)
    for name in [*(table.name for table in included), *draft.names(Table)]:
        namesakes[name.casefold()].append(name)
    for table in included:
        types = _types(table)
        former = _types(before[table.name]) if table.name in before else None
        if types == former:
            continue
        try:
            check_new_name(Table.kind, table.name, namesakes[table.name.casefold()])
            if not types:
                raise RefusedError("None of its columns is included. Include one, or exclude it.")
            if former is None and table.name != table.source and _is_taken(draft, source, table):
                raise RefusedError("The project has another table of that name. Choose another.")
            loaded = draft.get(Table, table.name)
            if loaded and loaded.id in source.loaded and loaded.additions:
                draft.project.change(partial(_load_no_rows, loaded, types, former), dry_run=True)
        except InjectlabError as error:
            raise RefusedError(f'Table "{table.name}" could not be transferred. {error}') from error


def name_clashes(state: State, source: Source, working: WorkingCopy) -> Iterator[str]:
    """A line for each included table that transfers skip, because its name is taken."""
    for table in working.tables:
        if table.included and _is_taken(state, source, table):
            yield (
                f'Transfers will skip "{table.name}", because the project has another table of '
                "that name. Rename one of the two."
            )


def _is_taken(state: State, source: Source, table: WorkingTable) -> bool:
    other = state.get(Table, table.name)
    return other is not None and other.id not in source.loaded


def _types(table: WorkingTable) -> dict[str, str]:
    return {field.name: field.type for field in table.fields if field.included}


def _load_no_rows(
    table: Table, types: dict[str, str], former: dict[str, str] | None, draft: Draft
) -> None:
    """Load an empty table with these columns. That fails if a derived column cannot follow."""
    present = Scanner.of(draft.project, table).part(table.base).collect_schema()
    schema = {
        name: present[name]
        if name in present and (former or {}).get(name, type_) == type_
        else data_type(type_)
        for name, type_ in types.items()
    }
    put_rows(draft, table.name, draft.write(pl.LazyFrame(schema=schema)))

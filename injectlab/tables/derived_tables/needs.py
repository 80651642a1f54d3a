"""Which columns of an input a derived table cannot do without."""

from injectlab.store.log.state import State
from injectlab.store.records.derivations import Derivation, QueryInput
from injectlab.store.records.tables import Table


def columns_needed(state: State, derivation: Derivation, read: QueryInput) -> list[str]:
    """Those that the query names, and those that its `*` may pass on to what is built on it."""
    passed_on = _needed_of(state, derivation.name) if read.has_wildcard else set()
    return [read.renamed.get(name, name) for name in sorted({*read.columns, *passed_on})]


def needs_may_differ(state: State) -> bool:
    """Whether the state's changes can alter the `columns_needed` of any derived table."""
    return any(
        not (old and new) or old.inputs != new.inputs for old, new in state.changed(Derivation)
    ) or any(
        old and new and state.get(Derivation, new.name) and _built_on(old) != _built_on(new)
        for old, new in state.changed(Table)
    )


def _built_on(table: Table) -> set[str]:
    """The columns that a table's key and its derived and added columns need."""
    return {*table.key, *(n for part in table.additions if part.recipe for n in part.recipe.reads)}


def _needed_of(state: State, name: str) -> set[str]:
    """The columns of a derived table that others need, by the names that its query gives them."""
    table = state.require(Table, name)
    needed = _built_on(table)
    for reader in state.all(Derivation):
        for read in reader.inputs.values():
            if read.table == name:
                needed.update(columns_needed(state, reader, read))
    return {column.in_files for column in table.base.columns if column.name in needed}

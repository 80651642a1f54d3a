"""Which columns of an input a derived table cannot do without."""

from collections import defaultdict

from injectlab.store.log.state import State
from injectlab.store.records.derivations import Derivation, inputs_first
from injectlab.store.records.tables import Table


def columns_needed(state: State) -> dict[str, dict[str, set[str]]]:
    """For each table, the columns that each derived table needs of it.

    Those are the ones that its query names, and any that its `*` passes on to what is built on it.
    """
    needs: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for derivation in reversed(inputs_first(state.all(Derivation))):
        for read in derivation.inputs.values():
            own = set(read.columns)
            if read.has_wildcard:
                table = state.require(Table, derivation.name)
                wanted = _built_on(table).union(*needs[table.name].values())
                own.update(c.in_files for c in table.base.columns if c.name in wanted)
            columns = needs[read.table].setdefault(derivation.name, set())
            columns.update(read.renamed.get(name, name) for name in own)
    return needs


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

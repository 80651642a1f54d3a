"""`derive_table`: storing a query's result, and remembering the query."""

from msgspec.structs import replace

from injectlab.arguments import Body, Names, TableName, listed
from injectlab.errors import InputError, RefusedError
from injectlab.results import Outcome
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.attachments import Report
from injectlab.store.records.derivations import Derivation, QueryInput, upstream_tables
from injectlab.store.records.tables import Table
from injectlab.tables import keys
from injectlab.tables import sql as sql_engine
from injectlab.tables.derived.recompute import with_additions
from injectlab.tables.derived_tables.compute import source_fingerprint
from injectlab.tables.derived_tables.update import (
    current_inputs,
    put_result,
    refuse_cycle,
    update_derived_tables,
)
from injectlab.tables.load.put import added_column_notes, replaceable, reusable_files
from injectlab.tables.scan import Scanner
from injectlab.wording import dimensions, quoted


def derive_table(
    project: OpenProject,
    /,
    name: TableName,
    sql: Body,
    *,
    key: Names | None = None,
    wait: bool | None = None,
    force: bool = False,
) -> Outcome:
    """Store a query's result as a table that follows its inputs, or redefine one.

    Whenever a table that the query reads changes, the result is computed again in the same
    commit. If that fails, the change is refused. A package of the table holds only the result:
    its consumers see neither the query nor the inputs.

    Args:
        name: The derived table.
        sql: A SELECT over local, injected and other derived tables.
        key: Columns that tell the result's rows apart. They are checked each time.
        wait: For a costly query: when an input changes, only mark the table as stale. `refresh`
            with its name then computes it. If you omit `key` or `wait`, it keeps its value.
        force: Let the result replace the rows of a table that was loaded.

    Returns:
        A summary, with a note for each other derived table that changed.

    Raises:
        NotFoundError: The query names a table that the project does not have.
        InputError: The SQL is not valid, has a parameter, or uses now() or random(), or the key
            is null or repeated.
        RefusedError: The name is that of a loaded or injected table, or the table would be built
            on itself.

    Examples:
        >>> retail = realm.project("retail")
        >>> print(retail.derive_table("totals", "SELECT sum(qty) AS sold FROM sales"))
        Derived table "totals": 1 row, 1 column.
        >>> print(retail.delete_rows("sales", "id = 1"))
        Removed 1 row from "sales": now 2 rows.
          Updated derived table "totals": 1 row.
    """
    outline = sql_engine.outline_query(sql)
    if outline.parameters:
        raise InputError(
            f"A derived table takes no parameters. Write a value in place of "
            f"{quoted(outline.parameters)}, or read it from a table."
        )
    if outline.is_volatile:
        raise InputError(
            "A derived table must follow from its inputs alone, so it cannot use the time or "
            "random(). Put the date in a table and read it from there, or store a one-off result "
            "with load_table(name, query(sql))."
        )

    def edit(draft: Draft) -> Outcome:
        before = draft.get(Derivation, name)
        old = draft.get(Table, name) if before else _replaced(draft, name, force)
        derivation = replace(before or Derivation(name, ""), sql=sql.strip())
        known = before.inputs if before and before.sql == derivation.sql else {}
        reads = {own: _find_input(draft, own, outline, known.get(own)) for own in outline.tables}
        derivation = replace(
            derivation, inputs=reads, wait=derivation.wait if wait is None else wait
        )
        others = [each for each in draft.all(Derivation) if each.name != name]
        refuse_cycle([*others, derivation])
        notes = update_derived_tables(draft, due=upstream_tables(others, derivation.reads))
        new = _put(draft, derivation, old, None if key is None else listed(key))
        size = dimensions(new.rows, len(new.columns))
        did = " is unchanged" if before and old and old.content == new.content else ""
        notes += added_column_notes(new)
        return Outcome(f'Derived table "{name}"{did}: {size}.', notes, tables=[name])

    return project.change(edit)


def _replaced(draft: Draft, name: str, is_allowed: bool) -> Table | None:
    """The loaded table that a new derived table takes the place of, if any."""
    if _dataset(draft, name):
        raise RefusedError(f'There is a dataset "{name}". Give the table another name.')
    if (table := replaceable(draft, name)) and not is_allowed:
        raise RefusedError(
            f'Table "{name}" has rows of its own. Choose another name, or use force to '
            "put the query's result in their place."
        )
    return table


def _find_input(
    draft: Draft, spelled: str, outline: sql_engine.Outline, known: QueryInput | None
) -> QueryInput:
    """The table that a query means. It is `known` if the same query was given before."""
    names = draft.names(Table)
    if known and spelled.casefold() not in map(str.casefold, names):
        return known  # It has been renamed since.
    if dataset := _dataset(draft, spelled):
        raise RefusedError(
            f'"{dataset.name}" is a dataset, and a derived table reads only tables. Use its SQL in '
            f"your query: {dataset.sql}"
        )
    table = draft.require(Table, sql_engine.resolve_table(spelled, names, str(draft.project)))
    earlier = known.renamed if known and known.table == table.name else {}
    renamed = {own: here for own, here in earlier.items() if own not in table.names}
    columns = outline.columns_of(spelled, [*table.names, *renamed])
    return QueryInput(table.name, tuple(sorted(columns)), renamed, outline.has_wildcard)


def _dataset(draft: Draft, name: str) -> Report | None:
    named = (report for report in draft.all(Report) if report.name.casefold() == name.casefold())
    return next((report for report in named if report.dataset), None)


def _put(
    draft: Draft, derivation: Derivation, old: Table | None, key: tuple[str, ...] | None
) -> Table:
    """Put the definition in the draft, with a table that is up to date and has this key."""
    inputs = current_inputs(draft, derivation)
    is_current = derivation.computed_from == source_fingerprint(derivation, inputs)
    if old and is_current and reusable_files(draft, old):
        draft.put(derivation)
        table = old
    else:
        if old and key not in (None, old.key):  # The earlier key need not fit the new rows.
            old = replace(old, key=())
        table = put_result(draft, derivation, inputs, old)
    if key is not None and key != table.key:
        if key:
            rows = Scanner.of(draft.project, table).part(table.base)
            keys.check_key(rows, key, f'"{table.name}"', "Nothing was changed. Choose another key.")
        keyed = replace(table, parts=(table.base,), key=key)
        draft.put(table := with_additions(draft, keyed, table.additions))
    return table

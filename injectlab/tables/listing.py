"""How tables and their columns are listed and shown."""

from collections.abc import Iterable

import polars as pl

from injectlab.arguments import TableName
from injectlab.display import Card, Heading
from injectlab.previews import previewed
from injectlab.results import listing
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.containers import display_name
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Description, Part, Table
from injectlab.tables.describe import listed_about
from injectlab.wording import count, quoted

_TEXTS = pl.List(pl.String)


def tables(project: OpenProject, /) -> pl.DataFrame:
    """List the project's tables, local, derived and injected.

    Returns:
        One row per table, with its origin, size, package, version, key and description. The
        source of a derived table is its query.

    Examples:
        >>> retail = realm.project("retail")
        >>> retail.tables().select("name", "origin", "rows").rows()
        [('sales', 'local', 3)]
    """
    state = project.state()
    return table_listing(project.realm, state.all(Table), state)


def columns(project: OpenProject, /, table: TableName) -> pl.DataFrame:
    """List a table's columns, with where each comes from and what it means.

    Args:
        table: A local or injected table.

    Returns:
        One row per column, with its type, origin, formula and description.

    Raises:
        NotFoundError: There is no such table.

    Examples:
        >>> retail = realm.project("retail")
        >>> retail.columns("sales").select("name", "type").rows()
        [('id', 'Int64'), ('price', 'Float64'), ('qty', 'Int64')]
    """
    state = project.state()
    return column_listing(project.realm, state.require(Table, table), state)


def table_listing(
    realm: RealmStore, listed: Iterable[Table], state: State | None = None
) -> pl.DataFrame:
    def row(table: Table) -> tuple[object, ...]:
        package, text = table.package, listed_about(realm, table, state)
        return (
            table.name,
            table_kind(table, state),
            table.rows,
            len(table.columns),
            package.name if package else None,
            package.version if package else table.version,
            _source(realm, table, state),
            list(table.key),
            sum(file.size for file in table.files),
            text.description or None,
            list(text.tags or ()),
        )

    schema = {"name": pl.String, "origin": pl.String, "rows": pl.Int64, "columns": pl.Int64}
    return listing(
        map(row, listed),
        {
            **schema,
            "package": pl.String,
            "version": pl.Int64,
            "source": pl.String,
            "key": _TEXTS,
            "bytes": pl.Int64,
            "description": pl.String,
            "tags": _TEXTS,
        },
    )


def column_listing(realm: RealmStore, table: Table, state: State | None = None) -> pl.DataFrame:
    texts = listed_about(realm, table, state).columns
    rows = [
        (
            column.name,
            column.type,
            "injected" if part.injected else "local",
            getattr(part.recipe, "sql", None),
            getattr(part.recipe, "computed_on", None),
            *(value or None for value in (text.description, text.label, text.unit, text.format)),
            list(text.tags or ()),
        )
        for part in table.parts
        for column in part.columns
        for text in [texts.get(column.id, Description())]
    ]
    names = [
        "name",
        "type",
        "origin",
        "formula",
        "computed_on",
        "description",
        "label",
        "unit",
        "format",
    ]
    return listing(rows, {**dict.fromkeys(names, pl.String), "tags": _TEXTS})


def with_preview(
    frame: pl.LazyFrame, realm: RealmStore, table: Table, state: State | None = None
) -> pl.LazyFrame:
    """The table's frame, shown in a notebook with its origin, its size and its first rows.

    `state` belongs to the project that has the table. It is None for a table read from a package.
    """
    return previewed(frame, lambda: _card(realm, table, state))


def _card(realm: RealmStore, table: Table, state: State | None) -> Card:
    text = listed_about(realm, table, state)
    origin = f"local, version {table.version}"
    if state and (derivation := state.get(Derivation, table.name)):
        origin = f"{table_kind(table, state)} from {quoted(derivation.reads) or 'a query'}"
    elif table.package:
        how = "injected from" if state else "in package"
        origin = f"{how} {table.package} (source: {_source(realm, table, state)}), read-only"
    size = f"{count(table.rows, 'row')} × {count(len(table.columns), 'column')}"
    headings = {
        column.name: Heading(
            _origin(table, part) if state else "", c.label, c.unit, c.format, c.description
        )
        for part in table.parts
        for column in part.columns
        for c in [text.columns.get(column.id, Description())]
    }
    tags = text.tags and f"Tags: {', '.join(text.tags)}"
    lines = filter(None, [f"{origin} · {size}", text.description, tags])
    title = f"{table.name}: {text.label}" if text.label else table.name
    return Card(title, tuple(map(str, lines)), headings, table.rows)


def table_kind(table: Table, state: State | None) -> str:
    if state and state.get(Derivation, table.name):
        return "derived (stale)" if table.stale else "derived"
    return "injected" if table.package else "linked" if table.links else "local"


def _origin(table: Table, part: Part) -> str:
    if table.stale:  # A preview of `head()` or `filter()` keeps only the headings.
        return "stale"
    return "injected" if part.injected else "local, derived" if part.recipe else "local"


def _source(realm: RealmStore, table: Table, state: State | None) -> str | None:
    if state and (derivation := state.get(Derivation, table.name)):
        return derivation.sql
    if not table.package:
        return table.base.link.location if table.base.link else None
    held = state and state.get(Input, table.package.name)
    return (held and held.source_name) or display_name(table.via[0].source, realm.user)

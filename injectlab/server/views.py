"""What the sidebar shows of one thing at a time. No view moves a pin."""

import inspect
from collections.abc import Callable, Iterable, Mapping

import msgspec
import polars as pl
import xxhash

from injectlab import previews
from injectlab.commands.encoding import to_json
from injectlab.errors import InjectlabError, InputError, not_found
from injectlab.flows.scheduling.history import runs
from injectlab.metadata.sources.commands import sources
from injectlab.notices import listening
from injectlab.realm import Realm
from injectlab.server import comparing
from injectlab.server.overview import try_listing
from injectlab.sharing.inject.source_changes import obey_erasures
from injectlab.sharing.lineage.draw import as_html
from injectlab.sharing.lineage.trace import trace
from injectlab.sharing.packages.lookup import find_state, parse_ref
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.status import closed_reason
from injectlab.sharing.projects import open_project
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.attachments import Join, Report
from injectlab.store.records.packages import origins_of
from injectlab.store.records.tables import Table
from injectlab.tables import listing
from injectlab.tables.attached_files import attached_files
from injectlab.tables.awaited import package_states
from injectlab.tables.profiling.commands import profile_frame
from injectlab.tables.query import commands

MAX_VERSIONS = 100
MAX_MATCHES = 2000
MAX_CELLS_PROFILED = 15_000_000
# These read every row of a table.
SLOW_VIEWS = {"profile", "diff", "rows"}


def view(realm: Realm, name: str, query: Mapping[str, str]) -> bytes:
    """The JSON of a view, whose parameters are those of its function."""
    if (function := _VIEWS.get(name)) is None:
        raise not_found("view", name, _VIEWS, where="injectlab")
    try:
        arguments = inspect.signature(function).bind(realm, **query)
    except TypeError as error:
        raise InputError(f'View "{name}" cannot take this query: {error}.') from None
    return to_json(function(*arguments.args, **arguments.kwargs))


def _find(realm: Realm, ref: str) -> Package:
    """Find a package, even one whose versions are all yanked: the sidebar lists those too."""
    name, number = parse_ref(ref)
    if number is None and (state := find_state(realm._store, name)).latest is None:
        ref = f"{name}@{state.last}"
    return realm.package(ref)


def _package(realm: Realm, /, ref: str) -> object:
    package = _find(realm, ref)
    items = package.attachments()
    problems: list[str] = []
    with listening(problems.append):  # Any consumer can leave a pin that cannot be read.
        versions = try_listing(realm.versions, package.name)
        consumers = try_listing(realm.consumers, package.name)
    versions = pl.DataFrame() if versions is None else versions.tail(MAX_VERSIONS).reverse()
    refs = [package.state.ref(row["version"]) for row in versions.iter_rows(named=True)]
    comparable = [package.record, *map(realm._store.hub.version, refs)]
    return package.as_json() | {
        "readme": package.readme_html,
        "stamp": _stamp(realm, (t for each in comparable for t in each.tables), package.state),
        "created": package.record.created,
        "closed": closed_reason(package.record, package.state),
        "mapped": package.state.memory_map,
        "versions": versions,
        "consumers": consumers,
        "problems": list(dict.fromkeys(problems)),
        "joins": [
            {"name": join.name, "cardinality": join.cardinality}
            | {
                side: f"{table} ({', '.join(join.columns_here(side))})"
                for side, table in join.tables.items()
            }
            for join in items
            if isinstance(join, Join)
        ],
        "reports": [
            {"name": r.name, "kind": r.form, "description": r.description, "sql": r.sql}
            for r in items
            if isinstance(r, Report)
        ],
    }


def _project(realm: Realm, /, name: str) -> object:
    project = _open_to_read(realm, name)
    return {
        "tables": listing.tables(project),
        "files": attached_files(project),
        "sources": sources(project),
        "runs": runs(project),
    }


def _table(realm: Realm, /, table: str, package: str = "", project: str = "") -> object:
    if project:
        opened = _open_to_read(realm, project)
        columns = listing.columns(opened, table)
        record = opened.state().require(Table, table)
        return {"columns": columns} | _preview(realm, record, lambda: commands.table(opened, table))
    found = _find(realm, package)
    record = found.require(table)
    return {"columns": found.columns(table)} | _preview(realm, record, lambda: found[table])


def _open_to_read(realm: Realm, name: str) -> OpenProject:
    """Open a project. As at any access, it first loses the rows that a source has erased."""
    project, _ = open_project(realm._store, name)
    obey_erasures(project)
    return project


def _preview(realm: Realm, table: Table, take: Callable[[], pl.LazyFrame]) -> dict[str, object]:
    """The table as a notebook shows it. Columns are worth showing even if rows cannot be read."""
    try:
        stamp = _stamp(realm, [table], table)
        return {"preview": previews.draw(take(), in_notebook=False)["text/html"], "stamp": stamp}
    except InjectlabError as error:
        return {"problem": error}


def _stamp(realm: Realm, tables: Iterable[Table], own: object) -> str:
    """A text that changes with `own`, and with each package that the tables' values came from.

    It does so after an erasure. A page then drops what it has computed from the rows.
    """
    states = package_states(realm._store, origins_of(tables))
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode([own, states]))


def _profile(
    realm: Realm, /, table: str, package: str = "", project: str = "", start: str = "0"
) -> object:
    """The next few columns from `start`, so that a page can draw a long table's as they come."""
    if not start.isdecimal():
        raise InputError(f'start must be a whole number, not "{start}".')
    frame = (
        commands.table(_open_to_read(realm, project), table)
        if project
        else _find(realm, package)[table]
    )
    names = frame.collect_schema().names()[int(start) :]
    rows = frame.select(pl.len()).collect().item()
    chosen = names[: max(MAX_CELLS_PROFILED // max(rows, 1), 1)]
    columns = profile_frame(table, frame, chosen, exact=False).columns if chosen else ()
    return {"rows": rows, "columns": columns, "more_columns": len(names) - len(chosen)}


def _search(realm: Realm, /, text: str) -> object:
    matches = realm.search(text)
    return {"matches": matches.head(MAX_MATCHES), "complete": matches.height <= MAX_MATCHES}


def _lineage(realm: Realm, /, package: str = "", project: str = "") -> object:
    graph = trace(realm._store)
    if project or package:
        id_ = (
            open_project(realm._store, project)[0].ref.id
            if project
            else _find(realm, package).ref.id
        )
        graph = graph.around(id_) if id_ in graph.nodes else graph.only([])
    return {"html": as_html(graph) if graph.nodes else None}


_VIEWS: dict[str, Callable[..., object]] = {
    "package": _package,
    "project": _project,
    "table": _table,
    "profile": _profile,
    "diff": comparing.differences,
    "rows": comparing.changed_rows,
    "search": _search,
    "lineage": _lineage,
}

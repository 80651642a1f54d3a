"""Looking at the packages on the hub."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

import polars as pl

from injectlab.arguments import Body, PackageName, Role
from injectlab.errors import AccessError, InputError, StorageError
from injectlab.notices import notify
from injectlab.results import TIME, listing
from injectlab.sharing.packages.consumers import consumer_pins
from injectlab.sharing.packages.freshness import late_since
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.status import Inspector, composition
from injectlab.store.realm.names import fold
from injectlab.store.realm.realm_store import RealmStore
from injectlab.tables.query.reports import Dashboard


def packages(realm: RealmStore, /, pattern: str = "*") -> pl.DataFrame:
    """List the latest version of each package that you may see.

    Args:
        pattern: Only the names that match, such as */hw1. `*` is any text, and `?` one character.

    Returns:
        One row per package, with its version, status, source, number of consumers and size.
        `late_since` is when its next version was due, if that time has passed. `deprecated` has the
        reason, and what to use instead.

    Examples:
        >>> realm.packages().select("name", "version", "status", "source").rows()
        [('retail_core', 1, 'online', 'retail')]
    """
    inspector = Inspector(realm)

    def row(package: Package) -> tuple[object, ...]:
        state, version = package.state, package.record
        status = inspector.offered(package.ref, state)
        try:
            consumers = len({pin.consumer.id for pin in consumer_pins(realm, state)})
        except (AccessError, InputError, StorageError):
            consumers = None
        return (
            *(package.name, package.version, status.code, status.reason),
            *(composition(version, status), package.source, state.source.owner, consumers),
            len(version.tables),
            sum(table.rows for table in version.tables),
            sum(file.size for file in version.files),
            state.memory_map,
            version.created,
            late_since(realm, state),
            *(package.description, package.deprecated),
        )

    return listing(
        map(row, visible_packages(realm, pattern)),
        {
            "name": pl.String,
            "version": pl.Int64,
            **dict.fromkeys(["status", "reason", "composition", "source", "owner"], pl.String),
            **dict.fromkeys(["consumers", "tables", "rows", "bytes"], pl.Int64),
            "mapped": pl.Boolean,
            "created": TIME,
            "late_since": TIME,
            **dict.fromkeys(["description", "deprecated"], pl.String),
        },
    )


def package(realm: RealmStore, /, ref: PackageName) -> Package:
    """Look at a package. `package[table]` reads one of its tables with no project and no pin.

    Args:
        ref: The package, as name or name@3. A date, as in name@2026-03-01, names the version that
            was the latest at the end of that day in UTC, wherever a version can be named.

    Returns:
        That version, or the latest one if `ref` has no version.

    Raises:
        NotFoundError: There is no such package or version.
        AccessError: The package is not shared with you.
    """
    return find_package(realm, ref)


def package_query(
    realm: RealmStore, ref: PackageName, sql: Body, /, **parameters: Annotated[Any, Role.VALUE]
) -> pl.LazyFrame:
    """Plan a SQL query over any version of a package, with no project and no pin.

    Args:
        ref: The package, as name, name@3 or name@2026-03-01.
        sql: A SELECT over its tables and datasets.
        parameters: A value for each `:name` in the query.

    Returns:
        A LazyFrame, as `package.query` gives it.

    Raises:
        NotFoundError: There is no such package, version or table.
        AccessError: The package is not shared with you.
        InputError: The SQL is not one valid query, or a parameter has no value.
        StorageError: The version's data was collected, or is damaged.

    Examples:
        >>> realm.package_query("retail_core@1", "SELECT sum(qty) FROM sales").collect().item()
        13
    """
    return find_package(realm, ref).query(sql, **parameters)


def package_report(
    realm: RealmStore, ref: PackageName, name: str, /, **parameters: Annotated[Any, Role.VALUE]
) -> pl.LazyFrame | Dashboard:
    """Run a report as any version of a package has it, with no project and no pin.

    Args:
        ref: The package, as name, name@3 or name@2026-03-01.
        name: The report, template, dataset or dashboard.
        parameters: A value for each of its parameters.

    Returns:
        A LazyFrame or a dashboard, as `package.report` gives it.

    Raises:
        NotFoundError: There is no such package, version, report or parameter.
        AccessError: The package is not shared with you.
        InputError: A parameter has no value.
        StorageError: The version's data was collected, or is damaged.
    """
    return find_package(realm, ref).report(name, **parameters)


def attached_file(realm: RealmStore, /, name: str, package: PackageName | None = None) -> Path:
    """Get a path from which to read an attached file of any version of a package.

    Args:
        name: The attached file.
        package: The package, as name or name@3.

    Returns:
        A read-only local path that ends in the file's name and suffix.

    Raises:
        NotFoundError: There is no such package, version or file.
        AccessError: The package is not shared with you.
        InputError: No package is named.
        StorageError: The file is missing or damaged.
    """
    if package is None:
        raise InputError("A file is a project's or a package's. Open a project, or name a package.")
    return find_package(realm, package).file(name)


def duckdb_views(realm: RealmStore, /, package: PackageName | None = None) -> str:
    """Write SQL that makes a DuckDB view of each table of a package version.

    Args:
        package: The package, as name or name@3.

    Returns:
        A CREATE OR REPLACE VIEW statement for each table.

    Raises:
        NotFoundError: There is no such package or version.
        AccessError: The package is not shared with you.
        InputError: No package is named.
    """
    if package is None:
        raise InputError("Views are of a project or a package. Open a project, or name a package.")
    return find_package(realm, package).duckdb_views()


def visible_packages(realm: RealmStore, pattern: str = "*") -> Iterator[Package]:
    """The latest version of each listed package that the caller may read."""
    for name in realm.hub.prefetch_packages():
        if not fnmatchcase(fold(name), fold(str(pattern))):
            continue
        try:
            state = realm.hub.state(name)
            if state and state.exists and state.listed:
                ref = state.ref(state.latest or state.last)
                yield Package(realm, state, realm.hub.version(ref))
        except AccessError:
            continue
        except StorageError as error:
            notify(f'Package "{name}" is left out. {error}')

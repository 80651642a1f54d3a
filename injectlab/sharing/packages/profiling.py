"""The command that profiles a table of a package version."""

from injectlab.arguments import Names, PackageName, TableName
from injectlab.errors import InputError
from injectlab.sharing.packages.lookup import find_package
from injectlab.store.realm.realm_store import RealmStore
from injectlab.tables.profiling.profile import Profile


def profile_table(
    realm: RealmStore,
    /,
    table: TableName,
    columns: Names | None = None,
    *,
    package: PackageName | None = None,
    exact: bool = False,
) -> Profile:
    """Profile the columns of a table in any version of a package.

    Args:
        table: One of the package's tables.
        columns: The columns to profile. By default, all.
        package: The package, as name or name@3.
        exact: Count distinct values exactly, however many there are.

    Returns:
        A profile, as a project's `profile_table` gives it.

    Raises:
        NotFoundError: There is no such package, version, table or column.
        AccessError: The package is not shared with you.
        InputError: No package is named.
    """
    if package is None:
        raise InputError(f'Say where table "{table}" is: open a project, or name a package.')
    return find_package(realm, package).profile_table(table, columns, exact=exact)

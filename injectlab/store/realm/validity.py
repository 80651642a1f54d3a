"""Whether a record that someone else wrote can be right.

The hub service asks before it stores a record. A folder cannot ask, so its readers do.
"""

from injectlab.store.realm.names import fold_package, may_take
from injectlab.store.records.packages import PackageState, Version
from injectlab.store.records.tables import PackageRef

_MAX_VERSIONS, _MAX_BYTES_OR_ROWS = 2**31, 2**63


def may_be_named(state: PackageState, name: str) -> bool:
    """Whether a state is that of a package of this name, by an owner who may have the name."""
    return fold_package(state.name) == fold_package(name) and may_take(name, state.source.owner)


def has_valid_numbers(state: PackageState) -> bool:
    return 0 <= state.first - 1 <= state.last < _MAX_VERSIONS


def has_valid_version(ref: PackageRef) -> bool:
    return 0 <= ref.version < _MAX_VERSIONS


def is_whole(version: Version) -> bool:
    """Whether a version is complete and its sizes are in range, so listings can show it."""
    tables = version.tables
    is_listed = all(member.id in version.contents for member in version.members)
    if not (is_listed and all(table.parts for table in tables)):
        return False
    amounts = [t.rows for t in tables] + [file.size for file in version.files]
    return sum(map(abs, amounts)) < _MAX_BYTES_OR_ROWS

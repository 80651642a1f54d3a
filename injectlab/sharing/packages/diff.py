"""What differs between two package versions."""

from collections.abc import Iterator, Sequence

import polars as pl

from injectlab.arguments import Names, PackageName, TableName, listed
from injectlab.errors import InputError, StorageError
from injectlab.previews import previewed
from injectlab.results import listing
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.row_diff import RowDiff, any_value_differs, column_pairs
from injectlab.sharing.packages.schema_drift import former_tables
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import AttachedFile
from injectlab.store.records.tables import Table

_Row = tuple[str, str | None, str, str | None, str | None, int | None]


def diff(
    realm: RealmStore,
    /,
    old: PackageName,
    new: PackageName,
    *,
    table: TableName | None = None,
    key: Names | None = None,
) -> pl.DataFrame | pl.LazyFrame:
    """List how two versions differ in tables, columns, types, row counts and, by key, rows.

    Args:
        old: A version, as name@8.
        new: Another version, of the same package or of another.
        table: Give the rows of this table that differ, with old and new values, instead.
        key: The columns to match rows by, where a table has no key of its own.

    Returns:
        One row per difference, attached files included. With `table`, a lazy frame of the added,
        removed and changed rows.

    Raises:
        NotFoundError: There is no such package, version or table.
        InputError: `table` has no key and `key` is not given, or `key` is not unique.
        RefusedError: `table` is derived, and has not been computed again since an erasure.
    """
    before, after = find_package(realm, old), find_package(realm, new)
    if table is not None:
        return previewed(diff_rows(before, after, table, listed(key)).rows())
    texts = dict.fromkeys(["table", "column", "change", "old", "new"], pl.String)
    return listing(_changes(before, after, listed(key)), {**texts, "rows": pl.Int64})


def diff_rows(before: Package, after: Package, table: str, key: Sequence[str]) -> RowDiff:
    """Compare a table of `after` with what it was in `before`, by `key` or else by its own."""
    new = after.require(table)
    old = former_tables(before.incoming(), after.incoming()).get(table) or before.require(table)
    if not (chosen := key or new.key):
        raise InputError(f'Table "{table}" has no key to match rows by. Name one with key=.')
    return RowDiff(before.realm, old, new, chosen)


def _changes(before: Package, after: Package, key: Sequence[str]) -> Iterator[_Row]:
    old_tables, new_tables = before.incoming(), after.incoming()
    former = former_tables(old_tables, new_tables)
    heirs = {former[new.name].name: new for new in new_tables if new.name in former}
    for old in old_tables:
        new = heirs.get(old.name)
        if new is None:
            yield old.name, None, "table removed", None, None, old.rows
        elif old.content != new.content or _column_storage(old) != _column_storage(new):
            yield from _table_changes(before.realm, old, new, key)
    yield from (
        (new.name, None, "table added", None, None, new.rows)
        for new in new_tables
        if new.name not in former
    )
    yield from _file_changes(before.record.attached, after.record.attached)


def _file_changes(old: Sequence[AttachedFile], new: Sequence[AttachedFile]) -> Iterator[_Row]:
    def described(file: AttachedFile) -> str:
        return f"{file.data.size:,} bytes{file.suffix and f' of {file.suffix}'}, {file.data.hash}"

    before, after = ({file.name: described(file) for file in files} for files in (old, new))
    for name in before | after:
        if (was := before.get(name)) != (now := after.get(name)):
            change = "changed" if was and now else "removed" if was else "added"
            yield name, None, f"file {change}", was, now, None


def _column_storage(table: Table) -> dict[str, object]:
    """Identify the stored bytes of each column. Columns with equal storage have equal values."""
    return {
        column.name: (column.in_files, [file.hash for file in part.files], part.excerpts, part.link)
        for part in table.parts
        for column in part.columns
    }


def _table_changes(realm: RealmStore, old: Table, new: Table, key: Sequence[str]) -> Iterator[_Row]:
    name, pairs = new.name, column_pairs(old, new)
    if old.name != name:
        yield name, None, "table renamed", old.name, name, None
    for before, after in pairs:
        if before.name != after.name:
            yield name, after.name, "column renamed", before.name, after.name, None
        if before.type != after.type:
            yield name, after.name, "column retyped", before.type, after.type, None
    was, stays = {before for before, _ in pairs}, {after for _, after in pairs}
    yield from (
        (name, c.name, "column removed", c.type, None, None) for c in old.columns if c not in was
    )
    yield from (
        (name, c.name, "column added", None, c.type, None) for c in new.columns if c not in stays
    )
    if old.rows != new.rows:
        yield name, None, "row count", str(old.rows), str(new.rows), new.rows - old.rows

    shared = {after.name for _, after in pairs}
    if chosen := next((k for k in (key, new.key) if k and shared.issuperset(k)), None):
        for change, rows in RowDiff(realm, old, new, chosen).counts().items():
            yield name, None, f"rows {change}", None, None, rows
    elif _rows_differ(realm, old, new):
        yield name, None, "rows differ; name a key to count them", None, None, None


def _rows_differ(realm: RealmStore, old: Table, new: Table) -> bool:
    """Whether any value differs from the one at the same position."""
    if old.rows != new.rows:
        return True
    was, now = _column_storage(old), _column_storage(new)
    names = [a.name for b, a in column_pairs(old, new) if was[b.name] != now[a.name]]
    try:
        return bool(names) and any_value_differs(realm, old, new, names)
    except StorageError:  # The version was collected, so its record is all there is to go by.
        return old.base.content != new.base.content

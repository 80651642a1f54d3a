"""What differs between two package versions."""

from collections.abc import Iterator, Sequence

import polars as pl

from injectlab.arguments import Names, PackageName, TableName, listed
from injectlab.errors import InputError
from injectlab.failures import explained
from injectlab.previews import previewed
from injectlab.results import listing
from injectlab.sharing.drift import former_columns, former_tables
from injectlab.sharing.package import Package, find_package
from injectlab.store.realm_store import RealmStore
from injectlab.store.records.tables import Column, Table
from injectlab.tables import keys
from injectlab.tables.columns import col, spare_name
from injectlab.tables.scanning import Scanner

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
    """
    before, after = find_package(realm, old), find_package(realm, new)
    if table is None:
        texts = dict.fromkeys(["table", "column", "change", "old", "new"], pl.String)
        return listing(_changes(before, after, listed(key)), {**texts, "rows": pl.Int64})
    later = after.require(table)
    earlier = former_tables(before.incoming(), after.incoming()).get(table) or before.require(table)
    if not (chosen := listed(key) or later.key):
        raise InputError(f'Table "{table}" has no key to match rows by. Name one with key=.')
    return previewed(_changed_rows(realm, earlier, later, chosen))


def _changes(before: Package, after: Package, key: Sequence[str]) -> Iterator[_Row]:
    old_tables, new_tables = before.incoming(), after.incoming()
    former = former_tables(old_tables, new_tables)
    heirs = {former[new.name].name: new for new in new_tables if new.name in former}
    for old in old_tables:
        new = heirs.get(old.name)
        if new is None:
            yield old.name, None, "table removed", None, None, old.rows
        elif old.content != new.content:
            yield from _table_changes(before.realm, old, new, key)
    yield from (
        (new.name, None, "table added", None, None, new.rows)
        for new in new_tables
        if new.name not in former
    )


def _table_changes(realm: RealmStore, old: Table, new: Table, key: Sequence[str]) -> Iterator[_Row]:
    name, pairs = new.name, _pairs(old, new)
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
        rows = _changed_rows(realm, old, new, chosen)
        counts = dict(rows.group_by(pl.nth(0).alias("change")).len().collect().iter_rows())
        for change in ("added", "removed", "changed"):
            if change in counts:
                yield name, None, f"rows {change}", None, None, counts[change]
    elif old.base.content != new.base.content:
        yield name, None, "rows differ; name a key to count them", None, None, None


def _pairs(old: Table, new: Table) -> list[tuple[Column, Column]]:
    """Each column of the new table that the old one had, with what it was."""
    former = former_columns(old, new, by_name=True)
    return [(former[after.name], after) for after in new.columns if after.name in former]


def _changed_rows(realm: RealmStore, old: Table, new: Table, key: Sequence[str]) -> pl.LazyFrame:
    """The change, the key, and then each shared column's old and new value."""
    pairs = _pairs(old, new)
    names = [after.name for _, after in pairs]
    sides = {
        "old": Scanner(realm, old).frame().select(col(b.name).alias(a.name) for b, a in pairs),
        "new": Scanner(realm, new).frame().select(col(name) for name in names),
    }
    for (side, frame), table in zip(sides.items(), (old, new), strict=True):
        if tuple(key) != table.key:
            keys.check_key(frame, key, f'the {side} "{new.name}"', "Name another with key=.")
    retyped = {after.name for before, after in pairs if before.type != after.type}
    values = [name for name in names if name not in key]
    old_rows, new_rows = (
        frame.select(
            *(col(name) for name in key),
            *(col(name).alias(f"{name} ({side})") for name in values),
            pl.lit(True).alias(f"({side})"),
        )
        for side, frame in sides.items()
    )

    def differs(name: str) -> pl.Expr:
        was, now = col(f"{name} (old)"), col(f"{name} (new)")
        types = [frame.collect_schema()[name] for frame in sides.values()]
        if name in retyped and not all(dtype.is_numeric() for dtype in types):
            was, now = was.cast(pl.String), now.cast(pl.String)
        return was.ne_missing(now)

    change = (
        pl.when(pl.col("(old)").is_null())
        .then(pl.lit("added"))
        .when(pl.col("(new)").is_null())
        .then(pl.lit("removed"))
        .when(pl.any_horizontal(False, *map(differs, values)))
        .then(pl.lit("changed"))
    )
    with explained(f'The rows of "{new.name}" cannot be compared', "Name another key with key=."):
        both = new_rows.join(
            old_rows,
            on=[col(n) for n in key],
            how="full",
            coalesce=True,
            maintain_order="left_right",
        )
        shown = [*key, *(f"{name} ({side})" for name in values for side in sides)]
        rows = both.select(change.alias(spare_name(key, "change")), *map(col, shown))
        rows = rows.filter(pl.nth(0).is_not_null())
        rows.collect_schema()
    return rows

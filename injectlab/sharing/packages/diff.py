"""What differs between two package versions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import polars as pl

from injectlab.arguments import Names, PackageName, TableName, listed
from injectlab.errors import InputError, StorageError
from injectlab.failures import explained
from injectlab.previews import previewed
from injectlab.results import listing
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.schema_drift import former_columns, former_tables
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import AttachedFile
from injectlab.store.records.tables import Column, Table
from injectlab.tables import keys
from injectlab.tables.cast import cast_exactly, differs
from injectlab.tables.columns import col, cols, unused_name
from injectlab.tables.scan import Scanner

_Row = tuple[str, str | None, str, str | None, str | None, int | None]

_OTHER_KEY = "Name another key with key=."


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
    elif _rows_differ(realm, old, new):
        yield name, None, "rows differ; name a key to count them", None, None, None


def _pairs(old: Table, new: Table) -> list[tuple[Column, Column]]:
    """Each column of the new table that the old one had, with what it was."""
    former = former_columns(old, new, by_name=True)
    return [(former[after.name], after) for after in new.columns if after.name in former]


def _sides(realm: RealmStore, old: Table, new: Table) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """The columns that both tables have, under their new names."""
    pairs = _pairs(old, new)
    return (
        Scanner(realm, old).frame().select(col(b.name).alias(a.name) for b, a in pairs),
        Scanner(realm, new).frame().select(col(after.name) for _, after in pairs),
    )


def _label_columns(names: Sequence[str], side: str) -> list[pl.Expr]:
    return [col(name).alias(f"{name} ({side})") for name in names]


def _any_differs(old: pl.LazyFrame, new: pl.LazyFrame, names: Sequence[str]) -> pl.Expr:
    """Whether a row with the labelled columns of both sides has a changed value."""
    was, now = old.collect_schema(), new.collect_schema()
    changes = (differs(col(f"{n} (old)"), was[n], col(f"{n} (new)"), now[n]) for n in names)
    return pl.any_horizontal(False, *changes)


def _rows_differ(realm: RealmStore, old: Table, new: Table) -> bool:
    """Whether any value differs from the one at the same position."""
    if old.rows != new.rows:
        return True
    was, now = _column_storage(old), _column_storage(new)
    if not (names := [a.name for b, a in _pairs(old, new) if was[b.name] != now[a.name]]):
        return False
    try:
        before, after = _sides(realm, old, new)
    except StorageError:  # The version was collected, so its record is all there is to go by.
        return old.base.content != new.base.content
    sides = before.select(_label_columns(names, "old")), after.select(_label_columns(names, "new"))
    changed = pl.concat(sides, how="horizontal").filter(_any_differs(before, after, names))
    return not changed.head(1).collect().is_empty()


def _changed_rows(realm: RealmStore, old: Table, new: Table, key: Sequence[str]) -> pl.LazyFrame:
    """The change, the key, and then each shared column's old and new value."""
    renamed = {was.name: now.name for was, now in _pairs(old, new)}
    known_keys = tuple(map(renamed.get, old.key)), new.key
    if known_keys[0] == known_keys[1] == tuple(key):
        old, new = _without_shared_files(old, new)
    before, after = _sides(realm, old, new)
    for side, frame, known in zip(("old", "new"), (before, after), known_keys, strict=True):
        if tuple(key) != known:
            keys.check_key(frame, key, f'the {side} "{new.name}"', _OTHER_KEY)
    doing = f'The rows of "{new.name}" cannot be compared'
    values = [name for name in after.collect_schema() if name not in key]
    marks = [unused_name(key, mark) for mark in ("(old)", "(new)")]
    change = (
        pl.when(col(marks[0]).is_null())
        .then(pl.lit("added"))
        .when(col(marks[1]).is_null())
        .then(pl.lit("removed"))
        .when(_any_differs(before, after, values))
        .then(pl.lit("changed"))
    )
    with explained(doing, _OTHER_KEY):
        for name in key:
            before, after = _with_one_type(before, after, name, doing)
        old_rows, new_rows = (
            frame.select(*cols(key), *_label_columns(values, side), pl.lit(True).alias(mark))
            for frame, side, mark in zip((before, after), ("old", "new"), marks, strict=True)
        )
        both = new_rows.join(
            old_rows, on=cols(key), how="full", coalesce=True, maintain_order="left_right"
        )
        shown = [*key, *(f"{name} ({side})" for name in values for side in ("old", "new"))]
        rows = both.select(change.alias(unused_name(key, "change")), *cols(shown))
        rows = rows.filter(pl.nth(0).is_not_null())
        rows.collect_schema()
    return rows


def _without_shared_files(old: Table, new: Table) -> tuple[Table, Table]:
    """Both tables without the rows that they hold in the same bytes. Those have not changed."""
    tables = old, new
    if not all(table.is_aligned(p) and p.is_trusted for table in tables for p in table.parts):
        return tables
    was, now = ({c.name: p for p in table.parts for c in p.columns} for table in tables)
    pairs = _pairs(old, new)
    if any(
        (before.in_files, before.type) != (after.in_files, after.type) for before, after in pairs
    ):
        return tables
    compared = {(id(was[b.name]), id(now[a.name])): (was[b.name], now[a.name]) for b, a in pairs}
    pieces = [
        list(zip(*([file.hash for file in part.files] for part in parts), strict=True))
        for parts in zip(*compared.values(), strict=True)
    ]
    shared = set(pieces[0]) & set(pieces[1])
    places = [[at for at, piece in enumerate(side) if piece not in shared] for side in pieces]
    if not all(places):  # A scan needs a file, so one that is shared stays on both sides.
        kept = next(piece for piece in pieces[0] if piece in shared)
        places = [
            sorted([*own, side.index(kept)]) for own, side in zip(places, pieces, strict=True)
        ]
    return old.with_places(places[0]), new.with_places(places[1])


def _with_one_type(
    old: pl.LazyFrame, new: pl.LazyFrame, name: str, doing: str
) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """Both sides with a key column in a type that holds the values of both."""
    was, now = old.collect_schema()[name], new.collect_schema()[name]
    if was != now and {was.base_type(), now.base_type()} & {pl.String, pl.Categorical, pl.Enum}:
        as_text = col(name).cast(pl.String)
        return old.with_columns(as_text), new.with_columns(as_text)
    with suppress(InputError):
        return cast_exactly(old, {name: now}, doing, _OTHER_KEY), new
    return old, cast_exactly(new, {name: was}, doing, _OTHER_KEY)

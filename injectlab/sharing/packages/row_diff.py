"""The rows that differ between two tables.

Rows are matched by their keys alone, and then compared a batch at a time. So besides one batch,
memory holds only a pair of row numbers for each row, however much has changed.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import polars as pl

from injectlab.errors import InputError
from injectlab.failures import explained
from injectlab.progress import collect
from injectlab.sharing.packages.schema_drift import former_columns
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.tables import Column, Table
from injectlab.tables import keys
from injectlab.tables.cast import cast_exactly, differs
from injectlab.tables.columns import col, unused_name
from injectlab.tables.scan import Scanner

CHANGES = ("added", "removed", "changed")
MAX_ROWS_COMPARED = 500_000
MAX_CELLS_COMPARED = 8_000_000

_OTHER_KEY = "Choose another key."
_SIDES = ("old", "new")


class RowDiff:
    """The rows that were added, removed or changed, in the columns that both tables have.

    Attributes:
        values: The columns that are compared, under their new names.
    """

    def __init__(self, realm: RealmStore, old: Table, new: Table, key: Sequence[str]) -> None:
        _check_key(realm, old, new, key)
        # The key is unique, so a row that both tables hold can match only itself.
        old, new = _without_shared_files(old, new)
        before, after = _shared_columns(realm, old, new)
        self.key = list(key)
        self.values = [name for name in after.collect_schema() if name not in key]
        doing = f'The rows of "{new.name}" cannot be compared'
        with explained(doing, _OTHER_KEY):
            for name in key:
                before, after = _with_one_type(before, after, name, doing)
            self._frames = before, after
            pairs = _match(self._frames, key, old.rows + new.rows)
            batches = list(pairs.iter_slices(MAX_ROWS_COMPARED)) or [pairs]
            self._pairs = pl.concat(map(self._differing, batches))

    def counts(self) -> dict[str, int]:
        """How many rows have each kind of change, if any do."""
        found = dict(self._pairs["change"].value_counts().iter_rows())
        return {change: found[change] for change in CHANGES if change in found}

    def rows(self) -> pl.LazyFrame:
        """The change, the key, and then each other column's old and new value."""
        both = _beside(*self._rows_at(self._pairs), [*self.key, *self.values])
        return both.select(
            pl.lit(self._pairs["change"].cast(pl.String)).alias(unused_name(self.key, "change")),
            *(pl.coalesce(_on("new", name), _on("old", name)).alias(name) for name in self.key),
            *(_on(side, name) for name in self.values for side in _SIDES),
        )

    def first(self, change: str, most: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The old and the new values of the first rows that have one kind of change."""
        pairs = self._pairs.filter(change=change).head(most)
        old, new = map(collect, self._rows_at(pairs))
        return old, new

    def _differing(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Those of the pairs whose rows differ, each with its kind of change."""
        is_changed = pl.repeat(False, pairs.height, eager=True)
        if not pairs.drop_nulls().is_empty():
            old, new = self._rows_at(pairs)
            width = max(MAX_CELLS_COMPARED // pairs.height, 1)
            for at in range(0, len(self.values), width):
                names = self.values[at : at + width]
                is_changed |= collect(_row_differs(old, new, names)).to_series()
        added, removed, changed = (pl.lit(change, pl.Enum(CHANGES)) for change in CHANGES)
        change = (
            pl.when(pl.col("old").is_null())
            .then(added)
            .when(pl.col("new").is_null())
            .then(removed)
            .when(is_changed)
            .then(changed)
        )
        return pairs.with_columns(change=change).drop_nulls("change")

    def _rows_at(self, pairs: pl.DataFrame) -> tuple[pl.LazyFrame, pl.LazyFrame]:
        return _take(self._frames[0], pairs["old"]), _take(self._frames[1], pairs["new"])


def column_pairs(old: Table, new: Table) -> list[tuple[Column, Column]]:
    """Each column of the new table that the old one had, with what it was."""
    former = former_columns(old, new, by_name=True)
    return [(former[after.name], after) for after in new.columns if after.name in former]


def any_value_differs(realm: RealmStore, old: Table, new: Table, names: Sequence[str]) -> bool:
    """Whether a value in these columns differs from the one at the same position."""
    found = _row_differs(*_shared_columns(realm, old, new), names)
    return not collect(found.filter(pl.nth(0)).head(1)).is_empty()


def _shared_columns(realm: RealmStore, old: Table, new: Table) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """The columns that both tables have, under their new names."""
    pairs = column_pairs(old, new)
    return (
        Scanner(realm, old).frame().select(col(b.name).alias(a.name) for b, a in pairs),
        Scanner(realm, new).frame().select(col(after.name) for _, after in pairs),
    )


def _check_key(realm: RealmStore, old: Table, new: Table, key: Sequence[str]) -> None:
    """Refuse a key that does not tell each table's rows apart. A table's own key does."""
    renamed = {was.name: now.name for was, now in column_pairs(old, new)}
    own_keys = list(map(renamed.get, old.key)), list(new.key)
    for at, table in enumerate((old, new)):
        if set(key) != set(own_keys[at]):
            frame, where = _shared_columns(realm, old, new)[at], f'the {_SIDES[at]} "{new.name}"'
            keys.check_key(frame, key, where, _OTHER_KEY, rows=table.rows)


def _match(frames: Sequence[pl.LazyFrame], key: Sequence[str], rows: int) -> pl.DataFrame:
    """The row numbers of each key: in the order of the new rows, and then of the removed ones."""
    names = [str(at) for at in range(len(key))]
    renamed = [col(name).alias(plain) for name, plain in zip(key, names, strict=True)]
    old, new = (
        frame.select(renamed).with_row_index(side)
        for frame, side in zip(frames, _SIDES, strict=True)
    )
    parts = zip(*(keys.split_by_key(side, names, rows) for side in (old, new)), strict=True)
    joined = (collect(now.join(was, on=names, how="full").select(_SIDES)) for was, now in parts)
    return pl.concat(joined).sort("new", "old", nulls_last=True)


def _take(frame: pl.LazyFrame, positions: pl.Series) -> pl.LazyFrame:
    """The rows at these positions, and a row of nulls for a null. It holds no other row."""
    first, last = cast(int, positions.min() or 0), cast(int, positions.max() or 0)
    between = frame.slice(first, last - first + 1)
    if positions.equals(pl.int_range(first, last + 1, dtype=pl.get_index_type(), eager=True)):
        return between
    row = unused_name(frame.collect_schema().names())
    between = between.with_row_index(row, offset=first)
    wanted = between.filter(col(row).is_in(positions.drop_nulls().implode()))
    return keys.join_in_order(positions.to_frame(row).lazy(), wanted, [row], "left").drop(row)


def _row_differs(old: pl.LazyFrame, new: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """For each position, whether a value in these columns differs."""
    was, now = old.collect_schema(), new.collect_schema()
    changes = (differs(_on("old", n), was[n], _on("new", n), now[n]) for n in names)
    return _beside(old, new, names).select(pl.any_horizontal(changes))


def _beside(old: pl.LazyFrame, new: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    labelled = (
        frame.select(col(name).alias(f"{name} ({side})") for name in names)
        for frame, side in zip((old, new), _SIDES, strict=True)
    )
    return pl.concat(labelled, how="horizontal")


def _on(side: str, name: str) -> pl.Expr:
    return col(f"{name} ({side})")


def _without_shared_files(old: Table, new: Table) -> tuple[Table, Table]:
    """Both tables without the rows that they hold in the same bytes. Those have not changed."""
    tables = old, new
    if not all(table.is_aligned(p) and p.is_trusted for table in tables for p in table.parts):
        return tables
    was, now = ({c.name: p for p in table.parts for c in p.columns} for table in tables)
    pairs = column_pairs(old, new)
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

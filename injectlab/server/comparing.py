"""The diff of two versions, cut down to what a page can show."""

from itertools import takewhile
from operator import eq

import msgspec
import polars as pl

from injectlab import display
from injectlab.errors import InputError
from injectlab.realm import Realm
from injectlab.sharing.packages.diff import diff_rows
from injectlab.sharing.packages.row_diff import RowDiff
from injectlab.tables.cast import differs

MAX_ROWS = 20
MAX_CHARACTERS_BEFORE = 20

_Cells = list[list[str | None]]
"""For each row its value or, if that changed, the old and the new one."""


def differences(realm: Realm, /, old: str, new: str) -> object:
    """What `diff` lists, and the key and the columns of each table whose rows differ."""
    changes = realm.diff(old, new).lazy().collect()
    names = changes.filter(pl.col("change").str.starts_with("rows "))["table"].to_list()
    tables = [table for table in realm.package(new).record.tables if table.name in names]
    return {
        "changes": changes,
        "tables": [{"name": t.name, "key": t.key, "columns": t.names} for t in tables],
    }


def changed_rows(realm: Realm, /, old: str, new: str, table: str, key: str) -> object:
    """How many rows were added, removed and changed, and the first of each. `key` is JSON."""
    try:
        names = list(dict.fromkeys(msgspec.json.decode(key, type=list[str])))
    except msgspec.DecodeError as error:
        raise InputError(f"The key must be a JSON list of column names: {error}.") from None
    found = diff_rows(realm.package(old), realm.package(new), table, names)
    return [
        {"change": change, "count": count} | _as_grid(found, change)
        for change, count in found.counts().items()
    ]


def _as_grid(found: RowDiff, change: str) -> dict[str, object]:
    """The key and the values of the first rows. Of changed rows, only the columns that changed."""
    old, new = found.first(change, MAX_ROWS)
    rows = old if change == "removed" else new
    columns = {name: _cells(rows.get_column(name)) for name in found.key}
    for name in found.values:
        if change != "changed":
            columns[name] = _cells(rows.get_column(name))
        elif cells := _changed_cells(old.get_column(name), new.get_column(name)):
            columns[name] = cells
    names = list(columns)[: display.MAX_COLUMNS]
    grid = list(zip(*(columns[name] for name in names), strict=True))
    return {"columns": names, "rows": grid, "more_columns": len(columns) - len(names)}


def _cells(column: pl.Series) -> _Cells:
    return [[text] for text in display.texts(column)]


def _changed_cells(old: pl.Series, new: pl.Series) -> _Cells | None:
    """A column's cells, or None if no value in it changed."""
    both = pl.DataFrame({"old": old, "new": new})
    changed = both.select(differs(pl.nth(0), old.dtype, pl.nth(1), new.dtype)).to_series()
    if not changed.any():
        return None
    cells, former = _cells(new), display.texts(old)
    for at in changed.arg_true():
        was, now = former[at], cells[at][0]
        look_alike = was is not None and now is not None and was.split() == now.split()
        cells[at] = _told_apart(old[at : at + 1], new[at : at + 1]) if look_alike else [was, now]
    return cells


def _told_apart(old: pl.Series, new: pl.Series) -> list[str | None]:
    """Two values in quotes and with escapes, from just before where they first differ."""
    texts = [repr(value.to_list()[0]) for value in (old, new)]
    same = sum(1 for _ in takewhile(bool, map(eq, *texts)))
    start = max(same - MAX_CHARACTERS_BEFORE, 0)
    return display.texts(pl.Series(f"…{text[start:]}" if start else text for text in texts))

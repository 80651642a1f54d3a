"""The diff of two versions, cut down to what a page can show."""

import msgspec
import polars as pl

from injectlab import display
from injectlab.errors import InputError
from injectlab.realm import Realm
from injectlab.tables.cast import differs

MAX_ROWS = 20

_CHANGES = ("added", "removed", "changed")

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
    rows = realm.diff(old, new, table=table, key=names).lazy()
    key_width = len(names or realm.package(new).require(table).key)
    firsts = (rows.filter(pl.nth(0) == change).head(MAX_ROWS) for change in _CHANGES)
    counted, *shown = pl.collect_all([rows.group_by(pl.nth(0).alias("change")).len(), *firsts])
    counts = dict(counted.iter_rows())
    return [
        {"change": change, "count": counts[change]} | _as_grid(change, first, key_width)
        for change, first in zip(_CHANGES, shown, strict=True)
        if change in counts
    ]


def _as_grid(change: str, rows: pl.DataFrame, key_width: int) -> dict[str, object]:
    """The key and the values of some rows. Of changed rows, only the columns that changed."""
    keys, values = rows.get_columns()[1 : 1 + key_width], rows.get_columns()[1 + key_width :]
    columns = {column.name: _cells(column) for column in keys}
    for old, new in zip(values[::2], values[1::2], strict=True):
        name = new.name.removesuffix(" (new)")
        if change != "changed":
            columns[name] = _cells(new if change == "added" else old)
        elif any(changed := _changed(old, new)):
            pairs = zip(_cells(old), _cells(new), changed, strict=True)
            columns[name] = [was + now if is_changed else now for was, now, is_changed in pairs]
    names = list(columns)[: display.MAX_COLUMNS]
    cells = list(zip(*(columns[name] for name in names), strict=True))
    return {"columns": names, "rows": cells, "more_columns": len(columns) - len(names)}


def _cells(column: pl.Series) -> _Cells:
    return [[text] for text in display.texts(column)]


def _changed(old: pl.Series, new: pl.Series) -> list[bool]:
    both = pl.DataFrame({"old": old, "new": new})
    return both.select(differs(pl.nth(0), old.dtype, pl.nth(1), new.dtype)).to_series().to_list()

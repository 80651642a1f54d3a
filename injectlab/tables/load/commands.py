"""`load_table`: write the source's rows to files, then put those files in a local table."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Annotated, Literal, Unpack, get_args

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import Names, Role, TableName, listed
from injectlab.errors import InputError, RefusedError
from injectlab.progress import collect
from injectlab.readers import Data, ReadOptions
from injectlab.results import Outcome
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.names import check_new_name
from injectlab.store.records.base import DataFile, fingerprint, new_id
from injectlab.store.records.tables import KeyedColumns, Lookup, Part, Table
from injectlab.tables import keys
from injectlab.tables.columns import cols, identify
from injectlab.tables.derived.recompute import after_append, with_additions
from injectlab.tables.load.batches import all_batches, with_batches
from injectlab.tables.load.compact import append_files
from injectlab.tables.load.load_log import as_asset_date, with_load
from injectlab.tables.load.schema import current_names, fit_to_table
from injectlab.tables.load.source import LoadSource
from injectlab.tables.load.upsert import upsert_files
from injectlab.tables.provenance import origins_in
from injectlab.tables.scan import Scanner, scan_own
from injectlab.wording import count, quoted

Mode = Literal["replace", "append", "upsert"]

_FIX_KEY = "Nothing was changed. Correct the rows, or choose another key (an empty one for none)."


def load_table(
    project: OpenProject,
    /,
    name: TableName,
    data: Annotated[Data, Role.VALUE, Role.PATH],
    mode: Mode = "replace",
    key: Names | None = None,
    *,
    batch: str | int | date | None = None,
    asset_date: date | str | None = None,
    **options: Unpack[ReadOptions],
) -> Outcome:
    """Load files, a database table or a frame into a local table.

    Rows are streamed, so the table may be larger than memory. Derived columns are computed
    again, and added columns are matched by key. Loading the same rows again changes nothing.

    Args:
        name: The table. It is created if it is missing.
        data: A file, a folder, a pattern, a database URI, or a Polars, pandas or Arrow frame.
        mode: Replace the rows, append to them, or upsert: update by key and append the rest.
        key: Columns that tell rows apart. They are checked, and remembered for later loads.
        batch: An id for these rows. A table takes each batch only once. Without an id, each
            file's content counts as a batch.
        asset_date: The day that these rows are for, as subscribers see it. By default, today.

    Returns:
        A summary of the load, with notes on how the data was read.

    Raises:
        NotFoundError: There is no such file, or the data lacks a column of the key.
        InputError: The data cannot be read, does not fit the table's columns and types, or has a
            null or duplicate key.
        RefusedError: The table is injected, or a derived column needs a column that the new rows
            lack.

    Examples:
        >>> retail = realm.project("retail")
        >>> stores = pl.DataFrame({"id": [1, 2], "city": ["Oslo", "Lima"]})
        >>> print(retail.load_table("stores", stores, key="id"))
        Loaded table "stores": 2 rows, 2 columns.
        >>> more = pl.DataFrame({"id": [3], "city": ["Pune"]})
        >>> print(retail.load_table("stores", more, mode="append"))
        Appended 1 row to "stores": now 3 rows, 2 columns.
    """
    day, batch_id = as_asset_date(asset_date), "" if batch is None else str(batch)
    if mode not in get_args(Mode):
        raise InputError(f"{mode!r} is not a mode. Use one of {quoted(get_args(Mode))}.")
    source = LoadSource(name, data, options, by_content=not batch_id and mode != "upsert")
    return project.change(partial(_load, source, mode, key, batch_id, day))


def _load(
    source: LoadSource, mode: Mode, key: Names | None, batch: str, day: date | None, draft: Draft
) -> Outcome:
    """Write the rows and put them in the table. This runs again if someone commits first."""
    name, old = source.name, writable(draft, source.name)
    extends = None if mode == "replace" else old
    held = set(all_batches(draft, extends) if extends else ())
    if batch in held:
        return _already_held(name, f'batch "{batch}"')
    written = source.write(draft, extends, held)
    if written.files is None:
        return _already_held(name, "this file's content")
    batches = (batch,) if batch else written.batches
    new = put_rows(draft, name, written.files, mode, key, batches, day)
    draft.put(new.with_origins(origins_in(draft.realm, source.data)))
    notes = [*written.notes, *added_column_notes(new)]
    if old and old.key and not new.key and key is None:
        notes.append(f"The table no longer has a key: the new rows lack {quoted(old.key)}.")
    return Outcome(summary(old, new, mode), notes, tables=[name])


def put_rows(
    draft: Draft,
    name: str,
    rows: tuple[DataFile, ...],
    mode: Mode = "replace",
    key: Names | None = None,
    batches: tuple[str, ...] = (),
    asset_date: date | None = None,
) -> Table:
    """Replace or extend a local table's rows with files that this project has written."""
    old = writable(draft, name)
    frame = scan_own(draft.project, rows)
    renames = current_names(old, frame)
    frame = frame.rename(renames)
    names = frame.collect_schema().names()
    if not names:
        raise InputError(f'Table "{name}" cannot be loaded: the data has no columns.')
    inherited = old.key if old and (mode != "replace" or set(old.key) <= set(names)) else ()
    chosen = inherited if key is None else tuple(renames.get(n, n) for n in listed(key))
    if mode == "upsert" and not chosen:
        raise InputError(f'An upsert into "{name}" needs a key. Name its columns with key=.')
    if chosen:
        where = f'the new rows of "{name}"'
        draft.once((rows, chosen), lambda: keys.check_key(frame, chosen, where, _FIX_KEY))

    if old is None or mode == "replace":
        new, updated = replace_rows(draft, old, name, rows, chosen), None
    else:
        new, updated = _add_rows(draft, old, fit_to_table(draft, old, rows), mode, chosen)
    new = with_load(draft, old, new, rows, asset_date, replaces=mode == "replace", updated=updated)
    new = with_batches(draft, new, batches)
    draft.put(new)
    return new


def writable(state: State, name: str) -> Table | None:
    """Return the local table of this name, or None if the name is free. Refuse an injected one."""
    table = state.get(Table, name)
    if table is None:
        check_new_name(Table.kind, name, state.names(Table))
    elif table.package:
        raise RefusedError(
            f'Table "{name}" was injected from {table.package} and is read-only. Load the rows '
            "under another name, or use %detach_table first."
        )
    return table


def added_column_notes(table: Table) -> list[str]:
    """A note for each added column that was computed on earlier rows, or has unlabelled rows."""
    lines = []
    for part in table.additions:
        column = f'Column {quoted(part.names)} of "{table.name}"'
        match part.recipe:
            case KeyedColumns(computed_on=on) if on != table.version_label:
                lines.append(f"{column} is carried by key; it was computed on {on}.")
            case Lookup(unmatched=rows) if rows:
                lines.append(f"{column} is null in {count(rows, 'row')} with unmatched values.")
    return lines


def replace_rows(
    draft: Draft, old: Table | None, name: str, rows: tuple[DataFile, ...], key: tuple[str, ...]
) -> Table:
    """Return the table with these rows in place of its own. The caller must check the key."""
    frame = scan_own(draft.project, rows)
    renames = current_names(old, frame)
    stored = {present: earlier for earlier, present in renames.items()}
    columns = identify(frame.rename(renames).collect_schema(), old.columns if old else ())
    content = fingerprint([file.hash for file in rows])
    base = Part(tuple(replace(c, stored=stored.get(c.name)) for c in columns), rows, content)
    key = tuple(renames.get(name, name) for name in key)
    if old is None:
        return Table(name, new_id(), (base,), key)
    is_same = content == old.base.content and base.columns == old.base.columns
    if is_same and not Scanner.of(draft.project, old).faults(old.base):
        base = old.base
    new = replace(old, parts=(base,), key=key, version=old.version + (not is_same))
    return with_additions(draft, replace(new, batches=(), older_batches=()), old.additions)


def _add_rows(
    draft: Draft, old: Table, rows: tuple[DataFile, ...], mode: Mode, key: tuple[str, ...]
) -> tuple[Table, pl.Series | None]:
    """Append or upsert. Return the table, and the positions of the rows that an upsert matched."""
    project, base, updated = draft.project, old.base, None
    in_files = {column.name: column.in_files for column in base.columns}
    stored_key = [in_files[name] for name in key]
    if key and key != old.key:
        keys.check_key(Scanner.of(project, old).part(base), key, f'table "{old.name}"', _FIX_KEY)

    if not any(file.rows for file in rows):
        files = base.files
    elif mode == "upsert":
        files, updated = upsert_files(draft, base.files, rows, stored_key)
    else:
        if key:
            _check_keys_are_new(scan_own(project, base.files), scan_own(project, rows), stored_key)
        files = append_files(draft, base.files, rows)
    if files == base.files:
        return with_additions(draft, replace(old, parts=(base,), key=key), old.additions), updated

    how = [mode, sorted(stored_key)] if mode == "upsert" else mode
    content = fingerprint(base.content, how, [file.hash for file in rows])
    base = replace(base, files=files, content=content)
    new = replace(old, parts=(base,), key=key, version=old.version + 1)
    if mode == "append":
        return after_append(draft, old, new, rows), None
    return with_additions(draft, new, old.additions), updated


def _check_keys_are_new(old: pl.LazyFrame, new: pl.LazyFrame, key: Sequence[str]) -> None:
    taken = collect(old.select(cols(key)).join(new, on=cols(key), how="semi").head(1))
    if taken.height:
        raise InputError(
            f"The rows cannot be appended: the table already has the key "
            f"{keys.format_key(key, taken.row(0))}, and a duplicate is not allowed. Nothing was "
            'changed. To update rows, use mode="upsert".'
        )


def _already_held(name: str, what: str) -> Outcome:
    again = "To add the rows again, give them a new batch id."
    return Outcome(f'Table "{name}" already holds {what}. {again}', tables=[name])


def summary(old: Table | None, new: Table, mode: Mode) -> str:
    """What a load did, in a sentence."""
    size = f"{count(new.rows, 'row')}, {count(len(new.columns), 'column')}"
    if old and old.content == new.content:
        return f'Table "{new.name}" is unchanged: {size}.'
    if old is None or mode == "replace":
        return f'{"Replaced" if old else "Loaded"} table "{new.name}": {size}.'
    verb = "Appended" if mode == "append" else "Updated by key and added"
    return f'{verb} {count(new.rows - old.rows, "row")} to "{new.name}": now {size}.'

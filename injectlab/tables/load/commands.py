"""`load_table`: write the source's rows to files, then put those files in a local table."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Annotated, Unpack, get_args

from msgspec.structs import replace

from injectlab.arguments import Names, Role, TableName
from injectlab.errors import InputError
from injectlab.readers import Data, ReadOptions
from injectlab.results import RowChanges
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import Compression
from injectlab.store.records.tables import Table
from injectlab.tables.describe import with_descriptions
from injectlab.tables.load.corrections import IfChanged, new_batch, new_files
from injectlab.tables.load.file_dates import by_date, file_dates
from injectlab.tables.load.load_log import as_asset_date
from injectlab.tables.load.put import LoadRequest, Mode, added_column_notes, load_files
from injectlab.tables.load.rewrite import RowEdit
from injectlab.tables.load.settings import with_decimal_places
from injectlab.tables.load.source import LoadSource
from injectlab.tables.provenance import is_query_result, origins_in
from injectlab.wording import count, dimensions, quoted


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
    replace_where: str | None = None,
    if_changed: IfChanged | None = None,
    evolve: bool = True,
    compression: Compression | None = None,
    **options: Unpack[ReadOptions],
) -> RowChanges:
    """Load files, a database table or a frame into a local table.

    Rows are streamed, so the table may be larger than memory. Derived columns are computed
    again, and added columns are matched by key. Loading the same rows again changes nothing.
    Rows that are added to a table are read with the options of its first load.

    Args:
        name: The table. It is created if it is missing.
        data: A file, a folder, a pattern, a database URI, or a Polars, pandas or Arrow frame.
        mode: Replace the rows, append to them, or upsert: update by key and append the rest.
        key: Columns that tell rows apart. They are checked, and remembered for later loads.
        batch: An id for these rows. A table takes each batch only once. Without an id, each
            file's content counts as a batch.
        asset_date: The day that these rows are for, as subscribers see it, or "today". By default
            it is today, but a file that is appended from a folder or a pattern has the date in
            its path, such as 2026-03-01.
        replace_where: Replace only the rows for which this SQL condition holds, such as one day's.
            The new rows go at the end, and each must meet the condition.
        if_changed: What to do with a known batch id or file whose rows are now different: replace
            its earlier rows, append the new ones too, or skip it. By default it is refused. A
            file that has only grown gives its new rows. A file that you name by itself counts as
            a new delivery, unless you set this.
        evolve: Let added rows bring a new column, lack one, or widen a type. False refuses that.
        compression: How this load and later ones compress their files. The default, lz4, reads
            fastest. zstd makes smaller files, for a slow disk.

    Returns:
        A summary with notes on how the data was read, and the numbers of rows in `added`,
        `changed` and `removed`.

    Raises:
        NotFoundError: There is no such file, or the data lacks a column of the key.
        InputError: The data cannot be read, does not fit the table's columns and types, has a
            null or duplicate key, or corrects an earlier load without `if_changed`.
        RefusedError: The table is injected or derived, or a derived column or table cannot be
            computed from the new rows.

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
    if replace_where is not None and mode != "replace":
        raise InputError(f"replace_where does not go with mode={mode!r}. Leave one of them out.")
    if if_changed not in (None, *get_args(IfChanged)):
        raise InputError(f"if_changed is one of {quoted(get_args(IfChanged))}, not {if_changed!r}.")
    source = LoadSource(name, data, options, compression, evolve)
    request = LoadRequest(mode, key, day, replace_where, evolve)
    return project.change(partial(_load, source, request, batch_id, if_changed))


def _load(
    source: LoadSource, request: LoadRequest, batch: str, if_changed: IfChanged | None, draft: Draft
) -> RowChanges:
    """Write the rows and put them in the table. This runs again if someone commits first."""
    name, old = source.name, request.target(draft, source.name)
    if batch or request.mode == "upsert" or not source.paths:
        rows = new_batch(draft, source, old, request, batch, if_changed)
    else:
        rows = new_files(draft, source, old, request, if_changed)
    if rows.written is None:
        what = f'batch "{batch}"' if batch else "this file's content"
        what = "earlier rows of these files" if rows.notes and not batch else what
        again = "To add the rows again, give them a new batch id."
        return RowChanges(
            f'Table "{name}" already holds {what}. {again}', rows.notes, tables=[name]
        )
    if old and source.compression not in (None, old.compression):
        draft.put(replace(draft.require(Table, name), compression=source.compression))
    dated = []
    if not batch and (dates := file_dates(source, request)):
        dated = by_date(zip(rows.written.rows_of, rows.batches, strict=True), dates)
    new, edit, changes = load_files(
        draft, name, rows.files, request, rows.batches, rows.replaced, dated
    )
    if old and not edit and new.compression != old.compression:
        new = replace(new, parts=(new.base.with_files(rows.files), *new.additions))
    if not edit or (new.reading is None and rows.written.rows):
        new = replace(new, reading=rows.written.settings)
    else:
        new = with_decimal_places(new, rows.written.settings)
    new = replace(new, compression=source.compression or new.compression)
    new = with_descriptions(new, rows.written.descriptions)
    draft.put(new.with_origins(origins_in(draft.realm, source.data)))
    notes = [*changes, *rows.notes, *rows.written.notes, *added_column_notes(new)]
    if days := sorted({str(part.day) for part in dated if part.day}):
        notes.append(f"Dated by the files' paths: {quoted(days, most=3)} (asset_date).")
    if old and old.key and not new.key and request.key is None:
        notes.append(f"The table no longer has a key: the new rows lack {quoted(old.key)}.")
    if not request.extends and is_query_result(source.data):
        notes.append("This is a copy of the query's result. %derive_table keeps one up to date.")
    return describe_load(old, new, edit, notes)


def describe_load(
    old: Table | None, new: Table, edit: RowEdit | None = None, notes: Sequence[str] = ()
) -> RowChanges:
    """What a load did. Without an `edit`, it replaced all the rows."""
    name, size = new.name, dimensions(new.rows, len(new.columns))
    result = partial(RowChanges, notes=notes, tables=[name])
    if old and old.content == new.content:
        return result(f'Table "{name}" is unchanged: {size}.')
    if old is None or edit is None:
        summary = f'{"Replaced" if old else "Loaded"} table "{name}": {size}.'
        return result(summary, added=new.rows, removed=old.rows if old else 0)
    removed = len(edit.removed)
    added = new.rows - old.rows + removed
    if removed:
        did = f"Removed {count(removed, 'row')} and added {added:,} in"
    elif len(edit.matched):
        did = f"Changed {count(edit.changed, 'row')} and added {added:,} in"
    else:
        did = f"Appended {count(added, 'row')} to"
    return result(
        f'{did} "{name}": now {size}.', added=added, changed=edit.changed, removed=removed
    )

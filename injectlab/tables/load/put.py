"""Putting files that a project has written into one of its tables, by each mode of loading."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Literal, NamedTuple

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import Names, listed
from injectlab.errors import InputError, RefusedError
from injectlab.progress import collect
from injectlab.store.files.row_hashes import hash_rows
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.names import check_new_name
from injectlab.store.records.base import DataFile, fingerprint, new_id
from injectlab.store.records.batches import UNPLACED, Batch
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.tables import KeyedColumns, Lookup, Part, Table
from injectlab.tables import keys, sql
from injectlab.tables.columns import identify
from injectlab.tables.derived.recompute import with_additions
from injectlab.tables.load.batches import (
    all_batches,
    find_batches,
    move_batches_up,
    with_batches,
    with_only_batches,
)
from injectlab.tables.load.compact import append_files
from injectlab.tables.load.compare import has_same_rows
from injectlab.tables.load.load_log import DatedRows, with_load, with_loads
from injectlab.tables.load.rewrite import RowEdit, find_rows, remove_rows
from injectlab.tables.load.schema import Fit, current_names, fit_to_table
from injectlab.tables.load.upsert import find_taken_key, stored_key, upsert_rows
from injectlab.tables.positions import no_positions
from injectlab.tables.scan import Scanner, scan_own
from injectlab.wording import count, quoted

Mode = Literal["replace", "append", "upsert"]

_FIX_KEY = "Nothing was changed. Correct the rows, or choose another key (an empty one for none)."


@dataclass(frozen=True)
class LoadRequest:
    """How a load is to put its rows in the table. `load_table` describes each field."""

    mode: Mode = "replace"
    key: Names | None = None
    asset_date: date | None = None
    replace_where: str | None = None
    evolve: bool = False

    @property
    def extends(self) -> bool:
        """Whether the rows join those of the table, rather than replacing them all."""
        return self.mode != "replace" or self.replace_where is not None

    def target(self, state: State, name: str) -> Table | None:
        """The table of this name, if there is one. Refuse one that cannot take such a load."""
        return writable(state, name) if self.extends else replaceable(state, name)


class Loaded(NamedTuple):
    """The table after a load. `edit` says what became of its rows, unless all were replaced."""

    table: Table
    edit: RowEdit | None
    notes: Sequence[str]


def put_rows(
    draft: Draft,
    name: str,
    rows: tuple[DataFile, ...],
    mode: Mode = "replace",
    key: Names | None = None,
    asset_date: date | None = None,
    *,
    evolve: bool = False,
) -> Table:
    """Make files that this project wrote the rows of a local table, or add them to it."""
    return load_files(draft, name, rows, LoadRequest(mode, key, asset_date, evolve=evolve)).table


def load_files(
    draft: Draft,
    name: str,
    rows: tuple[DataFile, ...],
    request: LoadRequest,
    batches: Sequence[Batch] = (),
    replaced: Collection[Batch] = (),
    dated: Sequence[DatedRows] = (),
) -> Loaded:
    """As `put_rows`. The rows are those of `batches`, and take the place of the `replaced`.

    With `dated`, each of those counts as a load of its own.
    """
    old = request.target(draft, name)
    frame = scan_own(draft.project, rows)
    renames = current_names(old, frame)
    names = frame.rename(renames).collect_schema().names()
    if not names:
        raise InputError(f'Table "{name}" cannot be loaded: the data has no columns.')
    inherited = old.key if old and (request.extends or set(old.key) <= set(names)) else ()
    key = (
        inherited if request.key is None else tuple(renames.get(n, n) for n in listed(request.key))
    )
    if request.mode == "upsert" and not key:
        raise InputError(f'An upsert into "{name}" needs a key. Name its columns with key=.')
    if key:
        draft.once((rows, key), partial(check_new_key, draft, old, name, rows, key, renames))

    if old is None or not request.extends:
        new, edit, notes, first = replace_rows(draft, old, name, rows, key), None, [], 0
        if request.replace_where is not None:
            _check_inside(draft, new, request.replace_where)
    else:
        fit = fit_to_table(draft, old, rows, evolve=request.evolve)
        new, edit = _add_rows(draft, old, fit, request, key, _positions(replaced))
        notes, first = (
            [*fit.notes, *_missing_notes(fit, request.mode)],
            old.rows - len(edit.removed),
        )
        if replaced:
            new = with_only_batches(
                draft, new, [b for b in all_batches(draft, new) if b not in replaced]
            )
        new = move_batches_up(draft, new, edit.removed)
    # An upsert adds fewer rows than it is given.
    placed = [replace(b, start=first + b.start, end=min(first + b.end, new.rows)) for b in batches]
    if old and edit and request.replace_where is not None and first == new.rows:
        placed = _at_matching_rows(draft, new, batches, request.replace_where)
    if dated:
        new = with_loads(draft, old, new, dated, edit)
    else:
        new = with_load(draft, old, new, rows, request.asset_date, edit)
    new = with_batches(draft, new, placed)
    draft.put(new)
    return Loaded(new, edit, notes)


def writable(state: State, name: str) -> Table | None:
    """As `replaceable`, for a change to some of the rows. Refuse a linked table too."""
    table = replaceable(state, name)
    if table and table.base.link:
        raise RefusedError(
            f'Table "{name}" is linked to "{table.base.link.location}", which injectlab never '
            "changes. Change the data there and use %refresh, or copy it with %load_table first."
        )
    return table


def replaceable(state: State, name: str) -> Table | None:
    """Return the local table of this name, or None if the name is free. Refuse an injected one.

    A derived table is refused too.
    """
    table = state.get(Table, name)
    if table is None:
        check_new_name(Table.kind, name, state.names(Table))
    elif table.package:
        raise RefusedError(
            f'Table "{name}" was injected from {table.package} and is read-only. Load the rows '
            "under another name, or use %detach_table first."
        )
    elif derivation := state.get(Derivation, name):
        raise RefusedError(
            f'Table "{name}" is derived from {quoted(derivation.reads) or "a query"}, so its rows '
            "cannot be changed directly. Change its inputs, or redefine it with %derive_table. "
            f"%detach_table {name} makes it an ordinary table."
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


def reusable_files(draft: Draft, table: Table | None) -> tuple[DataFile, ...]:
    """The files that a load which replaces the table may keep, where they hold its rows."""
    is_sound = (
        table
        and table.base.files
        and not table.package
        and not Scanner.of(draft.project, table).faults(table.base)
    )
    return table.base.files if table and is_sound else ()


def replace_rows(
    draft: Draft,
    old: Table | None,
    name: str,
    rows: tuple[DataFile, ...],
    key: tuple[str, ...],
    renames: Mapping[str, str] | None = None,
) -> Table:
    """The table with these rows in place of its own. The key is taken to have been checked.

    `renames` has the table's names for columns of the files. By default they are worked out.
    """
    frame = scan_own(draft.project, rows)
    if renames is None:
        renames = current_names(old, frame)
        key = tuple(renames.get(name, name) for name in key)
    stored = {present: earlier for earlier, present in renames.items()}
    columns = identify(frame.rename(renames).collect_schema(), old.columns if old else ())
    content = fingerprint([file.hash for file in rows])
    base = Part(tuple(replace(c, stored=stored.get(c.name)) for c in columns), rows, content)
    if old is None:
        return Table(name, new_id(), (base,), key)
    scanner = Scanner.of(draft.project, old)
    is_same = base.columns == old.base.columns and has_same_rows(scanner, base, old.base)
    if is_same:
        base = replace(base, content=old.base.content) if scanner.faults(old.base) else old.base
    new = replace(old, parts=(base,), key=key, version=old.version + (not is_same))
    return with_additions(draft, new.without_batches(), old.additions)


def with_files(draft: Draft, old: Table, files: tuple[DataFile, ...], content: str) -> Table:
    """The table with other rows, and with its derived and added columns brought up to date."""
    base = replace(old.base.with_files(files), content=content)
    return with_additions(
        draft, replace(old, parts=(base,), version=old.version + 1), old.additions
    )


def check_new_key(
    draft: Draft,
    old: Table | None,
    name: str,
    rows: tuple[DataFile, ...],
    key: tuple[str, ...],
    renames: Mapping[str, str],
) -> None:
    """Check the new rows' key. Files that the table has already are known to have no duplicates."""
    known = set(old.base.files) if old and old.key == key else set()
    fresh, kept = [f for f in rows if f not in known], [f for f in rows if f in known]
    if old and fresh and find_taken_key(draft, old, kept, fresh):
        fresh = list(rows)  # For the whole account of the duplicates.
    if fresh:
        frame = scan_own(draft.project, fresh).rename(renames)
        keys.check_key(frame, key, f'the new rows of "{name}"', _FIX_KEY)


def _positions(batches: Collection[Batch]) -> pl.Series:
    ranges = (pl.int_range(batch.start, batch.end, eager=True) for batch in batches)
    return pl.concat([no_positions(), *ranges]).unique().sort()


def _at_matching_rows(
    draft: Draft, table: Table, batches: Sequence[Batch], where: str
) -> list[Batch]:
    """What to record of batches whose rows the table had already, where a condition holds."""
    if not batches:
        return []
    positions, _ = find_rows(draft, table, where)
    first = positions[0] if len(positions) else table.rows
    if len(positions) and positions[-1] - first >= len(positions):  # A batch is one range of rows.
        first, batches = 0, [replace(b, start=UNPLACED, end=UNPLACED) for b in batches]
    known = find_batches(draft, table, [batch.id for batch in batches])
    placed = (replace(b, start=first + b.start, end=first + b.end) for b in batches)
    return [batch for batch in placed if batch not in known]


def _missing_notes(fit: Fit, mode: Mode) -> list[str]:
    effect = "updated rows keep their values" if mode == "upsert" else "it is null in them"
    return [f"The new rows lack column {quoted(fit.missing)}: {effect}."] if fit.missing else []


def _add_rows(
    draft: Draft, old: Table, fit: Fit, request: LoadRequest, key: tuple[str, ...], gone: pl.Series
) -> tuple[Table, RowEdit]:
    """The table with rows that were appended or upserted, and without those at `gone`."""
    table, rows, where = replace(fit.table, key=key), fit.rows, request.replace_where
    if key and key != old.key:
        all_rows = Scanner.of(draft.project, table).part(table.base)
        keys.check_key(all_rows, key, f'table "{old.name}"', _FIX_KEY)
    if where is not None:
        matching, is_same = _find_replaced(draft, table, rows, where)
        if is_same and gone.is_empty():
            rows = ()
        else:
            gone = pl.concat([gone, matching]).unique().sort()
    edit = remove_rows(draft, table, gone)
    if any(file.rows for file in rows):
        left = table.with_base(edit.files)
        if request.mode == "upsert":
            upserted = upsert_rows(draft, left, rows, fit.missing)
            edit = RowEdit(upserted.files, upserted.matched, upserted.changed, gone)
        else:
            edit = edit.with_files(
                _append(draft, left, tuple(f for f in edit.files if f.rows), rows)
            )
    if edit.files == old.base.files and table.base == old.base:
        return with_additions(draft, table.with_base(edit.files), old.additions), edit
    if gone.is_empty():
        how = (
            ["upsert", sorted(stored_key(table)), *fit.missing]
            if request.mode == "upsert"
            else "append"
        )
        content = fingerprint(table.base.content, how, [file.hash for file in rows])
    else:
        content = fingerprint([file.hash for file in (*edit.files, *table.base.schema_files)])
    return with_files(draft, table, edit.files, content), edit


def _append(
    draft: Draft, table: Table, files: tuple[DataFile, ...], rows: tuple[DataFile, ...]
) -> tuple[DataFile, ...]:
    if table.key and (taken := find_taken_key(draft, table, files, rows)):
        raise InputError(
            f"The rows cannot be appended: the table already has the key {taken}, and a "
            'duplicate is not allowed. Nothing was changed. To update rows, use mode="upsert".'
        )
    return append_files(draft, files, rows, table)


def _find_replaced(
    draft: Draft, table: Table, rows: tuple[DataFile, ...], where: str
) -> tuple[pl.Series, bool]:
    """The positions of the rows for which a condition holds, and whether the new are the same."""
    new, loaded = table.with_base(rows), table.with_base(table.base.files)
    named = sql.outline_expression(where).identifiers
    if own := [name for name in table.names if name in named and name not in loaded.names]:
        raise InputError(
            f"replace_where cannot use column {quoted(own)}, which was derived or added: the new "
            "rows do not have it. Nothing was changed. Write the condition on loaded columns."
        )
    _check_inside(draft, new, where)
    positions, _ = find_rows(draft, loaded, where)
    if len(positions) != new.rows:
        return positions, False
    _, before = find_rows(draft, loaded, where, loaded.names)
    after = collect(Scanner.of(draft.project, new).part(new.base))
    return positions, hash_rows(before[:, 1:]).equals(hash_rows(after))


def _check_inside(draft: Draft, new: Table, where: str) -> None:
    if outside := new.rows - len(find_rows(draft, new, where)[0]):
        raise InputError(
            f"{count(outside, 'row')} of the new ones would be outside replace_where={where!r}. "
            "Nothing was changed. Leave them out, or widen the condition."
        )

"""Applying a workbook to a project, and recording what was made from it."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count as numbers
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InjectlabError, InputError, NotFoundError, RefusedError
from injectlab.readers import sheets
from injectlab.readers.options import checked
from injectlab.readers.sources import reading_file
from injectlab.readers.text_table import TextTable
from injectlab.store.records.base import fingerprint
from injectlab.store.records.tables import Lookup, Part, Table
from injectlab.store.records.workbooks import Labels, Method, Sweep, Use, Workbook
from injectlab.store.stamps import stamp_file, stamped_path
from injectlab.store.state import State
from injectlab.store.transactions import Draft
from injectlab.tables.columns import col, identify, require_columns
from injectlab.tables.deriving import check_own, put_parts
from injectlab.tables.loading import carried, put_rows, summary, writable
from injectlab.tables.scanning import scan
from injectlab.tables.workbooks.layouts import LabelSheet, Target
from injectlab.wording import count, quoted

_SUFFIXES = {"decode": "_label", "band": "_band"}
_MOST_SHOWN = 10


class Application:
    """One opening of a workbook, within one edit.

    Attributes:
        notes: What the user should know of it.
        made: What has been made from it so far.
        columns: The columns of the sheets that were loaded.
    """

    def __init__(self, draft: Draft, path: str | os.PathLike[str]) -> None:
        self._draft, self.path = draft, Path(path).expanduser()
        if not self.path.is_file():
            raise NotFoundError(f'No workbook "{path}". Paths are relative to {Path.cwd()}.')
        self._stamp = stamp_file(draft.realm.root, path)  # First, so that no change goes unseen.
        with reading_file(self.path):
            self._book = sheets.Workbook(self.path)
        self.notes: list[str] = []
        self.made: list[Use] = []
        self.columns: set[str] = set()

    def label(
        self, method: Method, table: str, column: str, sheet: str | None, name: str | None
    ) -> None:
        """Add or replace a label column. With no `sheet`, the one for that column is found."""
        columns = self._draft.require(Table, table).names
        require_columns([column], columns, f'table "{table}"')
        if sheet is None:
            candidates = [s for s in self._label_sheets if s.method == method]
            candidates = candidates or self._label_sheets
        else:
            candidates = [self._label_sheet(self._sheet(sheet))]
        found = [
            (source, target)
            for source, target, meant in _matches(candidates, table, columns)
            if meant == column
        ]
        if not found and len(candidates) == 1 and not candidates[0].names_columns:
            found = [(candidates[0], target) for target in candidates[0].groups]
        if not found:
            names = quoted(source.name for source in candidates)
            raise NotFoundError(
                f'"{self.path.name}" has nothing for column "{column}" in {names or "any sheet"}. '
                "Name a sheet after the column, or choose one with sheet."
            )
        if not self._label(method, table, column, name, *_only(found, table, column)):
            raise InputError(f'The sheet "{found[0][0].name}" has no labels. Fill them in.')

    def load(self, sheet: str, table: str, options: dict[str, Any]) -> None:
        """Make a sheet the rows of a table. `schema` may also name columns of other sheets."""
        draft, source = self._draft, self._sheet(sheet)
        old, notes, given = writable(draft, table), list[str](), checked(options)
        with reading_file(self.path):
            cells = self._book.cells({**given, "sheet": source.name}, notes)
            names = {name for batch in cells.batches() for name in batch.columns}
            self.columns |= names
            schema = {name: t for name, t in given.get("schema", {}).items() if name in names}
            rows = TextTable(cells, {**given, "schema": schema})
            new = put_rows(draft, table, rows.store(draft.write))
        self.notes += [summary(old, new, "replace"), *notes, *rows.notes(), *carried(new)]
        self.made.append(
            Use("load", source.name, table, None, _hash(source), new.base.content, options)
        )

    def sweep(self, sweep: Sweep, *, done: Iterable[Use] = ()) -> None:
        """Apply every sheet that fits, leaving alone the columns and tables that are `done`."""
        skipped = {(use.table, use.column) for use in done}
        fitting = set()
        if sweep.method == "load":
            for source in self._data_sheets:
                fitting.add(source.name)
                if ((name := sweep.prefix + source.name.strip()), None) not in skipped:
                    self.load(source.name, name, sweep.options)
            left_out = [name for name in self._book.sheet_names if name not in fitting]
            cause = "as empty, hidden or notes"
        else:
            candidates = [source for source in self._label_sheets if source.method == sweep.method]
            for table in self._draft.all(Table):
                if sweep.tables is None or table.name in sweep.tables:
                    fitting |= set(self._label_all(sweep.method, table, candidates, skipped))
            left_out = [source.name for source in candidates if source.name not in fitting]
            cause = "as they have no labels or match no column"
        if left_out:
            self.notes.append(f"Left out the sheets {quoted(left_out)}, {cause}.")

    def record(self, sweep: Sweep | None = None) -> Workbook:
        """Note the dependency. It stays changed while anything else made from it is behind."""
        draft = self._draft
        earlier = self._earlier_record()
        made = {(use.table, use.column) for use in self.made}
        for other in draft.all(Workbook):
            uses = tuple(use for use in other.uses if (use.table, use.column) not in made)
            if other != earlier and uses != other.uses:
                draft.put(other := replace(other, uses=uses))
                if not any(is_live(draft, use) for use in uses):
                    draft.remove(Workbook, other.name)
        record = earlier or Workbook(self._free_name(), self._stamp)
        fresh = {(use.table, use.column): use for use in (*record.uses, *self.made)}
        behind = [u for u in fresh.values() if is_live(draft, u) and not self._is_current(u)]
        if behind:
            names = quoted(use.column or use.table for use in behind)
            self.notes.append(f"The workbook has also changed for {names}. %refresh applies that.")
        record = replace(
            record,
            file=replace(record.file, path=self._stamp.path) if behind else self._stamp,
            uses=tuple(fresh.values()),
            sweeps=(*record.sweeps, sweep)
            if sweep and sweep not in record.sweeps
            else record.sweeps,
        )
        draft.put(record)
        return record

    @cached_property
    def _data_sheets(self) -> list[sheets.Sheet]:
        with reading_file(self.path):
            return list(self._book.data_sheets())

    @cached_property
    def _label_sheets(self) -> list[LabelSheet]:
        # Whatever its name, a sheet of codes for a column such as "notes" is not a notes sheet.
        every = [self._sheet(name) for name in self._book.sheet_names]
        return [self._label_sheet(sheet) for sheet in every if sheet.is_table]

    def _sheet(self, name: str) -> sheets.Sheet:
        with reading_file(self.path):
            return self._book.sheet(name)

    def _label_sheet(self, sheet: sheets.Sheet) -> LabelSheet:
        if sheet.is_empty:
            raise InputError(f'The sheet "{sheet.name}" of "{self.path.name}" is empty.')
        return LabelSheet(sheet)

    def _label_all(
        self,
        method: Method,
        table: Table,
        candidates: list[LabelSheet],
        skipped: set[tuple[str, str | None]],
    ) -> Iterator[str]:
        """Label each column that a sheet is for, and yield the names of those sheets."""
        by_column: dict[str, list[tuple[LabelSheet, Target]]] = {}
        for source, target, column in _matches(candidates, table.name, table.names):
            by_column.setdefault(column, []).append((source, target))
        for column, found in by_column.items():
            source, target = _only(found, table.name, column)
            is_done = (table.name, column + _SUFFIXES[method]) in skipped
            if is_done or self._label(method, table.name, column, None, source, target):
                yield source.name

    def _label(
        self,
        method: Method,
        table: str,
        column: str,
        name: str | None,
        source: LabelSheet,
        target: Target,
    ) -> bool:
        draft, name = self._draft, name or column + _SUFFIXES[method]
        try:
            labels = source.labels(method, source.groups[target], self.notes)
            if not labels.entries:
                return False
            draft.put(labels)
            new = _with_labels(draft, draft.require(Table, table), column, name, labels)
        except InputError as error:
            raise InputError(f'"{self.path.name}" was not applied. {error}') from error
        self.notes += _unmatched(draft, new, column, name)
        self.made.append(Use(method, source.name, table, name, _hash(source.sheet), labels.name))
        return True

    def _is_current(self, use: Use) -> bool:
        try:
            return _hash(self._sheet(use.sheet)) == use.read
        except InjectlabError:
            return False

    def _earlier_record(self) -> Workbook | None:
        """That of this file, or else that of a missing file of this name, which has moved here."""
        records = self._draft.all(Workbook)
        same = [record for record in records if record.file.path == self._stamp.path]
        moved = [
            record
            for record in records
            if Path(record.file.path).name == self.path.name
            and not Path(stamped_path(self._draft.realm.root, record.file)).exists()
        ]
        return next(iter(same + moved), None)

    def _free_name(self) -> str:
        taken = {name.casefold() for name in self._draft.names(Workbook)}
        stem = self.path.name.strip(". ")[:190]
        names = (stem if number == 1 else f"{stem} ({number})" for number in numbers(1))
        return next(name for name in names if name.casefold() not in taken)


def lookup_of(state: State, use: Use) -> Lookup | None:
    """The recipe of the label column that `use` made, if that is still as it was made."""
    table = state.get(Table, use.table)
    for part in table.additions if table else ():
        if part.names == [use.column] and isinstance(part.recipe, Lookup):
            return part.recipe if part.recipe.labels == use.made else None
    return None


def is_live(state: State, use: Use) -> bool:
    """False once the column or table has been dropped, or filled from somewhere else."""
    if use.method != "load":
        return lookup_of(state, use) is not None
    table = state.get(Table, use.table)
    return table is not None and not table.package and table.base.content == use.made


def _hash(sheet: sheets.Sheet) -> str:
    return fingerprint(sheet.text.write_csv())


def _matches(
    candidates: Iterable[LabelSheet], table: str, columns: list[str]
) -> Iterator[tuple[LabelSheet, Target, str]]:
    for source in candidates:
        for target in source.groups:
            if (column := target.match(table, columns)) is not None:
                yield source, target, column


def _only(
    found: list[tuple[LabelSheet, Target]], table: str, column: str
) -> tuple[LabelSheet, Target]:
    """Rows that name the table win over those that only name the column."""
    found = [pair for pair in found if pair[1].is_qualified] or found
    if len(found) > 1:
        raise InputError(
            f'Column "{column}" of "{table}" is labelled twice, in '
            f"{quoted(source.name for source, _ in found)}. Keep one, or choose it with sheet."
        )
    return found[0]


def _with_labels(draft: Draft, table: Table, column: str, name: str, labels: Labels) -> Table:
    check_own(table, [name])
    recipe = Lookup((column,), labels.name)
    part = Part(identify({name: pl.String()}, table.columns), (), "", recipe=recipe)
    for earlier in table.additions:
        if name in earlier.names and not isinstance(earlier.recipe, Lookup):
            raise RefusedError(
                f'Table "{table.name}" already has a column "{name}", which no workbook made. '
                "Choose another name, or remove it with %drop_columns."
            )
        if name in earlier.names and isinstance(earlier.recipe, Lookup):
            part = earlier if replace(earlier.recipe, unmatched=0) == recipe else part
    return put_parts(draft, table, [name], [part])


def _unmatched(draft: Draft, table: Table, column: str, name: str) -> Iterator[str]:
    (recipe,) = (part.recipe for part in table.additions if part.names == [name])
    if isinstance(recipe, Lookup) and recipe.unmatched:
        rows = scan(draft.project, table).filter(col(name).is_null())
        values = rows.select(value=col(column)).drop_nulls().group_by("value").len()
        counts = values.sort("len", "value", descending=[True, False]).collect()
        shown = [f'"{value}" ({n:,})' for value, n in counts.head(_MOST_SHOWN).iter_rows()]
        rest = f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else ""
        yield (
            f'"{name}" of "{table.name}" is null in {count(recipe.unmatched, "row")} with '
            f"unmatched values: {', '.join(shown)}{rest}."
        )

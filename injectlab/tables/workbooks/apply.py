"""Applying the sheets of a workbook to a project."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InjectlabError, InputError, NotFoundError, RefusedError
from injectlab.readers.excel import sheets
from injectlab.readers.files import local_path
from injectlab.readers.inference.typed_table import TextTable
from injectlab.readers.options import checked
from injectlab.readers.read_source import reading_file
from injectlab.store.files.stamps import stamp_file
from injectlab.store.log.transactions import Draft
from injectlab.store.realm import approvals
from injectlab.store.records.base import fingerprint
from injectlab.store.records.tables import Lookup, Part, Table
from injectlab.store.records.workbooks import (
    Labels,
    LabelTarget,
    Method,
    SheetUse,
    WholeWorkbookUse,
    Workbook,
)
from injectlab.tables.columns import col, identify, require_columns
from injectlab.tables.derived.commands import check_own, put_parts
from injectlab.tables.load.commands import describe_load
from injectlab.tables.load.put import added_column_notes, put_rows, writable
from injectlab.tables.scan import scan
from injectlab.tables.workbooks.layouts import LabelSheet, match_column
from injectlab.tables.workbooks.uses import record_uses
from injectlab.wording import count, quoted

_SUFFIXES = {"decode": "_label", "band": "_band"}
_MAX_SHOWN = 10


class _SheetRows(NamedTuple):
    """Some or all of the rows of a sheet, which are for one column."""

    sheet: LabelSheet
    target: LabelTarget


class WorkbookSession:
    """One opening of a workbook, within one edit.

    Attributes:
        notes: What the user should know of it.
        tables: The tables that have been loaded from it.
        labels: The table and the name of each label column that has been made from it.
        columns: The columns of the sheets that were loaded.
    """

    def __init__(self, draft: Draft, path: str | os.PathLike[str]) -> None:
        self._draft, self.path = draft, local_path(path)
        if not self.path.is_file():
            raise NotFoundError(f'No workbook "{path}". Paths are relative to {Path.cwd()}.')
        self._stamp = stamp_file(draft.realm.root, path)  # First, so that no change goes unseen.
        approvals.approve_location(draft.project, "workbook", self._stamp.path)
        with reading_file(self.path):
            self._book = sheets.OpenWorkbook(self.path)
        self._uses: list[SheetUse] = []
        self.notes: list[str] = []
        self.tables: list[str] = []
        self.labels: list[tuple[str, str]] = []
        self.columns: set[str] = set()

    def label(
        self,
        method: Method,
        table: str,
        column: str,
        name: str | None,
        sheet: str | None,
        target: LabelTarget | None = None,
    ) -> str:
        """Add or replace a label column, and return the sheet. Without `sheet`, find one."""
        columns = self._draft.require(Table, table).names
        require_columns([column], columns, f'table "{table}"')
        if sheet is None:
            candidates = self._sheets_for(method) or self._label_sheets
        else:
            candidates = [self._label_sheet(sheet)]
        by_column = _sources(candidates, table, columns)
        # The only sheet serves for any column, unless its name says that it is for another.
        if len(candidates) == 1 and not candidates[0].names_columns and (sheet or not by_column):
            found = [_SheetRows(candidates[0], only) for only in candidates[0].groups]
        elif target and target in candidates[0].groups:
            found = [_SheetRows(candidates[0], target)]
        else:
            found = by_column.get(column, [])
        if not found:
            raise NotFoundError(
                f'"{self.path.name}" has nothing for column "{column}" in '
                f"{quoted(each.name for each in candidates) or 'any sheet'}. "
                "Name a sheet after the column, or choose one with sheet."
            )
        source = _only(found, table, column)
        if not self._label(method, table, column, name or column + _SUFFIXES[method], source):
            raise InputError(f'The sheet "{source.sheet.name}" has no labels. Fill them in.')
        return source.sheet.name

    def load(self, sheet: str, table: str, options: dict[str, Any]) -> None:
        """Make a sheet the rows of a table. `schema` may also name columns of other sheets."""
        draft, source, given = self._draft, self._sheet(sheet), checked(options)
        old, notes = writable(draft, table), list[str]()
        with reading_file(self.path):
            cells = self._book.cells({**given, "sheet": source.name}, notes)
            names = {name for batch in cells.batches() for name in batch.columns}
            schema = {name: t for name, t in given.get("schema", {}).items() if name in names}
            rows = TextTable(cells, {**given, "schema": schema})
            frame = rows.frame()
        new = put_rows(draft, table, draft.write(frame))
        self.notes += [
            describe_load(old, new).summary,
            *notes,
            *rows.notes(),
            *added_column_notes(new),
        ]
        self.columns |= names
        self.tables.append(table)
        use = SheetUse(
            "load", source.name, _hash(source), new.base.content, new.id, options=options
        )
        self._uses.append(use)

    def apply_all(
        self, whole_use: WholeWorkbookUse, *, since: Sequence[SheetUse] | None = None
    ) -> None:
        """Apply every sheet that fits. If `since` gives earlier uses, add only what is new."""
        if whole_use.method == "load":
            left_out, cause = self._load_all(whole_use, since), "are empty, hidden or notes"
        else:
            left_out, cause = self._label_all(whole_use, since), "have no labels or match no column"
        if left_out and since is None:
            self.notes.append(f"Left out the sheets {quoted(left_out)}, which {cause}.")

    def record(self, whole_use: WholeWorkbookUse | None = None) -> Workbook:
        """Record the workbook as a dependency of everything that was made from it."""
        record, behind = record_uses(
            self._draft, self._stamp, self._uses, whole_use, self._is_current
        )
        if behind:
            self.notes.append(f"The workbook has also changed for {quoted(behind)}. Use %refresh.")
        return record

    @cached_property
    def _label_sheets(self) -> list[LabelSheet]:
        names = self._book.sheet_names
        return [self._label_sheet(name) for name in names if self._sheet(name).is_table]

    def _sheets_for(self, method: Method) -> list[LabelSheet]:
        return [sheet for sheet in self._label_sheets if sheet.method == method]

    def _sheet(self, name: str) -> sheets.Sheet:
        with reading_file(self.path):
            return self._book.sheet(name)

    def _label_sheet(self, name: str) -> LabelSheet:
        if (sheet := self._sheet(name)).is_empty:
            raise InputError(f'The sheet "{sheet.name}" of "{self.path.name}" is empty.')
        return LabelSheet(sheet)

    def _load_all(self, whole_use: WholeWorkbookUse, since: Sequence[SheetUse] | None) -> list[str]:
        with reading_file(self.path):
            names = [sheet.name for sheet in self._book.data_sheets()]
        known = {use.sheet for use in since or () if use.method == "load"}
        for name in names:
            table = whole_use.prefix + name.strip()
            if since is None or not (name in known or self._draft.get(Table, table)):
                self.load(name, table, whole_use.options)
        return [name for name in self._book.sheet_names if name not in names]

    def _label_all(
        self, whole_use: WholeWorkbookUse, since: Sequence[SheetUse] | None
    ) -> list[str]:
        candidates = self._sheets_for(whole_use.method)
        known = {(use.table_id, use.sheet, use.target) for use in since or ()}
        applied = set()
        for table in self._draft.all(Table):
            if whole_use.tables is not None and table.name not in whole_use.tables:
                continue
            for column, found in _sources(candidates, table.name, table.names).items():
                source, name = (
                    _only(found, table.name, column),
                    column + _SUFFIXES[whole_use.method],
                )
                is_known = (table.id, source.sheet.name, source.target) in known
                is_wanted = since is None or not (is_known or name in table.names)
                if is_wanted and self._label(whole_use.method, table.name, column, name, source):
                    applied.add(source.sheet.name)
        return [sheet.name for sheet in candidates if sheet.name not in applied]

    def _label(
        self, method: Method, table: str, column: str, name: str, source: _SheetRows
    ) -> bool:
        """False if the source has no labels."""
        draft, (sheet, target) = self._draft, source
        try:
            labels = sheet.labels(method, target, self.notes)
            if not labels.entries:
                return False
            draft.put(labels)
            new = _with_labels(draft, draft.require(Table, table), column, name, labels)
        except InputError as error:
            raise InputError(f'"{self.path.name}" was not applied. {error}') from error
        (part,) = (part for part in new.additions if part.names == [name])
        self.notes += _unmatched(draft, new, part)
        self.labels.append((table, name))
        read, made = _hash(sheet.sheet), part.columns[0].id
        self._uses.append(SheetUse(method, sheet.name, read, labels.name, new.id, made, target))
        return True

    def _is_current(self, use: SheetUse) -> bool:
        try:
            return _hash(self._sheet(use.sheet)) == use.read
        except InjectlabError:
            return False


def _hash(sheet: sheets.Sheet) -> str:
    return fingerprint(sheet.text.write_csv())


def _sources(
    candidates: Iterable[LabelSheet], table: str, columns: list[str]
) -> dict[str, list[_SheetRows]]:
    found: dict[str, list[_SheetRows]] = {}
    for sheet in candidates:
        for target in sheet.groups:
            if (column := match_column(target, table, columns)) is not None:
                found.setdefault(column, []).append(_SheetRows(sheet, target))
    return found


def _only(found: list[_SheetRows], table: str, column: str) -> _SheetRows:
    """Rows that name the table win over those that only name the column."""
    found = [each for each in found if each.target.table or "." in each.target.column] or found
    if len(found) > 1:
        raise InputError(
            f'Column "{column}" of "{table}" is labelled twice, in '
            f"{quoted(each.sheet.name for each in found)}. Keep one, or choose it with sheet."
        )
    return found[0]


def _with_labels(draft: Draft, table: Table, column: str, name: str, labels: Labels) -> Table:
    check_own(draft, table, [name])
    recipe = Lookup((column,), labels.name)
    part = Part(identify({name: pl.String()}, table.columns), (), "", recipe=recipe)
    for earlier in (earlier for earlier in table.additions if name in earlier.names):
        if not isinstance(earlier.recipe, Lookup):
            raise RefusedError(
                f'Table "{table.name}" already has a column "{name}", which no workbook made. '
                "Choose another name, or remove it with %drop_columns."
            )
        if replace(earlier.recipe, unmatched=0) == recipe:
            part = earlier
    return put_parts(draft, table, [name], [part])


def _unmatched(draft: Draft, table: Table, part: Part) -> Iterator[str]:
    (name,), recipe = part.names, part.recipe
    if isinstance(recipe, Lookup) and recipe.unmatched:
        rows = scan(draft.project, table).filter(col(name).is_null())
        values = rows.select(value=col(recipe.reads[0])).drop_nulls().group_by("value").len()
        counts = values.sort("len", "value", descending=[True, False]).collect()
        shown = [f'"{value}" ({n:,})' for value, n in counts.head(_MAX_SHOWN).iter_rows()]
        rest = f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else ""
        yield (
            f'"{name}" of "{table.name}" is null in {count(recipe.unmatched, "row")} with '
            f"unmatched values: {', '.join(shown)}{rest}."
        )

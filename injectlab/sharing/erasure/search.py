"""Finding the rows to erase in every stored state of a table. Each file is read once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from injectlab.errors import InjectlabError, InputError, StorageError
from injectlab.failures import without_next_step
from injectlab.progress import collect, progress
from injectlab.sharing.erasure.added_values import Condition
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint
from injectlab.store.records.tables import Table
from injectlab.tables import positions, sql
from injectlab.tables.columns import col, cols
from injectlab.tables.load.rewrite import find_rows
from injectlab.tables.rename import with_names_of
from injectlab.tables.scan import Scanner

Removals = dict[str, pl.Series]
"""The sorted positions to take out of each file of loaded rows, by the file's id."""


@dataclass
class Matches:
    """What a search found.

    Attributes:
        doubtful: The loaded files of each earlier state that could not be searched, if some of
            them are its own and still exist.
        unsearched: Why the condition cannot be used on a version, or on the current table.
        same_key: Some state that keeps a row which has the key of an erased one.
        condition: The search's own, if it holds for every erased row, whatever the other rows are.
    """

    removals: Removals = field(default_factory=dict)
    doubtful: set[tuple[DataFile, ...]] = field(default_factory=set)
    unsearched: dict[str, str] = field(default_factory=dict)
    same_key: str | None = None
    condition: Condition | None = None

    def are_in(self, table: Table) -> bool:
        return any(file.id in self.removals for file in table.base.files)


class _Target(NamedTuple):
    """A state of the table to search. If it `is_past`, gc may have freed its files."""

    table: Table
    label: str
    is_past: bool = False


def find_matches(
    draft: Draft, stored: StoredTables, ids: Collection[str], where: str, *, by_key: bool
) -> Matches:
    """Search every state of the tables with these `ids`: first by the condition, then by key.

    A state on which the condition cannot be computed loses the rows whose keys it found in others.
    With `by_key`, all states do.
    """
    if not (targets := _targets(stored, ids)):
        return Matches()
    search = _Search(draft, where, targets[0].table.key)
    failures = search.apply_condition(targets)
    for target, failure in zip(targets, failures, strict=True):
        if failure and target.is_past:
            search.note_doubtful(target.table)
        elif not search.has_key(target.table):
            search.note_unsearched(target, failure)
        elif failure or by_key:
            search.remove_by_key(target.table)
        else:
            search.note_same_key(target)
    if search.outline.rowwise and (search.is_on_key or not by_key):
        search.matches.condition = Condition(targets[0].table, where)
    return search.matches


def _targets(stored: StoredTables, ids: Collection[str]) -> list[_Target]:
    """The states with loaded rows, newest first, under the column names of the newest."""
    live = (
        _Target(t, version.name if version else "the current table") for t, version in stored.live
    )
    past = (_Target(t, "an earlier state of the table", True) for t in reversed(stored.past))
    found = [t for t in (*live, *past) if t.table.id in ids and _has_loaded_rows(t.table)]
    return [t._replace(table=with_names_of(t.table, found[0].table.columns)) for t in found]


def _has_loaded_rows(table: Table) -> bool:
    return not (table.via or table.links or table.is_redacted)


class _Search:
    """Collects the `matches` of one condition. `key` is that of the newest state."""

    def __init__(self, draft: Draft, where: str, key: Sequence[str]) -> None:
        self.draft, self.where, self.key = draft, where, key
        self.matches = Matches()
        self.outline = sql.outline_expression(where)
        self.is_on_key = self.outline.identifiers <= set(key)
        self._matching_keys: list[pl.DataFrame] = []
        self._searched_files: set[str] = set()
        self._read_for_condition = _ReadFiles(by_file=self.outline.rowwise)
        self._read_for_removal, self._read_for_note = _ReadFiles(), _ReadFiles()

    def apply_condition(self, targets: Sequence[_Target]) -> list[InjectlabError | None]:
        """Search each state, and return why that failed, if it did. Raises if it always does."""
        failures: list[InjectlabError | None] = []
        with progress("Searching", unit="versions", total=len(targets)) as advance:
            for target in targets:
                try:
                    self._remove_by_condition(target.table)
                    failures.append(None)
                except (InputError, StorageError) as error:
                    if isinstance(error, StorageError) and not target.is_past:
                        raise
                    failures.append(error)
                advance(1)
        mistakes = [error for error in failures if isinstance(error, InputError)]
        if mistakes and not self._searched_files:
            raise mistakes[0]
        return failures

    def has_key(self, table: Table) -> bool:
        return bool(self.key) and set(self.key) <= set(table.names)

    def remove_by_key(self, table: Table) -> None:
        if self._matching_keys and (rest := self._read_for_removal.unread(table, self.key)):
            self._remove(rest, self._rows_with_keys(rest))
            self._read_for_removal.add(rest, self.key)

    def note_same_key(self, target: _Target) -> None:
        """Note a state that keeps a row with the key of a matching one."""
        if self.is_on_key or self.matches.same_key or not self._matching_keys:
            return
        if rest := self._read_for_note.unread(target.table, self.key):
            removed = sum(len(self.matches.removals.get(file.id, ())) for file in rest.base.files)
            if len(self._rows_with_keys(rest)) > removed:
                self.matches.same_key = target.label
            self._read_for_note.add(rest, self.key)

    def note_unsearched(self, target: _Target, failure: InjectlabError | None) -> None:
        if failure and self._unsearched_files(target.table):
            self.matches.unsearched[target.label] = without_next_step(failure)

    def note_doubtful(self, table: Table) -> None:
        paths = map(self.draft.project.data.path, self._unsearched_files(table))
        if any(Path(path).exists() for path in paths):
            self.matches.doubtful.add(table.base.files)

    def _remove_by_condition(self, table: Table) -> None:
        words = {word.casefold() for word in self.outline.identifiers}
        key = self.key if self.has_key(table) else ()
        columns = [*(name for name in table.names if name.casefold() in words), *key]
        if rest := self._read_for_condition.unread(table, columns):
            found, rows = find_rows(self.draft, rest, self.where, key)
            self._remove(rest, found)
            if key and len(found):
                self._matching_keys.append(rows.select(cols(key)).unique())
            self._read_for_condition.add(rest, columns)
            self._searched_files.update(file.id for file in rest.base.files)

    def _rows_with_keys(self, table: Table) -> pl.Series:
        scanner = Scanner.of(self.draft.project, table)
        rows = scanner.frame(at := scanner.unused_column())
        types = rows.select(cols(self.key)).collect_schema()
        keys = pl.concat(
            found.select(col(name).cast(types[name], strict=False) for name in self.key)
            for found in self._matching_keys
        )
        matching = rows.join(keys.lazy(), on=cols(self.key), how="semi")
        return collect(matching.select(pl.col(at).cast(pl.Int64))).to_series().sort()

    def _remove(self, table: Table, found: pl.Series) -> None:
        removals = self.matches.removals
        for at, within in positions.by_file(table.base.files, found):
            file = table.base.files[at].id
            removals[file] = pl.concat([removals.get(file, within), within]).unique().sort()

    def _unsearched_files(self, table: Table) -> set[str]:
        return {file.id for file in table.base.files} - self._searched_files


class _ReadFiles:
    """Remembers which columns of which files were read, as versions share most of their files.

    A table is read whole if the columns include derived ones, or if `by_file` is False.
    """

    def __init__(self, *, by_file: bool = True) -> None:
        self._by_file = by_file
        self._files: dict[object, set[str]] = {}
        self._tables: set[str] = set()

    def unread(self, table: Table, columns: Sequence[str]) -> Table | None:
        """The table with only the files that are still to be read, or None if there are none."""
        if (read := self._files_read(table, columns)) is None:
            return None if fingerprint(table.parts) in self._tables else table
        files = tuple(file for file in table.base.files if file.id not in read)
        return table.with_base(files) if files else None

    def add(self, table: Table, columns: Sequence[str]) -> None:
        if (read := self._files_read(table, columns)) is None:
            self._tables.add(fingerprint(table.parts))
        else:
            read.update(file.id for file in table.base.files)

    def _files_read(self, table: Table, columns: Sequence[str]) -> set[str] | None:
        loaded = {c.name: (c.name, c.in_files, c.type) for c in table.base.columns}
        if not (self._by_file and loaded.keys() >= set(columns)):
            return None
        return self._files.setdefault(tuple(loaded[name] for name in columns), set())

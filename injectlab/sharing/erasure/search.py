"""Finding the rows to erase in every stored state of a table. Each file is read once."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from injectlab.errors import InjectlabError, InputError, StorageError
from injectlab.failures import without_next_step
from injectlab.progress import collect, progress
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint
from injectlab.store.records.packages import Version
from injectlab.store.records.tables import Table
from injectlab.tables import positions, sql
from injectlab.tables.columns import col, cols, unused_name
from injectlab.tables.load.rewrite import find_rows
from injectlab.tables.rename import with_names
from injectlab.tables.scan import Scanner

Removals = dict[str, pl.Series]
"""The sorted positions to take out of each file of loaded rows, by the file's id."""

_CURRENT, _EARLIER = "the current table", "an earlier state of the table"


@dataclass
class Matches:
    """What a search found.

    Attributes:
        doubtful: Earlier states that could not be searched, and still have files of their own.
        unsearched: Why the condition cannot be used on a version, or on the current table.
        same_key: Some state that keeps a row which has the key of an erased one.
    """

    removals: Removals = field(default_factory=dict)
    doubtful: list[Table] = field(default_factory=list)
    unsearched: dict[str, str] = field(default_factory=dict)
    same_key: str | None = None


def find_matches(
    draft: Draft, stored: StoredTables, ids: Collection[str], where: str, *, by_key: bool
) -> Matches:
    """Search the states of the tables with these `ids`, the first of which names the columns.

    A state on which the condition cannot be computed loses the rows whose keys it found in others.
    With `by_key`, all states do.
    """
    live = [(t, _label(version)) for t, version in stored.live if _is_searchable(t, ids)]
    past = [(t, _EARLIER) for t in reversed(stored.past) if _is_searchable(t, ids)]
    if not (states := [*live, *past]):
        return Matches()
    search = _Search(draft, states[0][0], where)
    failures: dict[int, InjectlabError] = {}
    with progress("Searching", unit="versions", total=len(states)) as advance:
        for at, (table, label) in enumerate(states):
            try:
                search.by_condition(table)
            except (InputError, StorageError) as error:
                if isinstance(error, StorageError) and label != _EARLIER:
                    raise  # gc and erase free only what no version needs.
                failures[at] = error
            advance(1)
    mistakes = [error for error in failures.values() if isinstance(error, InputError)]
    if mistakes and not search.searched:
        raise mistakes[0]
    for at, (table, label) in enumerate(states):
        if at not in failures or label != _EARLIER:
            search.by_key(table, label, failures.get(at), erases=by_key)
        elif search.has_unsearched_files(table):
            search.matches.doubtful.append(table)
    return search.matches


class _Search:
    """`newest` gives the present names of the columns, and the key."""

    def __init__(self, draft: Draft, newest: Table, where: str) -> None:
        self.draft, self.where, self.key = draft, where, newest.key
        self.matches = Matches()
        self.searched: set[str] = set()
        self._names = {column.id: column.name for column in newest.columns}
        self._outline = sql.outline_expression(where)
        self._done: set[object] = set()
        self._keys: list[pl.DataFrame] = []

    def by_condition(self, table: Table) -> None:
        table = self._renamed(table)
        words = {word.casefold() for word in self._outline.identifiers}
        reads = [name for name in table.names if name.casefold() in words]
        key = self.key if set(self.key) <= set(table.names) else ()
        if self._outline.rowwise:
            table, done = self._unread(table, [*reads, *key], "condition")
        else:
            done = [fingerprint(table.parts)]
        if not self._done.issuperset(done):
            found, rows = find_rows(self.draft, table, self.where, key)
            self._remove(table, found)
            self._keys += [rows.select(cols(key)).unique()] if key and len(found) else []
            self._done.update(done)
            self.searched.update(file.id for file in table.base.files)

    def by_key(self, table: Table, label: str, failure: Exception | None, *, erases: bool) -> None:
        table = self._renamed(table)
        if not (self.key and set(self.key) <= set(table.names)):
            if failure and not self.searched.issuperset(file.id for file in table.base.files):
                self.matches.unsearched[label] = without_next_step(failure)
            return
        erases = erases or failure is not None
        if not self._keys or (not erases and self._outline.identifiers <= set(self.key)):
            return
        table, done = self._unread(table, self.key, erases)
        if self._done.issuperset(done):
            return
        self._done.update(done)
        found = self._rows_with_keys(table)
        if erases:
            self._remove(table, found)
        elif len(found) > sum(len(self.matches.removals.get(f.id, ())) for f in table.base.files):
            self.matches.same_key = self.matches.same_key or label

    def has_unsearched_files(self, table: Table) -> bool:
        others = (file for file in table.base.files if file.id not in self.searched)
        return any(Path(self.draft.project.data.path(file.id)).exists() for file in others)

    def _rows_with_keys(self, table: Table) -> pl.Series:
        scanner = Scanner.of(self.draft.project, table)
        rows = scanner.frame(at := scanner.unused_column())
        types = rows.select(cols(self.key)).collect_schema()
        keys = pl.concat(
            found.select(col(name).cast(types[name], strict=False) for name in self.key)
            for found in self._keys
        )
        matching = rows.join(keys.lazy(), on=cols(self.key), how="semi")
        return collect(matching.select(pl.col(at).cast(pl.Int64))).to_series().sort()

    def _unread(
        self, table: Table, names: Iterable[str], purpose: object
    ) -> tuple[Table, list[object]]:
        """The table with only the files that are new for this purpose, and marks for them."""
        loaded = {column.name: (column.in_files, column.type) for column in table.base.columns}
        if not all(name in loaded for name in names):
            return table, [(purpose, fingerprint(table.parts))]
        reading = purpose, tuple((name, loaded[name]) for name in names)
        files = tuple(file for file in table.base.files if (reading, file.id) not in self._done)
        return table.with_base(files), [(reading, file.id) for file in files]

    def _remove(self, table: Table, found: pl.Series) -> None:
        removals = self.matches.removals
        for at, within in positions.by_file(table.base.files, found):
            file = table.base.files[at].id
            removals[file] = pl.concat([removals.get(file, within), within]).unique().sort()

    def _renamed(self, table: Table) -> Table:
        """The table under the present names. A dropped column gives way to a renamed one."""
        names = {c.name: self._names[c.id] for c in table.columns if c.id in self._names}
        taken = {*table.names, *names.values()}
        for name in set(names.values()).intersection(table.names).difference(names):
            taken.add(names.setdefault(name, unused_name(taken, name)))
        return with_names(table, {old: new for old, new in names.items() if old != new})


def _is_searchable(table: Table, ids: Collection[str]) -> bool:
    return table.id in ids and not (table.via or table.links)


def _label(version: Version | None) -> str:
    return version.name if version else _CURRENT

"""The first step of a load: reading its source and writing the rows to data files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from injectlab.failures import explained
from injectlab.readers import Data, ReadOptions, read
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import Compression, DataFile
from injectlab.store.records.tables import Table
from injectlab.tables.load.batches import batch_of
from injectlab.tables.load.put import reusable_files
from injectlab.tables.load.schema import base_schema, check_columns
from injectlab.wording import quoted


@dataclass(frozen=True)
class WrittenRows:
    """The data files, and the batch ids of the source files. `files` is None if all were held."""

    files: tuple[DataFile, ...] | None
    batches: tuple[str, ...] = ()
    notes: Sequence[str] = ()
    descriptions: Mapping[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class LoadSource:
    """The data of one load into table `name`. With `by_content`, each file is a batch."""

    name: str
    data: Data
    options: ReadOptions
    by_content: bool
    compression: Compression | None = None
    _batches: dict[Path, str] = field(default_factory=dict)

    def write(
        self, draft: Draft, old: Table | None, held: set[str], *, extends: bool
    ) -> WrittenRows:
        """Write the rows that are to extend or replace `old`, but not files that are `held`.

        When a commit is retried, the files of the first attempt are used again, unless someone has
        appended some of the same batches.
        """
        write = partial(self._write, draft, old, held, extends)
        written = draft.once((self, extends), write)
        if held.intersection(written.batches):
            return draft.once((self, frozenset(held)), write)
        return written

    def _write(self, draft: Draft, old: Table | None, held: set[str], extends: bool) -> WrittenRows:
        self._batches.clear()
        with explained(f'Table "{self.name}" cannot be loaded', "Nothing was changed."):
            like = self._expected_schema(draft, old if extends else None)
            with read(
                self.data, like=like, skip=partial(self._is_held, held), **self.options
            ) as rows:
                skipped = [path.name for path, batch in self._batches.items() if batch in held]
                if skipped and not rows.files:
                    return WrittenRows(None)
                files = rows.store(partial(self._write_frame, draft, old, extends))
                new = tuple(batch for batch in self._batches.values() if batch not in held)
                note = f"Left out {quoted(skipped, most=3)}: already in the table."
                notes = [note, *rows.notes] if skipped else [*rows.notes]
                return WrittenRows(files, new, notes, rows.descriptions)

    def _write_frame(
        self, draft: Draft, old: Table | None, extends: bool, frame: pl.LazyFrame
    ) -> tuple[DataFile, ...]:
        if old and extends:
            check_columns(old, frame)
        compression = self.compression or (old.compression if old else "lz4")
        can_reuse = old and not extends and compression == old.compression
        reuse = reusable_files(draft, old) if can_reuse else ()
        return draft.write(frame, reuse=reuse, compression=compression)

    def _is_held(self, held: set[str], path: Path) -> bool:
        if self.by_content:
            self._batches[path] = batch_of(path, self.options)
        return self._batches.get(path) in held

    def _expected_schema(self, draft: Draft, table: Table | None) -> pl.Schema | None:
        if table is None:
            return None
        schema = base_schema(draft, table)
        if not self.options.get("header", True):
            return schema
        # A header may use the names that columns had before they were renamed.
        return pl.Schema({c.in_files: schema[c.name] for c in table.base.columns} | dict(schema))

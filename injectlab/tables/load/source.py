"""The first step of a load: reading its source and writing the rows to data files."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from injectlab.errors import InputError
from injectlab.failures import explained
from injectlab.readers import Data, ReadOptions, read
from injectlab.readers.databases.connect import is_database_uri
from injectlab.readers.files import format_of, local_path, source_files
from injectlab.readers.inference.margins import Margins
from injectlab.readers.lakes.snapshot import find_lake
from injectlab.readers.options import checked
from injectlab.readers.read_source import reading_file
from injectlab.readers.result import Reading
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import Compression, DataFile
from injectlab.store.records.batches import Batch, ReadSettings
from injectlab.store.records.tables import Table
from injectlab.tables.load import settings
from injectlab.tables.load.batches import batch_of, source_of
from injectlab.tables.load.put import reusable_files
from injectlab.tables.load.schema import check_columns, likely_rename


@dataclass(frozen=True)
class WrittenRows:
    """The data files of a load. `rows_of` says how many rows each source file gave."""

    files: tuple[DataFile, ...]
    rows_of: dict[Path, int]
    notes: Sequence[str]
    descriptions: Mapping[str, str]
    settings: ReadSettings | None

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)


@dataclass(eq=False)
class LoadSource:
    """The data of one load into table `name`."""

    name: str
    data: Data
    options: ReadOptions
    compression: Compression | None = None
    evolve: bool = True
    _batches: dict[Path, Batch] = field(default_factory=dict)

    @cached_property
    def paths(self) -> list[Path]:
        """Its files. A frame, a database server and a Delta or Iceberg table have none."""
        if self._location is None or is_database_uri(self._location):
            return []
        with self._explained():
            if find_lake(self._location):
                return []
            return source_files(self._location, [], has_format="format" in self.options)

    @property
    def is_one_file(self) -> bool:
        return self._location is not None and local_path(self._location).is_file()

    @cached_property
    def kind(self) -> str:
        """Its format, as the reading options tell them apart."""
        if not self.paths:
            return "database" if is_database_uri(self._location or "") else "frame"
        with reading_file(self.paths[0]):
            kind = format_of(self.paths[0], checked(self.options).get("format"))
        return "database" if kind == "sqlite" else kind

    def batches(self) -> dict[Path, Batch]:
        """Each file as a batch whose rows are not yet known."""
        with self._explained():
            for path in self.paths:
                if path not in self._batches:
                    stat, source = path.stat(), source_of(path, self.options)
                    id_ = batch_of(path, self.options, stat.st_size)
                    self._batches[path] = Batch(
                        id_, source, size=stat.st_size, modified=stat.st_mtime_ns
                    )
        return self._batches

    def write(
        self, draft: Draft, old: Table | None, paths: Collection[Path], *, extends: bool
    ) -> WrittenRows:
        """Write the rows that are to extend or replace `old`, from these of its files if any.

        When a commit is retried, the files of the first attempt are used again if they still fit.
        """
        key = self, frozenset(paths), old and extends and old.base.columns
        with self._explained():
            return draft.once(key, partial(self._write, draft, old, paths, extends))

    @property
    def _location(self) -> str | None:
        return os.fspath(self.data) if isinstance(self.data, str | os.PathLike) else None

    def _explained(self) -> AbstractContextManager[None]:
        return explained(f'Table "{self.name}" cannot be loaded', "Nothing was changed.")

    def _write(
        self, draft: Draft, old: Table | None, paths: Collection[Path], extends: bool
    ) -> WrittenRows:
        if not (old and extends):
            return self._read(draft, old, paths, extends, {}, None)
        remembered = settings.remembered_options(old, self.options, self.kind)
        attempt = partial(self._read, draft, old, paths, extends, remembered)
        if self._location is None:
            return attempt(None)
        has_header = (remembered | self.options).get("header") is not False
        schemas = settings.expected_schemas(draft, old, has_header=has_header)
        try:
            return attempt(next(schemas))
        except InputError:
            if not self.evolve or (wider := next(schemas, None)) is None:
                raise
        return attempt(wider)

    def _read(
        self,
        draft: Draft,
        old: Table | None,
        paths: Collection[Path],
        extends: bool,
        remembered: ReadOptions,
        like: pl.Schema | None,
    ) -> WrittenRows:
        habits = settings.remembered_habits(old) if old and extends else None
        wanted = set(paths)  # A file that arrived after the listing waits for the next load.
        options = remembered | self.options
        margins = Margins(remembered, old.reading.footer_words if old and old.reading else ())
        with read(
            self.data,
            like=like,
            habits=habits,
            margins=margins,
            skip=lambda p: p not in wanted,
            **options,
        ) as rows:
            files = rows.store(partial(self._write_frame, draft, old, extends))
            if old and extends:
                _refuse_renames(old, rows)
            total, notes = sum(file.rows for file in files), rows.notes
            if remembered:
                listed = ", ".join(f"{name}={value!r}" for name, value in remembered.items())
                notes.insert(0, f"Read as the first load was, with {listed}.")
            return WrittenRows(
                files,
                {p: rows.shapes[p].rows if rows.shapes else total for p in rows.files},
                notes,
                rows.descriptions,
                settings.settings_of(
                    options, rows.habits, margins.found, of_files=self._location is not None
                ),
            )

    def _write_frame(
        self, draft: Draft, old: Table | None, extends: bool, frame: pl.LazyFrame
    ) -> tuple[DataFile, ...]:
        if old and extends:
            check_columns(old, frame, evolve=self.evolve)
        compression = self.compression or (old.compression if old else "lz4")
        can_reuse = old and not extends and compression == old.compression
        reuse = reusable_files(draft, old) if can_reuse else ()
        return draft.write(frame, reuse=reuse, compression=compression)


def _refuse_renames(table: Table, reading: Reading) -> None:
    """Refuse a likely rename in one of several files, which the others would hide."""
    known = {name.casefold() for c in table.base.columns for name in (c.name, c.in_files)}
    shapes = [{name.casefold(): name for name in s.columns} for s in reading.shapes.values()]
    in_some = set().union(*shapes)  # No file has the columns that come from folders' names.
    for path, names in zip(reading.shapes, shapes, strict=True):
        missing = [name for name in table.base.names if name.casefold() in in_some - names.keys()]
        added = sorted(names[name] for name in names.keys() - known)
        if missing and added:
            raise likely_rename(table, f'the rows of "{path.name}"', missing, added)

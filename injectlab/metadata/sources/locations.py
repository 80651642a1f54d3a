"""The places that a source can be, each seen as a set of named tables."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from injectlab.errors import InputError, NotFoundError, UnreachableError
from injectlab.metadata.profiles import SAMPLE_ROWS, TableProfile, profile_whole
from injectlab.readers import Reading, ReadOptions, read
from injectlab.readers.csv.text import is_hidden
from injectlab.readers.databases.connect import Database, connect, quote
from injectlab.readers.excel.sheets import OpenWorkbook
from injectlab.readers.files import format_of, named_format, source_files, without_compression
from injectlab.readers.inference.typed_table import TextTable
from injectlab.store.records.base import fingerprint
from injectlab.tables.sql import outline_query, resolve_table, run_query

_NOT_DATA = ("README", "LICENSE", "LICENCE")


class Location(ABC):
    """An open source. `names` are its tables."""

    kind: str
    names: Sequence[str]

    @abstractmethod
    def read(
        self, table: str, columns: Sequence[str] = (), since: tuple[str, Any] | None = None
    ) -> AbstractContextManager[Reading]:
        """Read a table. Only `columns` are needed, and only rows from the value `since` on.

        Both are hints: a place that cannot skip anything returns everything.
        """

    def profile(self, table: str) -> TableProfile:
        """Describe a table. Where any value can decide a type, all rows are read."""
        with self.read(table) as reading:
            return profile_whole(table, _untyped_where_empty(reading.frame), reading.frame)

    def stamp(self, table: str) -> str | None:
        """Something that is sure to differ once the table has changed, if there is such a thing."""
        return None

    def query(self, sql: str, max_rows: int) -> pl.DataFrame:
        """The first rows of a SELECT over the source's own names."""
        with ExitStack() as stack:
            frames = {
                name: stack.enter_context(self.read(name)).frame
                for spelled in outline_query(sql).tables
                for name in [resolve_table(spelled, self.names, "the source")]
            }
            return run_query(sql, frames, where="the source").head(max_rows).collect()

    def select(self, table: str) -> str:
        """A query for a whole table."""
        return f"SELECT * FROM {quote(table)}"


@contextmanager
def open_location(
    location: str, options: ReadOptions, as_table: str | None = None
) -> Iterator[Location]:
    """Open a folder, a file, a workbook, a SQLite file or a database URI.

    With `as_table`, the files of a folder, a tree or a pattern are one table of that name.
    """
    if as_table:
        yield _CombinedLocation(location, as_table, options)
        return
    path = Path(location)
    if "://" in location or (path.is_file() and format_of(path) == "sqlite"):
        with connect(location) as database:
            yield (_SQLiteLocation if database.dialect == "sqlite" else _PostgreSQLLocation)(
                database, options
            )
        return
    try:
        if not path.is_file():
            place: Location = _FolderLocation(sorted(filter(_is_data, path.iterdir())), options)
        elif format_of(path) == "excel":
            place = _WorkbookLocation(OpenWorkbook(path), options)
        else:
            place = _FolderLocation([path], options)
    except OSError as error:
        raise UnreachableError(
            f'"{path}" cannot be opened: {error.strerror}. Nothing was changed. Check the path.'
        ) from error
    yield place


class _FolderLocation(Location):
    kind = "folder"

    def __init__(self, files: Sequence[Path], options: ReadOptions) -> None:
        stems = Counter(map(_stem, files))
        self._files = {_stem(p) if stems[_stem(p)] == 1 else p.name: p for p in files}
        self._options = options
        self.names = list(self._files)

    def read(
        self, table: str, columns: Sequence[str] = (), since: tuple[str, Any] | None = None
    ) -> AbstractContextManager[Reading]:
        return read(self._files[table], **self._options)

    def stamp(self, table: str) -> str | None:
        return _file_stamp(self._files[table])


class _CombinedLocation(Location):
    kind = "files"

    def __init__(self, location: str, table: str, options: ReadOptions) -> None:
        self._location, self._options, self.names = location, options, [table]
        try:
            self._files = source_files(location, [])
        except (NotFoundError, InputError, OSError) as error:
            raise UnreachableError(f"{error} Nothing was changed.") from error

    def read(
        self, table: str, columns: Sequence[str] = (), since: tuple[str, Any] | None = None
    ) -> AbstractContextManager[Reading]:
        return read(self._location, **self._options)

    def stamp(self, table: str) -> str | None:
        stamps = [(str(file), _file_stamp(file)) for file in self._files]
        return fingerprint(stamps, repr(self._options)) if all(s for _, s in stamps) else None


class _WorkbookLocation(Location):
    kind = "workbook"

    def __init__(self, workbook: OpenWorkbook, options: ReadOptions) -> None:
        self._workbook, self._options = workbook, options
        sheets = map(workbook.sheet, workbook.sheet_names)
        self.names = [sheet.name for sheet in sheets if not sheet.is_empty]

    def read(
        self, table: str, columns: Sequence[str] = (), since: tuple[str, Any] | None = None
    ) -> AbstractContextManager[Reading]:
        notes: list[str] = []
        cells = self._workbook.cells(self._options | {"sheet": table}, notes)
        return nullcontext(Reading(TextTable(cells, self._options), notes))


class _DatabaseLocation(Location):
    def __init__(self, database: Database, options: ReadOptions) -> None:
        self._database, self._options = database, options
        self._tables = {table.label: table for table in database.tables()}
        self.names = list(self._tables)

    def read(
        self, table: str, columns: Sequence[str] = (), since: tuple[str, Any] | None = None
    ) -> AbstractContextManager[Reading]:
        return self._database.reading(self.select(table), (), self._options)

    def profile(self, table: str) -> TableProfile:
        with self._database.reading(self._sample(table), (), self._options) as reading:
            rows = reading.frame.head(SAMPLE_ROWS).collect()
            return profile_whole(table, rows, reading.frame, keys=self._tables[table].primary_key)

    def query(self, sql: str, max_rows: int) -> pl.DataFrame:
        first = f"SELECT * FROM (\n{sql.rstrip().rstrip(';')}\n) AS preview LIMIT {max_rows}"
        with self._database.reading(first) as reading:
            return reading.frame.collect()

    def select(self, table: str) -> str:
        return self._tables[table].select

    def _sample(self, table: str) -> str:
        return self.select(table)


class _SQLiteLocation(_DatabaseLocation):
    """Any column may hold anything, so a table has its types only when it is read whole."""

    kind = "SQLite"


class _PostgreSQLLocation(_DatabaseLocation):
    kind = "PostgreSQL"

    def read(
        self, table: str, columns: Sequence[str] = (), since: tuple[str, Any] | None = None
    ) -> AbstractContextManager[Reading]:
        wanted = ", ".join(map(quote, columns)) or "*"
        sql = f"SELECT {wanted} FROM {self._tables[table].sql}"
        bounds = []
        # Text is left out: the server's collation need not order it as Polars does.
        if since and isinstance(since[1], int | date):
            by, bounds = quote(since[0]), [since[1]]
            sql += f" WHERE {by} >= {self._database.placeholder(1)} OR {by} IS NULL"
        return self._database.reading(f"{sql} {self._order(table)}", bounds, self._options)

    def _sample(self, table: str) -> str:
        return f"{self.select(table)} {self._order(table)} LIMIT {SAMPLE_ROWS}"

    def _order(self, table: str) -> str:
        """Left to itself, the server may give the same rows in another order each time."""
        key = ", ".join(map(quote, self._tables[table].primary_key))
        return key and f"ORDER BY {key}"


def _file_stamp(path: Path) -> str | None:
    status = path.stat()
    # A coarse clock could give the next write the same time as one that was just made.
    is_old_enough = time.time() - status.st_ctime > 2
    return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}" if is_old_enough else None


def _is_data(path: Path) -> bool:
    is_named = named_format(path) not in (None, "sqlite") and _stem(path).upper() not in _NOT_DATA
    return is_named and not is_hidden(Path(path.name)) and path.is_file()


def _stem(path: Path) -> str:
    return without_compression(path).stem


def _untyped_where_empty(frame: pl.LazyFrame) -> pl.DataFrame:
    """The first rows. A text file gives a column with no value at all no type, only a default."""
    rows = frame.head(SAMPLE_ROWS).collect()
    if blank := [at for at, c in enumerate(rows) if c.dtype == pl.String and not c.count()]:
        whole = frame if len(rows) == SAMPLE_ROWS else rows.lazy()
        for at, filled in zip(blank, whole.select(pl.nth(blank).count()).collect(), strict=True):
            if not filled.item():
                rows.replace_column(at, pl.Series(filled.name, [None] * len(rows), pl.Null))
    return rows

"""SQLite's catalogue, and its columns typed by every value in them, since any may hold anything."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from injectlab.errors import InputError, NotFoundError
from injectlab.readers.databases.dialect import DatabaseTable, Dialect, Query, tables_from
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.inference.value_patterns import MAX_DIGITS

if TYPE_CHECKING:
    import pyarrow as pa
    from adbc_driver_manager.dbapi import Connection, Cursor

SIGNATURE = b"SQLite format 3\0"
LOCK_SECONDS = 10

_NAMES = r"""
SELECT name, type FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""
_COLUMNS = """
SELECT 'main', t.name, t.type, c.name AS field, c.type AS declared, c.pk
FROM ({tables}) t, pragma_table_xinfo(t.name) c WHERE c.hidden <> 1 ORDER BY t.name, c.cid
"""
_SURVEY = """group_concat(DISTINCT CASE
    WHEN typeof({0}) = 'integer' AND {0} NOT BETWEEN -9007199254740992 AND 9007199254740992
    THEN 'long' WHEN {misfit} THEN 'misfit' ELSE typeof({0}) END)"""
# The driver takes each column's type from the first row, so one row of these goes first.
_SPECIMENS = {"INTEGER": "0", "REAL": "0.0", "TEXT": "''", "BLOB": "x''"}


class SQLite(Dialect):
    name = "sqlite"
    parameter_mark = "?"

    def connect(self, location: str) -> "Connection":
        from adbc_driver_sqlite import dbapi

        path = sqlite_path(location)
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) not in (SIGNATURE, b""):
                raise InputError(f'"{path}" is not a SQLite database, or is encrypted.')
        connection = dbapi.connect(f"{path.resolve().as_uri()}?mode=ro")
        with connection.cursor() as cursor:  # The driver would not wait for a writer at all.
            cursor.execute(f"PRAGMA busy_timeout = {LOCK_SECONDS * 1000}")
        return connection

    def tables(self, cursor: "Cursor") -> list[DatabaseTable]:
        from adbc_driver_manager import Error

        def listed(tables: str, *parameters: str) -> list[DatabaseTable]:
            sql = _COLUMNS.format(tables=tables)
            return tables_from(pl.concat(self.batches(cursor, sql, parameters)).iter_rows())

        try:
            return listed(_NAMES)
        except (Error, OSError):  # A view outlives its table, and then cannot be described.
            tables = []
            for name, kind in sorted(pl.concat(self.batches(cursor, _NAMES, ())).iter_rows()):
                try:
                    tables += listed("SELECT ?1 AS name, ?2 AS type", name, kind)
                except (Error, OSError):
                    tables.append(DatabaseTable("main", name, kind, {}, ()))
            return tables

    def fields(self, cursor: "Cursor", query: str, parameters: Sequence[object]) -> "pa.Schema":
        """As for any database, with each column's declared type in its metadata."""
        import pyarrow as pa
        import sqlglot

        names = super().fields(cursor, query, parameters).names
        if parameters:  # A view can have none.
            tokens = sqlglot.tokenize(query, "sqlite")
            for token in reversed([token for token in tokens if query[token.start] == "?"]):
                query = query[: token.start] + re.sub(r"^\?[0-9]*", " NULL ", query[token.start :])
        cursor.execute(f"CREATE TEMP VIEW injectlab_types AS SELECT * FROM (\n{query}\n)")
        cursor.execute("SELECT type FROM pragma_table_info('injectlab_types')")
        types = [declared for (declared,) in cursor.fetchall()]
        cursor.execute("DROP VIEW injectlab_types")
        return pa.schema(
            pa.field(re.sub(r":[0-9]+$", "", name) if _repeats(name, names) else name, pa.null())
            .with_metadata({"declared": declared.upper()})
            for name, declared in zip(names, types, strict=True)
        )  # fmt: skip

    def cells(self, query: Query) -> Cells:
        cursor, source, columns = query.cursor, query.source, query.columns
        declared = [field.metadata[b"declared"].decode() for field in columns.values()]
        surveys = [
            _SURVEY.format(
                f"c{position}", misfit=_lossy_condition(f"c{position}", _declared_type(words))
            )
            for position, words in enumerate(declared)
        ]
        cursor.execute(
            f"{source} SELECT {', '.join(surveys)} FROM injectlab_rows",
            tuple(query.parameters) or None,
        )
        held = [set((kinds or "null").split(",")) - {"null"} for kinds in cursor.fetchall()[0]]
        storage = [_storage(kinds, words) for kinds, words in zip(held, declared, strict=True)]
        specimens = [f"{_SPECIMENS[kind]} AS c{at}" for at, kind in enumerate(storage)]
        values = [
            _select(f"c{position}", kind, held[position]) for position, kind in enumerate(storage)
        ]
        spool = query.fetch(
            f"{source} SELECT {', '.join(specimens)} "
            f"UNION ALL SELECT {', '.join(values)} FROM injectlab_rows"
        )
        types: dict[str, pl.DataType] = {}
        casts, strings = [], set()
        for position, name in enumerate(columns):
            kinds, refined = held[position], _declared_type(declared[position])
            column = pl.nth(position)
            casts.append(
                column.cast(refined) if refined and kinds <= {"integer", "real"} else column
            )
            if not kinds and (temporal := _temporal(declared[position])):
                types[name] = temporal
            elif kinds == {"text"} and _temporal(declared[position]):
                strings.add(name)
            elif kinds <= {"text"}:
                types[name] = pl.String()

        def batches() -> Iterator[pl.DataFrame]:
            for number, batch in enumerate(spool):
                rows = batch.slice(number == 0).select(casts)
                yield pl.DataFrame(dict(zip(columns, rows, strict=True)))

        numbers = {name for name, kinds in zip(columns, held, strict=True) if "real" in kinds}
        return Cells(batches, strings=strings, numbers=numbers, types=types)

    def batches(
        self, cursor: "Cursor", sql: str, parameters: Sequence[object]
    ) -> Iterator[pl.DataFrame]:
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": "65536"})
        return super().batches(cursor, sql, parameters)


def sqlite_path(location: str) -> Path:
    """`sqlite:///data.db` is relative to some libraries and absolute to others; both are tried."""
    given = re.sub(r"(?i)^sqlite3?(?:\+\w+)?://", "", location)
    for text in (given.removeprefix("/"), given) if given != location else (given,):
        if (path := Path(text).expanduser()).is_file():
            return path
    raise NotFoundError(f'No SQLite file "{location}". Paths are relative to {Path.cwd()}.')


def _repeats(name: str, names: list[str]) -> bool:
    """SQLite calls the second `id` of a query `id:1`."""
    stem, colon, number = name.rpartition(":")
    return bool(colon) and number.isdigit() and stem in names


def _declared_type(declared: str) -> pl.DataType | None:
    """The type that a declaration asks for, where SQLite itself only keeps numbers."""
    if declared.startswith("BOOL"):
        return pl.Boolean()
    sizes = re.fullmatch(r"(?:NUMERIC|DECIMAL) *\( *([0-9]+) *, *([0-9]+) *\)", declared)
    if sizes and int(sizes[2]) <= int(sizes[1]) <= MAX_DIGITS:
        return pl.Decimal(int(sizes[1]), int(sizes[2]))
    return None


def _lossy_condition(column: str, refined: pl.DataType | None) -> str:
    """SQL for: a number that the refined type would change."""
    if refined is None:
        return "0"
    if isinstance(refined, pl.Decimal):
        limit = f"1e{min(refined.precision, 15) - refined.scale}"
        wrong = f"round({column}, {refined.scale}) <> {column} OR abs({column} + 0.0) >= {limit}"
    else:
        wrong = f"{column} NOT IN (0, 1)"
    return f"typeof({column}) IN ('integer', 'real') AND ({wrong})"


def _temporal(declared: str) -> pl.DataType | None:
    if declared == "DATE":
        return pl.Date()
    return pl.Datetime("us") if declared.startswith(("DATETIME", "TIMESTAMP")) else None


def _storage(kinds: set[str], declared: str) -> str:
    """The one storage class that holds values of all `kinds`; with none, the declared one."""
    if not kinds:
        if "INT" in declared or declared.startswith("BOOL"):
            return "INTEGER"
        if re.search("REAL|FLOA|DOUB|NUM|DEC", declared):
            return "REAL"
        return "BLOB" if "BLOB" in declared else "TEXT"
    if kinds <= {"integer", "long"}:
        return "INTEGER"
    if kinds <= {"integer", "real"}:
        return "REAL"
    return "BLOB" if "blob" in kinds else "TEXT"


def _select(column: str, storage: str, kinds: set[str]) -> str:
    if storage == "TEXT" and kinds - {"text"}:  # CAST would keep 15 digits of a real.
        column = f"CASE typeof({column}) WHEN 'real' THEN quote({column}) ELSE {column} END"
    return f"CAST({column} AS {storage})"

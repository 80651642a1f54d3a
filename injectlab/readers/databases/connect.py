"""SQLite and PostgreSQL through ADBC: read-only, streamed and exact. No password leaves here."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from os import PathLike
from threading import Event, Lock, Thread
from typing import Any

import polars as pl

from injectlab.errors import AccessError, InputError, UnreachableError, not_found
from injectlab.passwords import passwords, without_password
from injectlab.progress import interruptible, progress
from injectlab.readers.databases.dialect import DatabaseTable, Dialect, Query, quote
from injectlab.readers.databases.postgresql import PostgreSQL
from injectlab.readers.databases.sqlite import SQLite
from injectlab.readers.inference.headers import distinct_names
from injectlab.readers.inference.typed_table import Cells, TextTable
from injectlab.readers.options import ReadOptions
from injectlab.readers.result import Reading
from injectlab.readers.streams import Spool
from injectlab.wording import quoted

__all__ = ["Database", "DatabaseTable", "connect", "is_database_uri", "quote", "without_password"]


def is_database_uri(text: str) -> bool:
    """Whether `text` starts as `postgresql://` and `sqlite://` do."""
    return re.match(r"(?i)(?:postgres(?:ql)?|sqlite3?)(?:\+\w+)?://", text) is not None


@contextmanager
def connect(location: str | PathLike[str]) -> Iterator["Database"]:
    """Open a PostgreSQL URI, a SQLite URI or the path of a SQLite file.

    All reads in the block see one state of the database, unless one of them fails.
    """
    with ExitStack() as stack:
        yield Database(str(location), stack)


class Database:
    """An open database.

    Attributes:
        location: The URI or path without its password, fit to be shown and stored.
        dialect: `sqlite` or `postgres`, as sqlglot names them.
    """

    def __init__(self, location: str, stack: ExitStack) -> None:
        self.location, self._secrets = without_password(location), passwords(location)
        if "://" in location and not is_database_uri(location):
            raise InputError(
                f'"{self.location}" is not a SQLite or PostgreSQL database. Read it with its own '
                "library and load the frame."
            )
        is_postgres = is_database_uri(location) and location.lower().startswith("postgres")
        self._dialect: Dialect = PostgreSQL() if is_postgres else SQLite()
        self.dialect, self._stack = self._dialect.name, stack
        with self._explain_errors(connecting=True):
            self._connection = self._dialect.connect(location)
        self._in_use = Lock()
        stack.callback(self._close)

    def tables(self) -> list[DatabaseTable]:
        """Every table and view that the user may read, by schema and name."""
        return self._tables

    def table(self, name: str | None) -> DatabaseTable:
        """Find `name` or `schema.name`, in any letter case. None finds the only table."""
        tables = self.tables()
        if name is None:
            if len(tables) != 1:
                raise InputError(
                    f"Choose what to read from {self.location} with table or query. "
                    f"It has {quoted(table.label for table in tables) or 'no tables'}."
                )
            return tables[0]
        for fold in str, str.casefold:
            for spell in (lambda t: t.label), (lambda t: f"{t.schema}.{t.name}"), lambda t: t.name:
                found = [table for table in tables if fold(spell(table)) == fold(name)]
                if len(found) == 1:
                    return found[0]
                if found:
                    labels = quoted(table.label for table in found)
                    raise InputError(f'"{name}" in {self.location} may be {labels}. Say which.')
        raise not_found("table", name, (table.label for table in tables), where=self.location)

    def placeholder(self, number: int) -> str:
        """How a query refers to its `number`th parameter, counting from 1."""
        return f"{self._dialect.parameter_mark}{number}"

    def read(self, query: str, parameters: Sequence[object] = ()) -> Reading:
        """Run one SELECT. Its rows are spooled, and can be read until the database is closed."""
        return self._stack.enter_context(self.reading(query, parameters))

    @contextmanager
    def reading(
        self,
        query: str,
        parameters: Sequence[object] = (),
        options: ReadOptions | None = None,
        like: pl.Schema | None = None,
    ) -> Iterator[Reading]:
        """As `read`, but the rows are released when this block ends."""
        notes: list[str] = []
        with Spool() as spool:
            sql = re.sub(r"[;\s]+$", "", query)
            cells = interruptible(partial(self._cells, sql, parameters, spool, notes))
            yield Reading(TextTable(cells, options or {}, like), notes)

    def _cells(
        self,
        query: str,
        parameters: Sequence[object],
        spool: Spool,
        notes: list[str],
        stopped: Event,
    ) -> Cells:
        def fetch(sql: str) -> Spool:
            with progress(f"Reading {self.location}", unit="rows") as advance:
                for batch in self._dialect.batches(cursor, sql, parameters):
                    if stopped.is_set():
                        raise KeyboardInterrupt
                    spool.add(batch)
                    advance(len(batch))
            return spool

        with self._in_use, self._explain_errors(), self._connection.cursor() as cursor:
            fields = self._dialect.fields(cursor, query, parameters)
            names = distinct_names([field.name for field in fields], notes)
            # Positions stand in for names, which a query may repeat.
            positions = ", ".join(f"c{position}" for position in range(len(names)))
            source = f"WITH injectlab_rows({positions}) AS (\n{query}\n)"
            columns = dict(zip(names, fields, strict=True))
            return self._dialect.cells(Query(cursor, source, parameters, columns, fetch, notes))

    @cached_property
    def _tables(self) -> list[DatabaseTable]:
        with self._explain_errors(), self._connection.cursor() as cursor:
            return self._dialect.tables(cursor)

    def _close(self) -> None:
        """A query that an interrupt left running is cancelled or, in SQLite, left to end first."""
        import adbc_driver_manager

        def close() -> None:
            with self._in_use:
                self._connection.close()

        if self._in_use.locked():
            with suppress(adbc_driver_manager.Error):
                self._connection.adbc_cancel()
            Thread(target=close, daemon=True).start()
        else:
            close()

    @contextmanager
    def _explain_errors(self, *, connecting: bool = False) -> Iterator[None]:
        import adbc_driver_manager
        import pyarrow

        try:
            yield
        except (adbc_driver_manager.Error, pyarrow.ArrowException, OSError) as error:
            if not connecting:
                self._recover()
            raise self._failure(error, connecting) from None  # The cause may quote the password.

    def _recover(self) -> None:
        import adbc_driver_manager

        try:
            self._connection.rollback()
        except adbc_driver_manager.Error:
            raise UnreachableError(f"The connection to {self.location} was lost.") from None

    def _failure(self, error: Any, connecting: bool) -> Exception:
        text = str(error)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        noise = r"^[A-Z_]+: |\[(?:libpq|SQLite)\] |Failed to [\w ]+: |(?:ERROR|FATAL): +"
        noise += r"|Execution error \[\w+\]: "
        cause = re.sub(noise, "", text.strip().partition("\n")[0]).rstrip(". ")
        if re.search("password|permission denied", cause) and "column" not in cause:
            step = "Set PGPASSWORD or fill in ~/.pgpass." if connecting else "Ask its owner."
            return AccessError(f"{self.location} refuses access: {cause}. {step}")
        if connecting:
            return UnreachableError(
                f"{self.location} cannot be opened: {cause}. Check the address."
            )
        return InputError(f"{self.location} cannot be read: {cause}.")

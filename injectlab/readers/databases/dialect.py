"""What reading a database needs from each kind of database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import polars as pl

from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.streams import Spool

if TYPE_CHECKING:
    import pyarrow as pa
    from adbc_driver_manager.dbapi import Connection, Cursor


def quote(*names: str) -> str:
    """A name, or a schema and a name, as SQL that means just that name."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


@dataclass(frozen=True)
class DatabaseTable:
    """A table or view.

    Attributes:
        kind: `table` or `view`.
        columns: The type of each column, in the database's own words.
    """

    schema: str
    name: str
    kind: str
    columns: Mapping[str, str]
    primary_key: tuple[str, ...]

    @property
    def label(self) -> str:
        """The name, after its schema unless that is the default one."""
        return self.name if self.schema in ("main", "public") else f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        """The quoted name, for use in a query."""
        return quote(self.schema, self.name)

    @property
    def select(self) -> str:
        """A query for all of it."""
        return f"SELECT * FROM {self.sql}"


def tables_from(rows: Iterable[Sequence[Any]]) -> list[DatabaseTable]:
    """From ordered rows of schema, table, kind, column, type and place in the primary key."""
    tables = []
    for (schema, name, kind), group in groupby(rows, key=lambda row: row[:3]):
        columns = [row[3:] for row in group]
        key = sorted((place, column) for column, _, place in columns if place)
        types = {column: declared for column, declared, _ in columns}
        tables.append(DatabaseTable(schema, name, kind, types, tuple(column for _, column in key)))
    return tables


@dataclass(frozen=True)
class Query:
    """A user's query, for a dialect to select from.

    Attributes:
        source: A WITH clause that defines its rows as `injectlab_rows(c0, c1, ...)`.
        fetch: Runs SQL with the query's parameters, and sets the rows aside. Call it once.
        notes: Takes what the user should know.
    """

    cursor: "Cursor"
    source: str
    parameters: Sequence[object]
    columns: Mapping[str, "pa.Field"]
    fetch: Callable[[str], Spool]
    notes: list[str]


class Dialect(ABC):
    """One kind of database."""

    name: str
    parameter_mark: str

    @abstractmethod
    def connect(self, location: str) -> "Connection":
        """A connection that cannot write."""

    @abstractmethod
    def tables(self, cursor: "Cursor") -> list[DatabaseTable]:
        """Every table and view, in a number of queries that does not grow with theirs."""

    @abstractmethod
    def cells(self, query: Query) -> Cells:
        """Fetch the rows of a query, exactly."""

    def fields(self, cursor: "Cursor", query: str, parameters: Sequence[object]) -> "pa.Schema":
        """The columns of a query, without running it."""
        cursor.execute(f"SELECT * FROM (\n{query}\n) AS q LIMIT 0", tuple(parameters) or None)
        return cursor.fetch_arrow_table().schema

    def batches(
        self, cursor: "Cursor", sql: str, parameters: Sequence[object]
    ) -> Iterator[pl.DataFrame]:
        """The rows of `sql`, in at least one batch."""
        cursor.execute(sql, tuple(parameters) or None)
        reader = cursor.fetch_record_batch()
        batch = None
        for batch in reader:
            # SQLite takes any bytes as text, and Polars would store them.
            batch.validate(full=True)
            yield pl.DataFrame(batch)
        if batch is None:
            yield pl.DataFrame(reader.schema.empty_table())

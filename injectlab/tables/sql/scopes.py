"""The types of the names and expressions in a query, found by asking Polars' planner.

A name's type is that of `SELECT name FROM ...` with the FROM clause in whose scope it stands. An
expression's type is that of the same expression over a table of just its names. No rows are read.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cache, cached_property
from itertools import count

import polars as pl

from injectlab.tables.columns import quote
from injectlab.tables.sql.arithmetic import Term
from injectlab.tables.sql.engine import Hashed, Parameters, execute
from injectlab.tables.sql.syntax import names_in

Lookup = Callable[[], pl.DataType]
"""Finds a type when it is first needed. It raises Polars' error if there is none."""

PolarsError = pl.exceptions.PolarsError

ANY_CONDITION = "any condition"
"""A Boolean column that every probe has."""


class Repeatable(Flag):
    """What a query is not to leave to chance."""

    NOTHING = 0
    TIES = auto()
    TOTALS = auto()


@dataclass(frozen=True)
class Piece:
    """Some rewritten SQL.

    Attributes:
        sql: Its text.
        probe: An expression of the same type over no other columns than `inputs`.
        inputs: What stands in the probe for names, subqueries and aggregates.
        term: What is known of it, if it is the result of arithmetic or a constant.
    """

    sql: str
    probe: str
    inputs: Mapping[str, Lookup] = field(default_factory=dict)
    term: Term | None = None

    @classmethod
    def text(cls, sql: str) -> "Piece":
        return cls(sql, sql)

    @classmethod
    def joined(
        cls, pieces: Iterable["Piece"], write: Callable[[list[str]], str] = " ".join
    ) -> "Piece":
        parts = list(pieces)
        inputs = {name: lookup for part in parts for name, lookup in part.inputs.items()}
        return cls(write([p.sql for p in parts]), write([p.probe for p in parts]), inputs)


class TypeResolver:
    """Plans the parts of the query `sql` over empty tables."""

    def __init__(
        self,
        sql: str,
        schemas: Mapping[str, pl.Schema],
        parameters: Parameters,
        repeatable: Repeatable,
    ) -> None:
        self.sql, self.schemas, self.parameters = sql, schemas, parameters
        self.repeatable = repeatable
        self.has_uint128 = any(pl.UInt128 in schema.values() for schema in schemas.values())
        self.hashed: list[Hashed] = []
        self.schema = cache(lambda sql: self.frame(sql).collect_schema())
        self._numbers = count()

    @cached_property
    def tables(self) -> dict[str, pl.LazyFrame]:
        return {name: pl.LazyFrame(schema=schema) for name, schema in self.schemas.items()}

    @cached_property
    def names(self) -> set[str]:
        return names_in(self.sql)

    def frame(self, sql: str) -> pl.LazyFrame:
        return execute(sql, self.tables, self.parameters)

    def add(self, table: Hashed) -> None:
        self.tables[table.name] = table.frame(self.tables, self.parameters)
        self.hashed.append(table)

    def opaque(self, sql: str, lookup: Lookup, term: Term | None = None) -> Piece:
        """A piece that is one input of the probes that it is part of."""
        name = f"input {next(self._numbers)}"
        return Piece(sql, quote(name), {name: cache(lookup)}, term)

    def result(self, term: Term) -> Piece:
        if term.constant is not None:
            return Piece(term.sql, term.sql, term=term)
        return self.opaque(term.sql, lambda: term.dtype, term)

    def term(self, piece: Piece) -> Term:
        try:
            return piece.term or Term(piece.sql, self.type_of(piece))
        except pl.exceptions.SQLSyntaxError as error:
            if "fixed-duration interval" in str(error):  # Months have a type only beside a date.
                return Term(piece.sql, pl.Unknown())
            raise

    def type_of(self, piece: Piece) -> pl.DataType:
        if len(piece.inputs) == 1 and piece.probe in (*piece.inputs, *map(quote, piece.inputs)):
            return next(iter(piece.inputs.values()))()
        schema: dict[str, pl.DataType] = {ANY_CONDITION: pl.Boolean()}
        unknown = []
        for name, lookup in piece.inputs.items():
            try:
                schema[name] = lookup()
            except PolarsError as error:  # It may be no column, like `year` in extract().
                unknown.append(error)
        tables = {"inputs": pl.LazyFrame(schema=schema)}
        try:
            frame = execute(f"SELECT {piece.probe} FROM inputs", tables, self.parameters)
            return _only_type(frame.collect_schema())
        except PolarsError as error:
            raise unknown[0] if unknown else error from None


@dataclass(frozen=True)
class NameScope:
    """What names mean at one place in a query.

    Attributes:
        withs: The WITH clauses in force, outermost first.
        source: The FROM clause, as far as it is visible.
        output: In ORDER BY, the query whose columns come before those of the source.
        variables: Names that come first of all: those of lambdas.
        aliases: The select list's names, which come after those of the source.
        keys: The expressions that rows may be grouped by.
        outer: The scope that a subquery stands in.
        fixed_order: Whether the rows of each query in `withs` come in a fixed order.
        is_result: Whether the query here is the outermost.
    """

    planner: TypeResolver
    withs: tuple[str, ...] = ()
    source: str = ""
    output: str = ""
    variables: Mapping[str, Lookup] = field(default_factory=dict)
    aliases: Mapping[str, Lookup] = field(default_factory=dict)
    keys: frozenset[str] = frozenset()
    outer: "NameScope | None" = None
    fixed_order: Mapping[str, bool] = field(default_factory=dict)
    is_result: bool = False

    def inner(self) -> "NameScope":
        return NameScope(self.planner, self.withs, outer=self, fixed_order=self.fixed_order)

    def complete(self, query: str) -> str:
        """The query with the WITH clauses that it may need."""
        for clause in reversed(self.withs):
            query = f"{clause} SELECT * FROM ({query}) AS nested"
        return query

    def columns(self, query: str) -> list[str]:
        """The names that it selects, or none if Polars cannot plan it by itself."""
        try:
            return self.planner.schema(self.complete(query)).names()
        except PolarsError:
            return []

    def column_type(self, query: str) -> pl.DataType:
        return _only_type(self.planner.schema(self.complete(query)))

    def has_input(self, sql: str) -> bool:
        """Whether the FROM clause has the column that is spelled `sql`."""
        try:
            self.column_type(f"SELECT {sql} {self.source}")
        except PolarsError:
            return False
        return True

    def type_of(self, sql: str, name: str) -> pl.DataType:
        """The type of the column that is spelled `sql`, and called `name`."""
        if name in self.variables:
            return self.variables[name]()
        if self.output:
            try:
                return self.column_type(f"SELECT {quote(name)} FROM ({self.output}) AS selected")
            except PolarsError:
                pass
        try:
            return self.column_type(f"SELECT {sql} {self.source}")
        except PolarsError as error:
            if name in self.aliases:
                return self.aliases[name]()
            if self.outer is None:
                raise
            try:
                return self.outer.type_of(sql, name)
            except PolarsError:
                raise error from None


def _only_type(schema: pl.Schema) -> pl.DataType:
    if len(schema) != 1:
        raise pl.exceptions.SchemaError(f"an operand must be one column, not {len(schema)}")
    return schema.dtypes()[0]

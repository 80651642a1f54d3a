"""`sha256(text)`, which Polars' SQL lacks.

The table that the text comes from is replaced by one with a further column of digests, and the
call by that column. So it works in any clause, and the rows keep their order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from injectlab.errors import InputError
from injectlab.tables.columns import quote, unused_name
from injectlab.tables.sql.clauses import table_name
from injectlab.tables.sql.engine import Hashed, execute, sha256
from injectlab.tables.sql.scopes import NameScope, Piece
from injectlab.tables.sql.stars import excluding
from injectlab.tables.sql.syntax import SyntaxNode, is_aggregate, walk

_REFUSAL = (
    "sha256 takes one text that is made from the columns of one table, row by row. Compute the "
    "text in a subquery, and hash its column."
)


@dataclass
class _QueryTable:
    sql: str
    alias: str
    digests: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.sql


class Sources:
    """The FROM clause of one SELECT, whose tables can still be given columns of digests."""

    def __init__(self, scope: NameScope) -> None:
        self._scope = scope
        self._parts: list[str | _QueryTable] = []
        self._hidden: list[str] = []
        self.group_by: list[str] = []
        self.grouped: list[str] = []  # Digests of keys, which are keys too.

    def add(self, sql: str) -> None:
        self._parts.append(sql)

    def add_table(self, sql: str, nodes: Sequence[SyntaxNode]) -> None:
        name = table_name(nodes)
        self._parts.append(_QueryTable(sql, "" if name is None else f"AS {quote(name)}"))

    def sql(self) -> str:
        return " ".join(["FROM", *map(str, self._parts)]) if self._parts else ""

    def visible(self) -> NameScope:
        """The scope of a condition or a lateral subquery that follows the tables so far.

        Their names are looked up in each alone too, as USING makes some ambiguous in all together.
        """
        tables = [str(part) for part in self._parts if isinstance(part, _QueryTable)]
        scope = self._scope
        for source in [*tables, ", ".join(tables)] if len(tables) > 1 else tables:
            scope = replace(scope.inner(), source=f"FROM {source}")
        return scope

    def hiding(self, item: str) -> str:
        """A select item that, if it is a star, leaves out the columns of digests."""
        return excluding(item, self._hidden)

    def hashed(self, call: SyntaxNode, arguments: Sequence[Piece], scope: NameScope) -> str:
        """SQL for the value of this call."""
        nodes = list(walk(call.children))
        if len(arguments) != 1 or any(map(_reads_other_rows, nodes)):
            raise InputError(_REFUSAL)
        text, planner = arguments[0], scope.planner
        if (dtype := planner.type_of(text)) not in (
            pl.String,
            pl.Binary,
            pl.Null,
            pl.Categorical,
            pl.Enum,
        ):
            raise InputError(f"sha256 takes text, not {dtype}. Write sha256(CAST(x AS TEXT)).")
        if not text.inputs:
            digest = sha256(planner.frame(f"SELECT {text.sql}").collect().to_series())[0]
            return f"CAST({f'{digest!r}' if digest else 'NULL'} AS TEXT)"
        table = self._owner(text.sql)
        if text.sql not in table.digests:
            self._add_digests(table, text.sql, call.label)
        column = table.digests[text.sql]
        is_key = all(node.text in self.group_by for node in nodes if node.kind == "name")
        if is_key and column not in self.grouped:
            self.grouped.append(column)
        return column

    def _owner(self, text: str) -> _QueryTable:
        """The table that has all the columns of the text."""
        for table in self._parts:
            try:
                if isinstance(table, _QueryTable):
                    self._scope.column_type(f"SELECT {text} FROM {table}")
                    return table
            except pl.exceptions.PolarsError:
                continue
        raise InputError(_REFUSAL)

    def _add_digests(self, table: _QueryTable, text: str, name: str) -> None:
        scope, planner = self._scope, self._scope.planner
        rows = scope.complete(f"SELECT * FROM {table}")
        if not {"LEFT", "RIGHT", "FULL"}.isdisjoint(p for p in self._parts if isinstance(p, str)):
            # An outer join gives a row of nulls a null digest, so its text must be null too.
            nulls = {"nulls": planner.frame(rows).clear(1)}
            probe = execute(f"SELECT {text} FROM nulls {table.alias}", nulls, planner.parameters)
            if probe.collect().item() is not None:
                raise InputError(_REFUSAL)
        name = unused_name(planner.schema(rows), name)
        query = scope.complete(f"SELECT *, {text} AS {quote(name)} FROM {table}")
        made = Hashed(f"table {len(planner.hashed)} with digests", query, name)
        planner.add(made)
        table.sql = f"{quote(made.name)} {table.alias}"
        table.digests[text] = quote(name)
        self._hidden.append(quote(name))


def _reads_other_rows(node: SyntaxNode) -> bool:
    return node.word == "OVER" or (node.kind == "call" and is_aggregate(node.text))

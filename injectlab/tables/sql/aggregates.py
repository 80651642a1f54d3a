"""Finding the rows that go into a query's totals."""

import re
from typing import TYPE_CHECKING

import polars as pl

from injectlab.errors import InputError
from injectlab.tables.sql.clauses import branches_of, select_clauses
from injectlab.tables.sql.engine import Tables
from injectlab.tables.sql.queries import parse_tree, run_query
from injectlab.tables.sql.syntax import is_aggregate, parse, spell

if TYPE_CHECKING:
    from sqlglot import exp

_SOURCE_CLAUSES = ("with_", "from_", "joins", "where")
# sqlglot's names for the aggregates that the order of the rows changes only by rounding.
_UNORDERED = re.compile(r"avg|corr|count|covar\w+|max|median|min|stddev\w*|sum|variance\w*")


def aggregated_rows(sql: str, tables: Tables) -> pl.LazyFrame | None:
    """The rows that a query aggregates, after its joins and WHERE, with the columns that it uses.

    The same rows in any order give the same result, but for the rounding of floats. This is None
    for a query of which that is not known.
    """
    from sqlglot import exp

    tree = parse_tree(sql)
    if not isinstance(tree, exp.Select):
        return None
    later = (child for child in tree.iter_expressions() if child.arg_key not in _SOURCE_CLAUSES)
    nodes = [node for child in later for node in child.walk()]
    if not any(isinstance(n, exp.AggFunc) for n in nodes) or not all(map(_ignores_order, nodes)):
        return None
    clauses = select_clauses(branches_of(parse(sql))[0][0][1])
    start, source, condition = (spell(clauses.get(word, ())) for word in ("", "FROM", "WHERE"))

    def select(*columns: str) -> pl.LazyFrame:
        items = ", ".join(f"{column} AS c{at}" for at, column in enumerate(columns))
        return run_query(f"{start} SELECT {items} {source} {condition}", tables)

    def is_in_source(column: str) -> bool:
        try:
            select(column)
        except InputError:
            return False
        return True

    aliases = {item.alias for item in tree.expressions}
    named = {node.sql("postgres"): node.name for node in nodes if isinstance(node, exp.Column)}
    used = [text for text, name in named.items() if name not in aliases or is_in_source(text)]
    return select(*used) if used else None


def _ignores_order(node: "exp.Expr") -> bool:
    """Whether a part of a query depends only on the columns that it names, in no order of rows."""
    from sqlglot import exp

    match node:
        case exp.Window():
            return isinstance(node.this, exp.AggFunc) and not any(
                map(node.args.get, ("order", "spec", "alias"))
            )
        case exp.AggFunc():
            return bool(_UNORDERED.fullmatch(node.key))
        case exp.Anonymous():
            return not is_aggregate(node.name)
        case exp.Star():
            return isinstance(node.parent, exp.Count)
    return not isinstance(node, exp.Query | exp.Columns)

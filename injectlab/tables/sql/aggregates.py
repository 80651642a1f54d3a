"""Telling a change in a query's totals from rounding, which varies from run to run."""

import re
from typing import TYPE_CHECKING

import polars as pl

from injectlab.errors import InputError
from injectlab.tables.sql.clauses import branches_of, select_clauses
from injectlab.tables.sql.engine import Tables
from injectlab.tables.sql.queries import parse_tree, run_query
from injectlab.tables.sql.scopes import Repeatable
from injectlab.tables.sql.syntax import is_aggregate, parse, spell

if TYPE_CHECKING:
    from sqlglot import exp

_SOURCE_CLAUSES = ("with_", "from_", "joins", "where")
_CHOOSING_CLAUSES = ("distinct", "having", "limit", "offset", "qualify")
_EXACT = ("count", "max", "min")
# sqlglot's names for the aggregates that the order of the rows changes only by rounding.
_UNORDERED = re.compile(r"avg|corr|count|covar\w+|max|median|min|stddev\w*|sum|variance\w*")


def run_repeatably(sql: str, tables: Tables) -> pl.LazyFrame:
    """Plan a query whose rows follow from its inputs alone, in the order of `sort_columns`.

    Totals that are only shown are left to Polars' quicker sums, as `aggregated_rows` can tell
    whether those have changed.
    """
    is_plain = _only_shows_totals(parse_tree(sql))
    repeatable = Repeatable.TIES if is_plain else Repeatable.TIES | Repeatable.TOTALS
    return run_query(sql, tables, repeatable=repeatable)


def aggregated_rows(sql: str, tables: Tables) -> pl.LazyFrame | None:
    """The rows that a query aggregates, after its joins and WHERE, with the columns that it uses.

    The same rows in any order give the same result, but for the rounding of floats. This is None
    for a query of which that is not known.
    """
    from sqlglot import exp

    if not (nodes := _unordered_nodes(tree := parse_tree(sql))):
        return None
    clauses = select_clauses(branches_of(parse(sql))[0][0][1])
    start, source, condition = (spell(clauses.get(word, ())) for word in ("", "FROM", "WHERE"))

    def select(*columns: str) -> pl.LazyFrame:
        items = ", ".join(f"{column} AS c{at}" for at, column in enumerate(columns))
        query = f"{start} SELECT {items} {source} {condition}"
        return run_query(query, tables, repeatable=Repeatable.TIES | Repeatable.TOTALS)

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


def _only_shows_totals(tree: "exp.Expr") -> bool:
    """Whether each total is a column of the result, or a factor of one, for every group."""
    from sqlglot import exp

    if not _unordered_nodes(tree) or any(map(tree.args.get, _CHOOSING_CLAUSES)):
        return False
    shown = [item.unalias() for item in tree.expressions]

    def is_shown(node: exp.Expr) -> bool:
        if isinstance(node.parent, exp.Alias | exp.Div | exp.Mul | exp.Neg | exp.Paren):
            return is_shown(node.parent)
        is_sort_key = isinstance(node.parent, exp.Ordered) and node.parent_select is tree
        return node.parent is tree or (is_sort_key and node in shown)

    return all(is_shown(each) for each in tree.find_all(exp.AggFunc) if each.key not in _EXACT)


def _unordered_nodes(tree: "exp.Expr") -> list["exp.Expr"]:
    """All that follows FROM and WHERE, if that aggregates their rows in no order. Else nothing."""
    from sqlglot import exp

    later = (child for child in tree.iter_expressions() if child.arg_key not in _SOURCE_CLAUSES)
    nodes = [node for child in later for node in child.walk()]
    has_total = isinstance(tree, exp.Select) and any(isinstance(n, exp.AggFunc) for n in nodes)
    return nodes if has_total and all(map(_ignores_order, nodes)) else []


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

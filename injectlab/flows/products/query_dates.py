"""Telling from a query's text whether it can be computed one asset date at a time."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from injectlab.tables.sql import parse_tree
from injectlab.tables.sql.syntax import is_aggregate

if TYPE_CHECKING:
    from sqlglot import exp

_CLAUSES = {"expressions", "from_", "joins", "where", "group", "having"}


def splits_by_date(sql: str, staging: Collection[str], date_column: str | None) -> bool:
    """Whether the query's result is surely just its results for each date, one after another.

    That holds for one SELECT from a staging table that joins other staging tables by date, and
    groups by date if it groups at all. When in doubt, the answer is no.
    """
    from sqlglot import exp

    tree, staged = parse_tree(sql), {name.casefold() for name in staging}
    clauses = {name for name, value in tree.args.items() if value}
    if not (isinstance(tree, exp.Select) and {"from_"} <= clauses <= _CLAUSES):
        return False
    inner = (node for node in tree.walk() if node is not tree)
    if any(
        isinstance(node, exp.Query | exp.Window | exp.Pivot | exp.TableSample) for node in inner
    ):
        return False
    first = tree.args["from_"].this
    if not (isinstance(first, exp.Table) and first.name.casefold() in staged):
        return False

    def is_date(node: exp.Expr, table: exp.Expr = first) -> bool:
        is_named = isinstance(node, exp.Column) and node.name == date_column
        return is_named and node.text("table") in ("", table.alias_or_name)

    def keeps_dates_apart(join: exp.Join) -> bool:
        if join.side not in ("", "LEFT") or join.method or not isinstance(join.this, exp.Table):
            return False
        pairs = ((test.left, test.right) for test in _equalities(join.args.get("on")))
        return (
            join.this.name.casefold() not in staged
            or any(column.name == date_column for column in join.args.get("using") or ())
            or any(
                is_date(one) and is_date(other, join.this) and one != other
                for pair in pairs
                for one, other in (pair, pair[::-1])
            )
        )

    if not all(map(keeps_dates_apart, tree.find_all(exp.Join))):
        return False
    if "group" in clauses:
        return any(map(is_date, _group_keys(tree)))
    return "having" not in clauses and not any(map(_may_aggregate, tree.find_all(exp.Func)))


def totals_by_date(sql: str, key: Collection[str], date_column: str | None) -> bool:
    """Whether the query computes totals, and a column of its `key` holds the asset date."""
    from sqlglot import exp

    tree = parse_tree(sql)
    values = (item.unalias() for item in tree.expressions if item.alias_or_name in key)
    return any(map(_may_aggregate, tree.find_all(exp.Func))) and any(
        (type(value), value.name) in [(exp.Column, date_column), (exp.Placeholder, "asset_date")]
        for value in values
    )


def _may_aggregate(call: "exp.Func") -> bool:
    from sqlglot import exp

    return isinstance(call, exp.AggFunc) or (
        isinstance(call, exp.Anonymous) and is_aggregate(call.name)
    )


def _equalities(condition: "exp.Expr | None") -> Iterator["exp.EQ"]:
    """The equalities that must all hold for the condition to hold."""
    from sqlglot import exp

    if isinstance(condition, exp.And | exp.Paren):
        for part in condition.iter_expressions():
            yield from _equalities(part)
    elif isinstance(condition, exp.EQ):
        yield condition


def _group_keys(select: "exp.Select") -> Iterator["exp.Expr"]:
    """What the query groups by, with positions and aliases resolved. Subtotals give none."""
    from sqlglot import exp

    group, items = select.args["group"], select.expressions
    if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return
    aliases = {item.alias: item for item in items if item.alias}
    for key in items if group.args.get("all") else group.expressions:
        if key.is_int and 0 < int(key.name) <= len(items):
            yield items[int(key.name) - 1].unalias()
        elif isinstance(key, exp.Column) and not key.table:
            yield aliases.get(key.name, key).unalias()
        else:
            yield key.unalias()

"""Making ORDER BY read an input column when an output column has the same name.

In SQL, only a key that is a bare name means the output column. `t.x` and the `x` in `x + 1` mean
the input column, but Polars takes the output. So the input column is selected under a hidden name,
which the key then uses.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from injectlab.errors import InputError
from injectlab.tables.columns import quote
from injectlab.tables.sql import clauses
from injectlab.tables.sql.syntax import (
    SyntaxNode,
    is_aggregate,
    last_name,
    parse,
    spell,
    split,
    unquote,
    walk,
)

Nodes = Sequence[SyntaxNode]

_AFTER_KEY = ("ASC", "DESC", "NULLS", "LIMIT", "OFFSET", "FETCH")


class SortKeys:
    """Rewrites the ORDER BY of one SELECT. `is_input` tells whether its tables have a column.

    Attributes:
        hidden: The hidden name of each input column that must be selected too.
    """

    def __init__(self, select: Mapping[str, Nodes], is_input: Callable[[str], bool]) -> None:
        head, items = clauses.select_list(select.get("SELECT", []))
        self._items = [clauses.aliased(item) for item in items if item]
        self._is_distinct = [node.word for node in head[1:]] == ["DISTINCT"]
        self._is_grouped = "GROUP" in select or any(map(has_aggregate, items))
        group_keys = clauses.keys_in(split(select.get("GROUP", [])[2:]))
        self._group_keys = [key for key in group_keys if _is_name(parse(key))]
        self._is_input = is_input
        self.hidden: dict[str, str] = {}

    def rewrite(self, tail: Nodes) -> Nodes:
        """Return the query's ORDER BY and LIMIT, with hidden names where they are needed."""
        if not tail or tail[0].word != "ORDER":
            return tail
        keys = [[SyntaxNode("symbol", ","), *self._key(key)] for key in split(tail[2:])]
        return [*tail[:2], *[node for key in keys for node in key][1:]]

    def _key(self, key: Nodes) -> Nodes:
        end = len(expression := key_expression(key))
        while len(expression) == 1 and expression[0].text == "(" and not expression[0].is_query:
            expression = expression[0].children
        if _is_name(expression) and not _is_qualified(expression[0].text):
            return key
        is_position = spell(expression).isdigit()
        for item, alias in self._items if self._is_distinct or self._is_grouped else ():
            if alias and spell(item) == spell(expression) and not is_position:
                return [SyntaxNode("name", alias[-1].text), *key[end:]]
        return [*map(self._replace_names, key[:end]), *key[end:]]

    def _replace_names(self, node: SyntaxNode) -> SyntaxNode:
        if node.kind == "name" and self._is_shadowed(node.text):
            return replace(node, text=self._hide(node.text))
        if node.is_query or _is_aggregate(node) or clauses.is_call(node, "sha256"):
            return node  # These do not see the output columns.
        if clauses.is_call(node, "extract"):  # Its first word is a unit, not a column.
            (group,) = node.children
            inside = [*group.children[:1], *map(self._replace_names, group.children[1:])]
            return replace(node, children=[replace(group, children=inside)])
        return replace(node, children=[*map(self._replace_names, node.children)])

    def _is_shadowed(self, name: str) -> bool:
        if self._is_grouped and not any(_is_same_column(name, key) for key in self._group_keys):
            return False  # After grouping, the name can only mean the output column.
        return any(_may_shadow(name, *item) for item in self._items) and self._is_input(name)

    def _hide(self, name: str) -> str:
        selected = (item[0].text for item, _ in self._items if _is_name(item))
        if self._is_distinct and not any(_is_same_column(name, other) for other in selected):
            raise InputError(
                f"ORDER BY reads the input column {name}, which SELECT DISTINCT leaves out. Select "
                "it too, or give the output column another name and sort by that."
            )
        return self.hidden.setdefault(name, quote(f"sort key {len(self.hidden)}"))


def key_expression(key: Nodes) -> Nodes:
    """A key of ORDER BY without its direction, or whatever else follows it."""
    ends = (at for at, node in enumerate(key) if at and node.word in _AFTER_KEY)
    return key[: next(ends, len(key))]


def _may_shadow(name: str, item: Nodes, alias: Nodes) -> bool:
    """Whether a select item may give other values the name of this column."""
    column = last_name(name)
    if _is_name(item) and _is_same_column(name, item[0].text):
        return False
    if alias:
        return unquote(alias[-1].text) == column
    if _is_name(item) and item[0].text.endswith(".*"):
        return _is_qualified(name) and not name.startswith(item[0].text[:-1])
    names = (node.text for node in walk(item) if node.kind in ("name", "alias"))
    return column in map(last_name, names)


def _is_same_column(name: str, other: str) -> bool:
    if last_name(name) != last_name(other):
        return False
    if not (_is_qualified(name) and _is_qualified(other)):
        return True
    return name.replace('"', "").casefold() == other.replace('"', "").casefold()


def _is_name(nodes: Nodes) -> bool:
    return len(nodes) == 1 and nodes[0].kind == "name"


def _is_qualified(name: str) -> bool:
    return last_name(name) != unquote(name)


def _is_aggregate(node: SyntaxNode) -> bool:
    is_window = any(child.word == "OVER" for child in node.children)
    return node.kind == "call" and is_aggregate(node.text) and not is_window


def has_aggregate(nodes: Nodes) -> bool:
    return any(_is_aggregate(n) or (not n.is_query and has_aggregate(n.children)) for n in nodes)

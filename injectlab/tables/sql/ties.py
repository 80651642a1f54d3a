"""Breaking the ties that SQL leaves to chance, by the rows' own values.

A table's rows have a fixed order, which a filter keeps. Groups, joins, unions and windows come out
in another order on each run, and so do rows that tie in a sort.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from injectlab.tables.columns import quote
from injectlab.tables.sql import clauses
from injectlab.tables.sql.ordering import has_aggregate, key_expression
from injectlab.tables.sql.scopes import NameScope
from injectlab.tables.sql.syntax import SyntaxNode, last_name, parse, spell, split

Nodes = Sequence[SyntaxNode]
Select = Mapping[str, Nodes]
Named = Mapping[str, bool]
"""For each query of the WITH clauses, in lower case, whether its rows have a fixed order."""

_LIMITS = ("LIMIT", "OFFSET", "FETCH")
_FRAMES = ("ROWS", "RANGE", "GROUPS")
_BY_POSITION = ("row_number", "ntile", "lag", "lead", "first_value")
_COLLECTING = ("array_agg", "group_concat", "listagg", "string_agg")


def sort_columns(sql: str, names: Sequence[str]) -> list[str] | None:
    """The columns of a repeatable query's result whose order is fixed. None if the rows' is."""
    nodes, named = _without_with([node for node in parse(sql) if node.word != ";"], {})
    return _loose_keys(nodes, names) if _is_fixed(nodes, named) else []


def named_orders(clause: Nodes, named: Named) -> Named:
    """Add the queries of a WITH clause."""
    for definition in split(clause[1:]):
        name = next(node.text for node in definition if node.word != "RECURSIVE")
        named = {**named, last_name(name).casefold(): _is_fixed(definition[-1].children, named)}
    return named


def query_ending(nodes: Nodes, tail: Nodes, scope: NameScope, body: Callable[[], str]) -> Nodes:
    """A query's ORDER BY and LIMIT, with the columns of its `body` as further keys.

    A sort by many keys is slow, so the last one goes without if `sort_columns` can describe it.
    """
    is_sorted = bool(tail) and tail[0].word == "ORDER"
    if is_sorted:
        is_loose = [key.word for key in tail[2:3]] != ["ALL"]
    else:
        rows = nodes[: len(nodes) - len(tail)]
        is_loose = _picks_rows(nodes) and not _is_fixed(rows, scope.fixed_order)
    names = scope.columns(body()) if is_loose else []
    if is_sorted and scope.is_result and _loose_keys(nodes, names):
        return tail
    # A column that the whole query never names may be no part of its result, so it decides last.
    positions = sorted(range(len(names)), key=lambda at: names[at] not in scope.planner.names)
    return _with_keys(tail, [parse(str(at + 1)) for at in positions], _LIMITS)


def with_ordered_calls(select: Select, scope: NameScope) -> Select:
    """The clauses of a SELECT, with a full order in each call that depends on one."""
    is_fixed = _has_fixed_source(select, scope.fixed_order)

    def ordered(node: SyntaxNode) -> SyntaxNode:
        if node.is_query:
            return node
        parts, function = [*map(ordered, node.children)], node.text.lower()
        words = {part.word for part in parts}
        if node.kind == "call" and "OVER" in words:
            parts[-1] = _ordered_window(function, parts[-1], select, scope)
        elif node.kind == "call" and function in _COLLECTING and "WITHIN" not in words:
            parts[0] = _ordered_items(parts[0], is_fixed=is_fixed)
        return replace(node, children=parts)

    return {word: [*map(ordered, nodes)] for word, nodes in select.items()}


def _ordered_window(
    function: str, window: SyntaxNode, select: Select, scope: NameScope
) -> SyntaxNode:
    """A window that counts rows gets further keys. One such as `rank` treats tied rows alike."""
    named = {part[0].text: part[-1] for part in split(select.get("WINDOW", ())[1:]) if part}
    spelled = named.get(window.text, window)
    words = {node.word for node in spelled.children}
    if "ROWS" not in words and function not in _BY_POSITION:
        return window
    if "GROUP" in select:
        keys = [*_group_keys(select)]
    elif "ORDER" in words or not _has_fixed_source(select, scope.fixed_order):
        keys = _row_keys(select, scope)
    else:
        return window
    return replace(spelled, children=_with_keys(spelled.children, keys, _FRAMES))


def _ordered_items(arguments: SyntaxNode, *, is_fixed: bool) -> SyntaxNode:
    """The arguments of `array_agg` or its like, with its items as a further key."""
    words = {node.word for node in arguments.children}
    is_distinct, is_sorted = "DISTINCT" in words, "ORDER" in words
    if is_sorted if is_distinct else is_fixed and not is_sorted:
        return arguments
    item = _before(arguments.children[is_distinct:], (",", "ORDER", *_LIMITS))
    return replace(arguments, children=_with_keys(arguments.children, [item], _LIMITS))


def _own_nodes(nodes: Nodes) -> Iterator[SyntaxNode]:
    """The nodes at any depth, without those inside subqueries."""
    for node in nodes:
        yield node
        yield from () if node.is_query else _own_nodes(node.children)


def _is_fixed(nodes: Nodes, named: Named) -> bool:
    """Whether a query's rows come in a fixed order."""
    nodes, named = _without_with(nodes, named)
    branches, tail = clauses.branches_of(nodes)
    if tail:
        return True
    select = clauses.select_clauses(branch := branches[0][1])
    if len(branches) > 1 or "GROUP" in select or _first_words(select)[:1] == ["DISTINCT"]:
        return False
    if "SELECT" not in select:
        return not (branch and branch[0].is_query) or _is_fixed(branch[0].children, named)
    is_windowed = any(node.word == "OVER" for node in _own_nodes(branch))
    return not is_windowed and _has_fixed_source(select, named)


def _has_fixed_source(select: Select, named: Named) -> bool:
    """Whether the rows of FROM and WHERE come in a fixed order. A subquery is run as a join."""
    others = (node for word in select if word != "FROM" for node in _own_nodes(select[word]))
    parts = [*clauses.from_parts(select.get("FROM", ())[1:])]
    if len(parts) > 1 or any(node.is_query for node in others):
        return False
    if not parts:
        return True
    table = parts[0][0]
    if any(clauses.is_bracketed_join(n) or clauses.is_call(n, "pivot") for n in parts[0]):
        return False
    if table.is_query:
        return _is_fixed(table.children, named)
    return table.kind != "name" or named.get(last_name(table.text).casefold(), True)


def _loose_keys(nodes: Nodes, names: Sequence[str]) -> list[str] | None:
    """The columns that a query sorts by, if it sorts by nothing else and keeps all its rows."""
    branches, tail = clauses.branches_of(nodes)
    if not tail or _picks_rows(nodes):
        return None
    items = clauses.select_list(clauses.select_clauses(branches[0][1]).get("SELECT", []))[1]
    selected = [spell(clauses.aliased(item)[0]) for item in items]
    known = dict(zip(selected, names, strict=True)) if len(selected) == len(names) else {}
    for position, name in enumerate(names, 1):
        known |= {f'"{name}"': name} | ({name: name} if name.isidentifier() else {})
        known[str(position)] = name
    keys = [spell(key_expression(key)) for key in split(tail[2:])]
    return [*dict.fromkeys(map(known.__getitem__, keys))] if known.keys() >= set(keys) else None


def _picks_rows(nodes: Nodes) -> bool:
    """Whether the order of a query's rows decides which it keeps."""
    branches, tail = clauses.branches_of(nodes)
    is_one_each = _first_words(clauses.select_clauses(branches[0][1])) == ["DISTINCT", "ON"]
    return (is_one_each and len(branches) == 1) or any(node.word in _LIMITS for node in tail)


def _row_keys(select: Select, scope: NameScope) -> list[Nodes]:
    """The input columns that a SELECT names, and then any that its star may stand for."""
    nodes = _own_nodes([n for word in ("SELECT", "QUALIFY") for n in select.get(word, ())])
    names = [node.text for node in nodes if node.kind == "name"]
    items = clauses.select_list(select.get("SELECT", ()))[1]
    for star in (item[0].text for item in items if item and item[0].text.endswith("*")):
        columns = scope.columns(f"SELECT {star} {scope.source}")
        columns.sort(key=lambda name: name not in scope.planner.names)
        names += [star[:-1] + quote(name) for name in columns]
    return [
        parse(name) for name in dict.fromkeys(names) if scope.has_input(name) and name[-1] != "*"
    ]


def _group_keys(select: Select) -> Iterator[Nodes]:
    """The keys of GROUP BY, as expressions over its input."""
    items = [*map(clauses.aliased, filter(None, clauses.select_list(select.get("SELECT", ()))[1]))]
    meanings = {alias[-1].text: item for item, alias in items if alias}
    meanings |= {str(position): item for position, (item, _) in enumerate(items, 1)}
    meanings = {name: item for name, item in meanings.items() if _is_row_value(item)}
    for key in clauses.single_keys(split(select["GROUP"][2:])):
        if key[0].word == "ALL":
            yield from (item for item, _ in items if _is_row_value(item))
        else:
            yield meanings.get(spell(key), key)


def _is_row_value(item: Nodes) -> bool:
    """Whether a select item reads columns, and no other row than its own."""
    nodes = list(_own_nodes(item))
    is_windowed = any(node.word == "OVER" for node in nodes)
    return any(node.kind == "name" for node in nodes) and not (is_windowed or has_aggregate(item))


def _with_keys(nodes: Nodes, keys: Sequence[Nodes], endings: Sequence[str]) -> Nodes:
    """Put keys last in the nodes' ORDER BY, which is or goes before the first of the `endings`."""
    if not keys:
        return nodes
    start = _before(nodes, endings)
    has_order = any(node.word == "ORDER" for node in start)
    added = f"{',' if has_order else 'ORDER BY'} {', '.join(map(spell, keys))}"
    return [*start, *parse(added), *nodes[len(start) :]]


def _before(nodes: Nodes, words: Sequence[str]) -> Nodes:
    """The nodes up to the first of these words. After BY or a comma, a word names a column."""
    for at, node in enumerate(nodes):
        if node.word in words and (not at or nodes[at - 1].word not in ("BY", ",")):
            return nodes[:at]
    return nodes


def _without_with(nodes: Nodes, named: Named) -> tuple[Nodes, Named]:
    clause, rest = clauses.split_with(nodes)
    return rest, named_orders(clause, named) if clause else named


def _first_words(select: Select) -> list[str]:
    return [node.word for node in select.get("SELECT", ())[1:3]]

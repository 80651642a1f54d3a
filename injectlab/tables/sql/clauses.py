"""Taking a parsed query apart: its branches, clauses, select items and tables."""

import re
from collections.abc import Iterator, Sequence

from injectlab.tables.sql.syntax import SET_OPERATORS, SyntaxNode, last_name, spell, split

_JOIN_WORDS = re.compile("ANTI|ASOF|CROSS|FULL|INNER|JOIN|LEFT|NATURAL|OUTER|POSITIONAL|RIGHT|SEMI")


def split_with(nodes: Sequence[SyntaxNode]) -> tuple[Sequence[SyntaxNode], Sequence[SyntaxNode]]:
    """A query's WITH clause, if it has one, and the rest of it."""
    if not nodes or nodes[0].word != "WITH":
        return (), nodes
    for index, node in enumerate(nodes):
        is_last = [later.word for later in nodes[index + 1 : index + 2]] != [","]
        if node.kind == "group" and nodes[index - 1].kind != "name" and is_last:
            return nodes[: index + 1], nodes[index + 1 :]
    raise SyntaxError("WITH names no query")


def branches_of(
    nodes: Sequence[SyntaxNode],
) -> tuple[list[tuple[list[SyntaxNode], list[SyntaxNode]]], Sequence[SyntaxNode]]:
    """A query's branches, each after its UNION or the like, and its ORDER BY and LIMIT."""
    branches: list[tuple[list[SyntaxNode], list[SyntaxNode]]] = [([], [])]
    for index, node in enumerate(nodes):
        operator, branch = branches[-1]
        is_keyword = node.kind == "keyword"
        is_order = [later.word for later in nodes[index : index + 2]] == ["ORDER", "BY"]
        if is_order or (is_keyword and node.word in ("LIMIT", "OFFSET", "FETCH")):
            return branches, nodes[index:]
        if is_keyword and node.word in SET_OPERATORS:
            branches.append(([node], []))
        elif operator and not branch and node.word in ("ALL", "DISTINCT", "BY", "NAME"):
            operator.append(node)
        else:
            branch.append(node)
    return branches, []


def select_clauses(nodes: Sequence[SyntaxNode]) -> dict[str, list[SyntaxNode]]:
    """The nodes of each clause, by its first word. What is no SELECT is all under ""."""
    found: dict[str, list[SyntaxNode]] = {}
    clause = ""
    for index, node in enumerate(nodes):
        following = nodes[index + 1].word if nodes[index + 1 : index + 2] else ""
        is_operator = node.word == "FROM" and index > 0 and nodes[index - 1].word == "DISTINCT"
        is_start = node.word in ("SELECT", "FROM", "WHERE", "HAVING", "QUALIFY", "WINDOW")
        if (is_start and node.kind == "keyword" and not is_operator) or (
            node.word == "GROUP" and following == "BY"
        ):
            clause = node.word
        found.setdefault(clause, []).append(node)
    return found


def select_list(
    clause: Sequence[SyntaxNode],
) -> tuple[Sequence[SyntaxNode], list[list[SyntaxNode]]]:
    """The words that open a SELECT clause, up to any `DISTINCT ON (keys)`, and its items."""
    words = [node.word for node in clause[1:3]]
    start = 5 if words == ["DISTINCT", "ON"] else 2 if words[:1] in (["DISTINCT"], ["ALL"]) else 1
    return clause[:start], split(clause[start:])


def aliased(item: Sequence[SyntaxNode]) -> tuple[Sequence[SyntaxNode], Sequence[SyntaxNode]]:
    """A select item's expression, and its alias with any AS."""
    if len(item) > 2 and item[-2].word == "AS":
        return item[:-2], item[-2:]
    if len(item) == 2 and item[0].is_operand and item[1].kind == "name":
        return item[:1], item[1:]
    return item, ()


def keys_in(expressions: Sequence[Sequence[SyntaxNode]]) -> set[str]:
    """The text of each, without outer brackets, and of each key in ROLLUP and its like."""
    return {*map(spell, expressions)}.union(*(keys_in(_inner_keys(each)) for each in expressions))


def single_keys(expressions: Sequence[Sequence[SyntaxNode]]) -> Iterator[Sequence[SyntaxNode]]:
    """The keys of GROUP BY, taken out of any brackets, ROLLUP and its like."""
    for nodes in filter(None, expressions):
        yield from single_keys(inner) if (inner := _inner_keys(nodes)) else [nodes]


def _inner_keys(nodes: Sequence[SyntaxNode]) -> list[list[SyntaxNode]]:
    for last in nodes[-1:]:
        if last.text == "(" or any(is_call(last, f) for f in ("rollup", "cube", "sets")):
            return split(last.children)
    return []


def is_call(node: SyntaxNode, function: str) -> bool:
    return node.kind == "call" and node.text.lower() == function


def from_parts(nodes: Sequence[SyntaxNode]) -> Iterator[list[SyntaxNode]]:
    """A FROM clause as its tables, its conditions and the single words that join them."""
    part: list[SyntaxNode] = []
    for node in nodes:
        if part and (is_joining(node) or is_joining(part[0]) or starts_condition(node)):
            yield part
            part = []
        part.append(node)
    if part:
        yield part


def table_name(part: Sequence[SyntaxNode]) -> str | None:
    """What one of the `from_parts` is called in its query: its alias, or else its own name."""
    names = [node.text for node in part if node.kind in ("name", "alias", "call")]
    return last_name(names[-1]) if names else None


def is_joining(node: SyntaxNode) -> bool:
    return node.word == "," or bool(_JOIN_WORDS.fullmatch(node.word))


def starts_condition(node: SyntaxNode) -> bool:
    return node.word in ("ON", "USING") or is_call(node, "match_condition")


def is_bracketed_join(node: SyntaxNode) -> bool:
    has_join = any(child.word == "JOIN" for child in node.children)
    return node.kind == "group" and has_join and not node.is_query

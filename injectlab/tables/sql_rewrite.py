"""Rewriting a query so that its arithmetic is true. `sql_arithmetic` has the rules.

Every operand is wrapped where it stands, so Polars names the output columns as it would have.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

import polars as pl

from injectlab.errors import InputError
from injectlab.tables import sql_arithmetic as arithmetic
from injectlab.tables.columns import quote
from injectlab.tables.sql_arithmetic import Term
from injectlab.tables.sql_engine import Hashed, Parameters
from injectlab.tables.sql_hashing import Sources
from injectlab.tables.sql_scopes import ANY_CONDITION, Lookup, Piece, Planner, Scope
from injectlab.tables.sql_syntax import (
    Node,
    clauses,
    is_aggregate,
    last_name,
    parse,
    spell,
    split,
    unquote,
)

MAX_CHARACTERS = 5_000_000

_COMPARISONS = ("=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>", "BETWEEN")
_JOIN_WORDS = re.compile("ANTI|ASOF|CROSS|FULL|INNER|JOIN|LEFT|NATURAL|OUTER|POSITIONAL|RIGHT|SEMI")


@dataclass(frozen=True)
class Rewritten:
    """A query for Polars, and the tables to make for it, in order."""

    sql: str
    hashed: tuple[Hashed, ...]


def rewrite(sql: str, schemas: Mapping[str, pl.Schema], parameters: Parameters) -> Rewritten:
    """Raises Polars' error if an operand has no type, as when its column does not exist."""
    planner = Planner(schemas, parameters)
    nodes = [node for node in parse(sql) if node.word != ";"]
    return Rewritten(_query(nodes, Scope(planner))[0], tuple(planner.hashed))


def _query(nodes: Sequence[Node], scope: Scope) -> tuple[str, Lookup]:
    """A query's SQL, and the type of its first column."""
    prefix = ""
    if nodes and nodes[0].word == "WITH":
        prefix, nodes = _with(nodes, scope)
        scope = replace(scope, withs=(*scope.withs, prefix))
    branches, tail = clauses(nodes)
    parts, firsts, last = [], [], scope
    for operator, branch in branches:
        select = _Select(branch, scope)
        parts.append((spell(operator), select))
        firsts.append(select.first_type)
        last = select.scope

    def body() -> str:
        return " ".join(f"{operator} {select.sql()}" for operator, select in parts)

    ending = _Expressions(replace(last, output=body()), parts[-1][1].sources).sequence(tail).sql
    sql = f"{body()} {ending}".strip()

    def first_type() -> pl.DataType:
        try:
            return scope.column_type(sql)
        except pl.exceptions.PolarsError:  # It names columns of the query around it.
            return firsts[0]()

    return f"{prefix} {sql}".strip(), first_type


def _with(nodes: Sequence[Node], scope: Scope) -> tuple[str, Sequence[Node]]:
    """The WITH clause that the nodes start with, and the nodes after it."""
    done: list[str] = []
    earlier: tuple[str, ...] = ()
    for index, node in enumerate(nodes):
        if node.kind != "group" or nodes[index - 1].kind == "name":
            done.append(str(node))
            continue
        visible = replace(scope, withs=(*scope.withs, *earlier))
        branches, _ = clauses(node.children)
        if nodes[1].word == "RECURSIVE" and len(branches) > 1:  # The first gives its types.
            start = _query(branches[0][1], visible)[0]
            visible = replace(scope, withs=(*scope.withs, f"{' '.join(done)} ({start})"))
        done.append(f"({_query(node.children, visible)[0]})")
        earlier = (" ".join(done),)
        if not nodes[index + 1 :] or nodes[index + 1].word != ",":
            return earlier[0], nodes[index + 1 :]
    raise SyntaxError("WITH names no query")


class _Select:
    """One branch of a query: a SELECT, VALUES or a query in brackets."""

    def __init__(self, nodes: Sequence[Node], scope: Scope) -> None:
        self.sources = Sources(scope)
        self._clauses = _select_clauses(nodes)
        self._from(self._clauses.get("FROM", [])[1:])
        head = self._clauses.get("SELECT", [])
        start = max((i + 1 for i, n in enumerate(head[:5]) if _starts_list(head, i)), default=0)
        items = [_aliased(item) for item in split(head[start:])]
        groups = split(self._clauses.get("GROUP", [])[2:])
        self.sources.group_by = [spell(key) for key in groups]
        keys = [*groups, *(item for item, _ in items)] if "GROUP" in self._clauses else []
        scope = replace(scope, source=self.sources.sql(), keys=frozenset(_keys(keys)))
        expressions = _Expressions(scope, self.sources)
        self._head = expressions.sequence(head[:start]).sql
        self._items = [(expressions.sequence(item), alias) for item, alias in items]
        aliases = {
            unquote(alias[-1].text): cache(partial(scope.planner.type_of, piece))
            for piece, alias in self._items
            if alias
        }
        self.scope = replace(scope, aliases=aliases)
        self._rest = {
            word: _Expressions(self.scope, self.sources).sequence(clause).sql
            for word, clause in self._clauses.items()
            if word not in ("SELECT", "FROM")
        }

    def first_type(self) -> pl.DataType:
        return self.scope.planner.type_of(self._items[0][0])

    def sql(self) -> str:
        items = (f"{self.sources.hiding(piece.sql)} {spell(alias)}" for piece, alias in self._items)
        parts = self._rest | {"SELECT": f"{self._head} {', '.join(items)}"}
        parts["FROM"] = self.sources.sql()
        if "GROUP" in parts:
            parts["GROUP"] = ", ".join([parts["GROUP"], *self.sources.grouped])
        return " ".join(parts[word] for word in self._clauses)

    def _from(self, nodes: Sequence[Node]) -> None:
        sources, pending = self.sources, list(nodes)
        while pending:
            word = pending[0].word
            is_join = word == "," or _JOIN_WORDS.fullmatch(word)
            length = 1
            while not is_join and length < len(pending) and not _starts_part(pending[length]):
                length += 1
            part, pending = pending[:length], pending[length:]
            visible = sources.visible()
            if is_join:
                sources.add(word)
            elif word in ("ON", "USING") or _is_call(part[0], "match_condition"):
                sources.add(_Expressions(visible, sources).sequence(part).sql)
            elif part[0].text == "(" and not part[0].is_query and _has_join(part[0]):
                sources.add("(")
                self._from(part[0].children)
                sources.add(f") {spell(part[1:])}")
            else:
                sources.add_table(self._table(part, visible), part)

    def _table(self, nodes: Sequence[Node], scope: Scope) -> str:
        """A table, subquery or table function, with its alias and any PIVOT."""
        done: list[str] = []
        for node in nodes:
            if _is_call(node, "pivot"):
                pivoted = replace(scope, source=f"FROM {' '.join(done)}")
                done.append(_Expressions(pivoted, self.sources).pivot(node))
            else:
                done.append(_Expressions(scope, self.sources).node(node).sql)
        return " ".join(done)


class _Expressions:
    """Rewrites the expressions of one scope."""

    def __init__(self, scope: Scope, sources: Sources) -> None:
        self.scope, self.sources, self.planner = scope, sources, scope.planner

    def sequence(self, nodes: Sequence[Node]) -> Piece:
        pieces = [self.node(node) for node in nodes]
        if len(pieces) == 1:
            return pieces[0]
        for index in range(1, len(nodes) - 1) if self.planner.has_uint128 else ():
            if nodes[index].word in _COMPARISONS:
                with suppress(pl.exceptions.PolarsError):  # As for ANY, which is no operand.
                    left, right = (self.planner.term(pieces[index + step]) for step in (-1, 1))
                    for at, terms in ((index - 1, (left, right)), (index + 1, (right, left))):
                        pieces[at] = replace(pieces[at], sql=arithmetic.compared(*terms))
        return Piece.joined(pieces)

    def node(self, node: Node) -> Piece:
        match node.kind:
            case "name":
                return self._name(node.text)
            case "literal" if node.text.isascii() and node.text.isdigit():
                return self.planner.result(arithmetic.constant(int(node.text), node.text))
            case "parameter" if type(value := self.planner.parameters.get(node.text[1:])) is int:
                return self.planner.result(arithmetic.constant(value, node.text))
            case "chain":
                return self._chain(node.children)
            case "sign" if node.text == "-":
                operand = self._operand(node.children)
                return self._applied(
                    arithmetic.negated(self.planner.term(operand)), [operand], "- {}"
                )
            case "call":
                return self._call(node)
            case "group":
                return self._group(node)
        return Piece.joined(map(self.node, node.children), node.spelled)

    def pivot(self, node: Node) -> str:
        """PIVOT takes bare aggregates, so their results keep the type that they are summed in."""
        inside = node.children[0].children
        end = next((i for i, child in enumerate(inside) if child.word == "FOR"), len(inside))
        items, done = split(inside[:end]), []
        for item in items:
            total = self.node(item[0])
            sql = (total.term.uncast or total.term).sql if total.term else total.sql
            if not sql.lower().startswith(item[0].text.lower()):
                sql = str(item[0])
            name = quote(re.sub(r" ?([()]) ?", r"\1", str(item[0])))
            done.append(f"{sql} {spell(item[1:]) or (f'AS {name}' if len(items) > 1 else '')}")
        return f"PIVOT ({', '.join(done)} {spell(inside[end:])})"

    def _name(self, sql: str) -> Piece:
        name = last_name(sql)
        lookup = cache(partial(self.scope.type_of, sql, name))
        if name != unquote(sql):
            return self.planner.opaque(sql, lookup)
        return Piece(sql, sql, {name: lookup})

    def _operand(self, nodes: Sequence[Node]) -> Piece:
        return self._whole(self.sequence(nodes), nodes)

    def _whole(self, piece: Piece, nodes: Sequence[Node]) -> Piece:
        """A key of GROUP BY must be written the same wherever it stands, with its last cast."""
        if piece.term and self.scope.keys and not self.scope.keys.isdisjoint(_keys([nodes])):
            return replace(piece, term=replace(piece.term, uncast=None))
        return piece

    def _chain(self, nodes: Sequence[Node]) -> Piece:
        left = self.node(nodes[0])
        for index in range(1, len(nodes), 2):
            symbol = nodes[index].text
            pieces = [self._whole(left, nodes[:index]), self._operand([nodes[index + 1]])]
            first, second = map(self.planner.term, pieces)
            left = self._applied(
                arithmetic.binary(first, symbol, second), pieces, f"{{}} {symbol} {{}}"
            )
        return left

    def _applied(self, result: Term | str, operands: Sequence[Piece], form: str) -> Piece:
        """The result of a rule. If that gives no type, it is that of `form` over the operands."""
        if len(result if isinstance(result, str) else result.sql) > MAX_CHARACTERS:
            raise RecursionError
        if isinstance(result, Term):
            return self.planner.result(result)
        plain = Piece.joined(map(self._as_widened, operands), lambda parts: form.format(*parts))
        if any(self.planner.term(piece).dtype == pl.Unknown for piece in operands):
            return replace(plain, sql=result)
        return self.planner.opaque(result, partial(self.planner.type_of, plain))

    def _as_widened(self, piece: Piece) -> Piece:
        is_float = self.planner.term(piece).dtype.is_float()
        return self.planner.opaque(piece.sql, pl.Float64) if is_float else piece

    def _group(self, node: Node) -> Piece:
        if node.is_query:
            sql, first_type = _query(node.children, self.scope.inner())
            piece = self.planner.opaque(f"({sql})", first_type)
            return replace(piece, probe=f"({piece.probe})")
        if node.text == "CASE":
            return self._case(node)
        inside = self.sequence(node.children)
        piece = Piece.joined([inside], node.spelled)
        return (
            replace(piece, term=inside.term.bracketed())
            if inside.term and node.text == "("
            else piece
        )

    def _case(self, node: Node) -> Piece:
        """Conditions have no bearing on its type, so they are left out of its probe."""
        marks = [
            i for i, child in enumerate(node.children) if child.word in ("WHEN", "THEN", "ELSE")
        ]
        pieces = []
        for start, end in pairwise([0, *marks, len(node.children)]):
            part = node.children[start:end]
            piece = self.sequence(part)
            word = part[0].word if part else ""
            if word not in ("THEN", "ELSE"):
                piece = Piece(piece.sql, f"WHEN {quote(ANY_CONDITION)}" if word == "WHEN" else "")
            pieces.append(piece)
        return Piece.joined(pieces, node.spelled)

    def _call(self, node: Node) -> Piece:
        function, (group, *suffix) = node.text.lower(), node.children
        if group.is_query:
            piece = Piece.joined([self.node(group), *map(self.node, suffix)], node.spelled)
            return self.planner.opaque(piece.sql, pl.Boolean) if function == "exists" else piece
        is_window = any(child.word == "OVER" for child in suffix)
        inner = self
        if is_aggregate(function) and not is_window:
            inner = _Expressions(replace(self.scope, output=""), self.sources)
        lead = [n for n in group.children[:1] if n.word in ("DISTINCT", "ALL")]
        arguments = inner._arguments(split(group.children[len(lead) :]))
        if function == "sha256":
            return self.planner.opaque(self.sources.hashed(node, arguments, self.scope), pl.String)
        ending = inner.sequence(suffix).sql

        def call(parts: Sequence[str], ending: str = ending) -> str:
            return f"{node.text}({spell(lead)} {', '.join(parts)}) {ending}"

        over = f"OVER (ORDER BY {quote(ANY_CONDITION)})" if is_window else ""
        if suffix and suffix[0].word == "WITHIN":
            within = inner.node(suffix[2])
            arguments[0] = replace(arguments[0], inputs={**arguments[0].inputs, **within.inputs})
            over = f"WITHIN GROUP {within.probe} {over}"
        if arithmetic.has_rule(function) and group.children:
            result = arithmetic.called(function, [*map(self.planner.term, arguments)], call)
            form = call(["{}"] * len(arguments), over)
            return self._applied(result, arguments, form)
        piece = replace(
            Piece.joined(arguments, partial(call, ending=over)),
            sql=call([a.sql for a in arguments]),
        )
        if function in ("count", "grouping", "grouping_id"):
            return self.planner.opaque(piece.sql, pl.Int64)
        if is_window or is_aggregate(function):
            return self.planner.opaque(piece.sql, partial(self.planner.type_of, piece))
        return piece

    def _arguments(self, arguments: Sequence[Sequence[Node]]) -> list[Piece]:
        """In `f(list, lambda x, i: body)`, x is an item of the list and i is its position."""
        start = next((i for i, a in enumerate(arguments) if a and a[0].word == "LAMBDA"), 0)
        if not start:
            return [self._operand(argument) for argument in arguments]
        pieces = [self._operand(argument) for argument in arguments[:start]]
        nodes = [
            node for argument in arguments[start:] for node in (*argument, Node("symbol", ","))
        ]
        words = [node.word for node in nodes]
        if ":" not in words:
            raise InputError("Write a lambda with a space after its colon: lambda x: x + 1")
        names = [unquote(node.text) for node in nodes[1 : words.index(":") : 2]]
        item = cache(lambda: getattr(self.planner.type_of(pieces[0]), "inner", pl.Null()))
        variables = {**self.scope.variables, **dict(zip(names, [item, pl.Int64], strict=False))}
        inner = _Expressions(replace(self.scope, variables=variables), self.sources)
        return [*pieces, inner.sequence(nodes[:-1])]


def _select_clauses(nodes: Sequence[Node]) -> dict[str, list[Node]]:
    """The nodes of each clause, by its first word. What is no SELECT is all under ""."""
    found: dict[str, list[Node]] = {}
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


def _starts_list(head: Sequence[Node], index: int) -> bool:
    """Whether the select list may start after this node of `SELECT DISTINCT ON (keys)`."""
    node = head[index]
    return node == Node("keyword") or (index < 2 and node.word in ("SELECT", "DISTINCT", "ALL"))


def _aliased(item: Sequence[Node]) -> tuple[Sequence[Node], Sequence[Node]]:
    """A select item's expression, and its alias with any AS."""
    if len(item) > 2 and item[-2].word == "AS":
        return item[:-2], item[-2:]
    if len(item) == 2 and item[0].is_operand and item[1].kind == "name":
        return item[:1], item[1:]
    return item, ()


def _keys(expressions: Sequence[Sequence[Node]]) -> set[str]:
    """The text of each, without outer brackets, and of each key in ROLLUP and its like."""
    found = set()
    for nodes in expressions:
        last = nodes[-1] if nodes else None
        if last and (
            last.text == "(" or any(_is_call(last, f) for f in ("rollup", "cube", "sets"))
        ):
            found |= _keys(split(last.children))
        found.add(spell(nodes))
    return found


def _is_call(node: Node, function: str) -> bool:
    return node.kind == "call" and node.text.lower() == function


def _starts_part(node: Node) -> bool:
    is_word = node.word in (",", "ON", "USING") or _JOIN_WORDS.fullmatch(node.word)
    return bool(is_word) or _is_call(node, "match_condition")


def _has_join(group: Node) -> bool:
    return any(child.word == "JOIN" for child in group.children)

"""Rewriting a query so that its arithmetic is true. `arithmetic` has the rules.

Every operand is wrapped where it stands, so Polars names the output columns as it would have.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

import polars as pl

from injectlab.errors import InputError
from injectlab.tables.columns import quote
from injectlab.tables.sql import arithmetic, clauses, ties, totals
from injectlab.tables.sql.arithmetic import Term
from injectlab.tables.sql.engine import Hashed, Parameters
from injectlab.tables.sql.hashing import Sources
from injectlab.tables.sql.ordering import SortKeys
from injectlab.tables.sql.scopes import (
    ANY_CONDITION,
    Lookup,
    NameScope,
    Piece,
    Repeatable,
    TypeResolver,
)
from injectlab.tables.sql.stars import UsingKey, using_keys, with_keys_once
from injectlab.tables.sql.syntax import (
    SyntaxNode,
    is_aggregate,
    last_name,
    parse,
    spell,
    split,
    unquote,
)

MAX_CHARACTERS = 5_000_000

_COMPARISONS = ("=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>", "BETWEEN")


@dataclass(frozen=True)
class Rewritten:
    """A query for Polars, and the tables to make for it, in order."""

    sql: str
    hashed: tuple[Hashed, ...]


def rewrite(
    sql: str, schemas: Mapping[str, pl.Schema], parameters: Parameters, repeatable: Repeatable
) -> Rewritten:
    """Raises Polars' error if an operand has no type, as when its column does not exist."""
    nodes = [node for node in parse(sql) if node.word != ";"]
    planner = TypeResolver(sql, schemas, parameters, repeatable)
    return Rewritten(_query(nodes, NameScope(planner, is_result=True))[0], tuple(planner.hashed))


def _query(nodes: Sequence[SyntaxNode], scope: NameScope) -> tuple[str, Lookup]:
    """A query's SQL, and the type of its first column."""
    prefix, (clause, nodes) = "", clauses.split_with(nodes)
    if clause:
        scope = replace(scope, fixed_order=ties.named_orders(clause, scope.fixed_order))
        prefix = _with(clause, replace(scope, is_result=False))
        scope = replace(scope, withs=(*scope.withs, prefix))
    branches, tail = clauses.branches_of(nodes)
    parts, firsts, last = [], [], scope
    for operator, branch in branches:
        select = _Select(branch, scope)
        parts.append((spell(operator), select))
        firsts.append(select.first_type)
        last = select.scope

    def body() -> str:
        return " ".join(f"{operator} {select.sql()}" for operator, select in parts)

    if Repeatable.TIES in scope.planner.repeatable:
        tail = ties.query_ending(nodes, tail, scope, body)
    hidden: list[str] = []
    if len(parts) == 1 and tail:
        tail, hidden = parts[0][1].select_sort_keys(tail)
    ending = _Expressions(replace(last, output=body()), parts[-1][1].sources).sequence(tail).sql
    sql = f"{body()} {ending}".strip()
    if hidden:
        sql = f"SELECT * EXCLUDE ({', '.join(hidden)}) FROM ({sql}) AS sorted"

    if scope.planner.has_uint128 and len(parts) > 1:
        _check_union(sql, [select.sql() for _, select in parts], scope)

    def first_type() -> pl.DataType:
        try:
            return scope.column_type(sql)
        except pl.exceptions.PolarsError:  # It names columns of the query around it.
            return firsts[0]()

    return f"{prefix} {sql}".strip(), first_type


def _check_union(sql: str, branches: Sequence[str], scope: NameScope) -> None:
    """Polars would make a large UInt128 null, to combine it with a signed integer."""
    with suppress(pl.exceptions.PolarsError):  # They name columns of the query around them.
        whole, *each = (scope.planner.schema(scope.complete(q)).dtypes() for q in [sql, *branches])
        if any((pl.Int128(), pl.UInt128()) in zip(whole, own, strict=False) for own in each):
            raise InputError("A UInt128 is combined with a signed integer. Cast both to one type.")


def _with(nodes: Sequence[SyntaxNode], scope: NameScope) -> str:
    done: list[str] = []
    earlier: tuple[str, ...] = ()
    for index, node in enumerate(nodes):
        if node.kind != "group" or nodes[index - 1].kind == "name":
            done.append(str(node))
            continue
        visible = replace(scope, withs=(*scope.withs, *earlier))
        branches, _ = clauses.branches_of(node.children)
        if nodes[1].word == "RECURSIVE" and len(branches) > 1:  # The first gives its types.
            start = _query(branches[0][1], visible)[0]
            visible = replace(scope, withs=(*scope.withs, f"{' '.join(done)} ({start})"))
        done.append(f"({_query(node.children, visible)[0]})")
        earlier = (" ".join(done),)
    return " ".join(done)


class _Select:
    """One branch of a query: a SELECT, VALUES or a query in brackets."""

    def __init__(self, nodes: Sequence[SyntaxNode], scope: NameScope) -> None:
        self.sources = Sources(scope)
        self._clauses: ties.Select = clauses.select_clauses(nodes)
        self._using: list[UsingKey] = []
        self._from(self._clauses.get("FROM", [])[1:])
        if Repeatable.TIES in scope.planner.repeatable:
            source = replace(scope, source=self.sources.sql())
            self._clauses = ties.with_ordered_calls(self._clauses, source)
        head, listed = clauses.select_list(self._clauses.get("SELECT", []))
        items = [*map(clauses.aliased, listed)]
        groups = split(self._clauses.get("GROUP", [])[2:])
        self.sources.group_by = [spell(key) for key in groups]
        keys = [*groups, *(item for item, _ in items)] if "GROUP" in self._clauses else []
        scope = replace(scope, source=self.sources.sql(), keys=frozenset(clauses.keys_in(keys)))
        self._head = _Expressions(scope, self.sources).sequence(head).sql
        self._items: list[tuple[Piece, Sequence[SyntaxNode]]] = []
        for item, alias in items:
            piece = _Expressions(scope, self.sources).sequence(item)
            piece = replace(piece, sql=with_keys_once(piece.sql, self._using, scope))
            self._items.append((piece, alias))
            if alias:  # The items after it can use the name too.
                named = {unquote(alias[-1].text): cache(partial(scope.planner.type_of, piece))}
                scope = replace(scope, aliases={**scope.aliases, **named})
        self.scope = scope
        self._rest = {
            word: _Expressions(self.scope, self.sources).sequence(clause).sql
            for word, clause in self._clauses.items()
            if word not in ("SELECT", "FROM")
        }

    def select_sort_keys(
        self, tail: Sequence[SyntaxNode]
    ) -> tuple[Sequence[SyntaxNode], list[str]]:
        """Also select the input columns that ORDER BY needs. Return it, and their hidden names."""
        keys = SortKeys(self._clauses, self.scope.has_input)
        tail = keys.rewrite(tail)
        for name, hidden in keys.hidden.items():
            self._items.append((Piece.text(name), parse(f"AS {hidden}")))
        return tail, list(keys.hidden.values())

    def first_type(self) -> pl.DataType:
        return self.scope.planner.type_of(self._items[0][0])

    def sql(self) -> str:
        items = (f"{self.sources.hiding(piece.sql)} {spell(alias)}" for piece, alias in self._items)
        parts = self._rest | {"SELECT": f"{self._head} {', '.join(items)}"}
        parts["FROM"] = self.sources.sql()
        if "GROUP" in parts:
            parts["GROUP"] = ", ".join([parts["GROUP"], *self.sources.grouped])
        return " ".join(parts[word] for word in self._clauses)

    def _from(self, nodes: Sequence[SyntaxNode]) -> None:
        sources, parts = self.sources, list(clauses.from_parts(nodes))
        self._using += using_keys(parts)
        for part in parts:
            if clauses.is_joining(part[0]):
                sources.add(part[0].word)
            elif clauses.starts_condition(part[0]):
                sources.add(_Expressions(sources.visible(), sources).sequence(part).sql)
            elif clauses.is_bracketed_join(part[0]):
                sources.add("(")
                self._from(part[0].children)
                sources.add(f") {spell(part[1:])}")
            else:
                sources.add_table(self._table(part, sources.visible()), part)

    def _table(self, nodes: Sequence[SyntaxNode], scope: NameScope) -> str:
        """A table, subquery or table function, with its alias and any PIVOT."""
        done: list[str] = []
        for node in nodes:
            if clauses.is_call(node, "pivot"):
                pivoted = replace(scope, source=f"FROM {' '.join(done)}")
                done.append(_Expressions(pivoted, self.sources).pivot(node))
            else:
                done.append(_Expressions(scope, self.sources).node(node).sql)
        return " ".join(done)


class _Expressions:
    """Rewrites the expressions of one scope."""

    def __init__(self, scope: NameScope, sources: Sources) -> None:
        self.scope, self.sources, self.planner = scope, sources, scope.planner
        self.has_repeatable_totals = Repeatable.TOTALS in scope.planner.repeatable

    def sequence(self, nodes: Sequence[SyntaxNode]) -> Piece:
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

    def node(self, node: SyntaxNode) -> Piece:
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
                return self._rule_result(
                    arithmetic.negated(self.planner.term(operand)), [operand], "- {}"
                )
            case "call":
                return self._call(node)
            case "group":
                return self._group(node)
        return Piece.joined(map(self.node, node.children), node.spelled)

    def pivot(self, node: SyntaxNode) -> str:
        """PIVOT takes bare aggregates, so their results keep the type that they are summed in."""
        self.has_repeatable_totals = False
        inside = node.children[0].children
        end = next((i for i, child in enumerate(inside) if child.word == "FOR"), len(inside))
        items, done = split(inside[:end]), []
        for item in items:
            total = self.node(item[0])
            sql = (total.term.uncast or total.term).sql if total.term else total.sql
            if not sql.lower().startswith(item[0].text.lower()):
                sql = self._unguarded(item[0])
            name = quote(item[0].label)
            done.append(f"{sql} {spell(item[1:]) or (f'AS {name}' if len(items) > 1 else '')}")
        return f"PIVOT ({', '.join(done)} {spell(inside[end:])})"

    def _unguarded(self, call: SyntaxNode) -> str:
        if not clauses.is_call(call, "sum"):
            return str(call)
        term = self.planner.term(self._operand(call.children[0].children))
        if term.dtype == pl.Duration:
            raise InputError(
                "PIVOT cannot sum durations, as the total could wrap. Write each column as "
                "sum(CASE WHEN … THEN … END), with GROUP BY."
            )
        return f"{call.text}({arithmetic.summable(term)})"

    def _name(self, sql: str) -> Piece:
        name = last_name(sql)
        lookup = cache(partial(self.scope.type_of, sql, name))
        if name != unquote(sql):
            return self.planner.opaque(sql, lookup)
        return Piece(sql, sql, {name: lookup})

    def _operand(self, nodes: Sequence[SyntaxNode]) -> Piece:
        return self._whole(self.sequence(nodes), nodes)

    def _whole(self, piece: Piece, nodes: Sequence[SyntaxNode]) -> Piece:
        """A key of GROUP BY must be written the same wherever it stands, with its last cast."""
        if (
            piece.term
            and self.scope.keys
            and not self.scope.keys.isdisjoint(clauses.keys_in([nodes]))
        ):
            return replace(piece, term=replace(piece.term, uncast=None))
        return piece

    def _chain(self, nodes: Sequence[SyntaxNode]) -> Piece:
        left = self.node(nodes[0])
        for index in range(1, len(nodes), 2):
            symbol = nodes[index].text
            pieces = [self._whole(left, nodes[:index]), self._operand([nodes[index + 1]])]
            first, second = map(self.planner.term, pieces)
            left = self._rule_result(
                arithmetic.binary(first, symbol, second), pieces, f"{{}} {symbol} {{}}"
            )
        return left

    def _rule_result(self, result: Term | str, operands: Sequence[Piece], form: str) -> Piece:
        """The result of a rule. If that gives no type, it is that of `form` over the operands."""
        if len(arithmetic.sql_of(result)) > MAX_CHARACTERS:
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

    def _group(self, node: SyntaxNode) -> Piece:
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

    def _case(self, node: SyntaxNode) -> Piece:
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

    def _call(self, node: SyntaxNode) -> Piece:
        function, (group, *suffix) = node.text.lower(), node.children
        if group.is_query:
            piece = Piece.joined([self.node(group), *map(self.node, suffix)], node.spelled)
            return self.planner.opaque(piece.sql, pl.Boolean) if function == "exists" else piece
        if function == "columns":  # It names columns in a string, so a probe would lack them.
            return self.planner.opaque(str(node), partial(self.scope.type_of, str(node), ""))
        is_window = any(child.word == "OVER" for child in suffix)
        inner = self
        if function == "sha256" or (is_aggregate(function) and not is_window):
            inner = _Expressions(replace(self.scope, output=""), self.sources)
        lead = [n for n in group.children[:1] if n.word in ("DISTINCT", "ALL")]
        arguments = inner._arguments(group.children[len(lead) :])
        if function == "sha256":
            return self.planner.opaque(self.sources.hashed(node, arguments, self.scope), pl.String)
        ending = inner.sequence(suffix).sql

        def call(parts: Sequence[str], /, function: str = node.text, ending: str = ending) -> str:
            return f"{function}({spell(lead)} {', '.join(parts)}) {ending}"

        over = f"OVER (ORDER BY {quote(ANY_CONDITION)})" if is_window else ""
        if suffix and suffix[0].word == "WITHIN":
            within = inner.node(suffix[2])
            arguments[0] = replace(arguments[0], inputs={**arguments[0].inputs, **within.inputs})
            over = f"WITHIN GROUP {within.probe} {over}"
        if arithmetic.has_rule(function) and group.children:
            terms = [*map(self.planner.term, arguments)]
            total = self.has_repeatable_totals and totals.repeatable(
                function, terms, call, is_window=is_window
            )
            result = total or arithmetic.called(function, terms, call)
            form = call(["{}"] * len(arguments), ending=over)
            return self._rule_result(result, arguments, form)
        piece = replace(
            Piece.joined(arguments, partial(call, ending=over)),
            sql=call([a.sql for a in arguments]),
        )
        if function in ("count", "grouping", "grouping_id"):
            return self.planner.opaque(piece.sql, pl.Int64)
        if is_window or is_aggregate(function):
            return self.planner.opaque(piece.sql, partial(self.planner.type_of, piece))
        return piece

    def _arguments(self, nodes: Sequence[SyntaxNode]) -> list[Piece]:
        """In `f(list, lambda x: body)`, x has the type of the list's items."""
        pieces: list[Piece] = []
        for argument in split(nodes):
            if pieces and [node.word for node in argument[:3:2]] == ["LAMBDA", ":"]:
                item: Lookup = cache(partial(self._item_type, pieces[0]))
                variables = {**self.scope.variables, unquote(argument[1].text): item}
                inner = _Expressions(replace(self.scope, variables=variables), self.sources)
                pieces.append(inner.sequence(argument))
            else:
                pieces.append(self._operand(argument))
        return pieces

    def _item_type(self, items: Piece) -> pl.DataType:
        return getattr(self.planner.type_of(items), "inner", pl.Null())

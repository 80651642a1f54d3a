"""Just enough of SQL's grammar to find the arithmetic in a text and to write the rest back as is.

sqlglot is not used for this. It writes SQL back in its own words, which Polars reads differently,
and importing it would slow down opening a table that has a formula.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Kind = Literal[
    "keyword",  # Also the name of a type.
    "symbol",
    "literal",
    "parameter",
    "name",  # A column, with its qualifiers, or a word that means nothing to this grammar.
    "alias",  # The word after AS.
    "group",  # Brackets of any shape, or CASE and END.
    "call",  # Its arguments as a group, then any FILTER and OVER.
    "sign",
    "chain",  # Operands with operators of one precedence between them.
    "compound",  # An operand of several parts, such as `x::int` or `DATE '2024-01-31'`.
]

TOKEN = re.compile(
    r"""(?P<space>\s+|--[^\n]*|/\*(?:/\*.*?\*/|.)*?\*/)
    |(?P<literal>[eE]'(?:[^'\\]|\\.|'')*+'|(?:[bBnNxX]|[uU]&)?'(?:[^']|'')*+'
        |\$(?P<tag>\w*)\$.*?\$(?P=tag)\$|0x\w+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)
    |(?P<name>[^\W\d][\w$]*|"(?:[^"]|"")*+"|`[^`]*`)
    |(?P<parameter>(?<![\]'"):]):[^\W\d]\w*|\$\w+)
    |(?P<symbol>::|:=|//|->>?|!?~~?\*|[<>=!~^@\#|&]+|.)""",
    re.VERBOSE | re.DOTALL,
)

_CLOSERS = {"(": ")", "[": "]", "{": "}", "CASE": "END"}
_RESERVED = re.compile(
    "ALL|AND|AS|BETWEEN|CASE|DISTINCT|ELSE|FROM|HAVING|ILIKE|IN|INTERSECT|IS|JOIN|LATERAL|LIKE|NOT|"
    "ON|OR|SELECT|THEN|UNION|WHEN|WHERE|WITH"
)
# Where an operand must come, these name a column.
_UNRESERVED = re.compile("BY|END|EXCEPT|FETCH|FOR|LIMIT|OFFSET|QUALIFY|USING|WINDOW|XOR")
SET_OPERATORS = ("UNION", "INTERSECT", "EXCEPT")
_AGGREGATES = re.compile(
    r"any_value|approx_\w+|arg_m\w+|array_agg|avg|bool_\w+|corr|count(_?if)?|covar\w*|first|"
    r"group_concat|last|listagg|(max|min)(_by)?|median|mode|(percent|quant)ile_\w+|std\w+|"
    r"string_agg|sum|total|var(_\w+|iance)?"
)
_TYPE_WORDS = ("PRECISION", "UNSIGNED", "VARYING", "WITH", "WITHOUT", "TIME", "ZONE")
_UNITS = re.compile("(YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|MINUTE|(MILLI|MICRO|NANO)?SECOND)S?")


@dataclass(frozen=True)
class SyntaxNode:
    """A token, or a construct whose `text` is its opening bracket, function or sign."""

    kind: Kind
    text: str = ""
    children: Sequence["SyntaxNode"] = ()

    @property
    def word(self) -> str:
        """A token in upper case, to compare with keywords and symbols."""
        return "" if self.children or self.kind in ("group", "alias") else self.text.upper()

    @property
    def is_operand(self) -> bool:
        return self.kind not in ("keyword", "symbol")

    @property
    def is_query(self) -> bool:
        """Whether this is a query in brackets."""
        if self.kind != "group" or not self.children:
            return False
        words = {child.word for child in self.children if child.kind == "keyword"}
        is_combined = not words.isdisjoint(SET_OPERATORS)
        return self.children[0].word in ("SELECT", "WITH", "FROM") or is_combined

    @property
    def label(self) -> str:
        """A call as the name of a column."""
        return re.sub(r" ?([()]) ?", r"\1", str(self))

    def spelled(self, parts: Iterable[str]) -> str:
        """The node as SQL, given the SQL of its children."""
        inner = " ".join(parts)
        if self.kind == "group":
            return f"{self.text} {inner} {_CLOSERS[self.text]}"
        return f"{self.text} {inner}".strip()

    def __str__(self) -> str:
        return self.spelled(map(str, self.children))


def tokens(sql: str) -> Iterator[SyntaxNode]:
    """The text's tokens, without spaces and comments."""
    for match in TOKEN.finditer(sql):
        if match.lastgroup != "space":
            yield SyntaxNode(match.lastgroup, match[0])  # type: ignore[arg-type]


def parse(sql: str) -> list[SyntaxNode]:
    """Any text as nodes. Polars is left to find its syntax errors."""
    return _SqlParser(sql).sequence(closer=None)


def spell(nodes: Iterable[SyntaxNode]) -> str:
    return " ".join(map(str, nodes))


def split(nodes: Sequence[SyntaxNode], separator: str = ",") -> list[list[SyntaxNode]]:
    parts: list[list[SyntaxNode]] = [[]]
    for node in nodes:
        if node.word == separator:
            parts.append([])
        else:
            parts[-1].append(node)
    return parts


def walk(nodes: Iterable[SyntaxNode]) -> Iterator[SyntaxNode]:
    for node in nodes:
        yield node
        yield from walk(node.children)


def unquote(name: str) -> str:
    """The column that an unqualified name stands for."""
    return name[1:-1].replace('""', '"') if name[0] in '"`' else name


@lru_cache(maxsize=1024)
def names_in(sql: str) -> set[str]:
    """Every name in the text, among which are those of the columns that it reads by name."""
    return {unquote(token.text) for token in tokens(sql) if token.kind == "name"}


def last_name(name: str) -> str:
    """The column that a name stands for, whatever qualifies it."""
    return unquote([*tokens(name)][-1].text)


def is_aggregate(function: str) -> bool:
    return bool(_AGGREGATES.fullmatch(function.lower()))


_END = SyntaxNode("symbol")


class _SqlParser:
    def __init__(self, sql: str) -> None:
        self._pending = [_END, _END, *reversed(list(tokens(sql)))]

    @property
    def _next(self) -> SyntaxNode:
        return self._pending[-1]

    @property
    def _next_two(self) -> tuple[str, str]:
        return self._next.word, self._pending[-2].word

    def _take(self) -> SyntaxNode:
        return _END if self._next is _END else self._pending.pop()

    def _take_keyword(self) -> SyntaxNode:
        return SyntaxNode("keyword", self._take().text)

    def sequence(self, closer: str | None) -> list[SyntaxNode]:
        nodes: list[SyntaxNode] = []
        while self._next is not _END:
            word, last = self._next.word, nodes[-1] if nodes else _END
            before_last = nodes[-2] if len(nodes) > 1 else _END
            follows_operand = last.is_operand or last.word in ("*", "ALL")
            if last.word == "AS" and self._next.kind == "name":
                nodes.append(SyntaxNode("alias", self._take().text))
            elif word == closer and (word != "END" or follows_operand):
                self._take()
                return nodes
            elif last.word == "ON" and before_last.word == "DISTINCT":
                nodes += [self._primary(), SyntaxNode("keyword")]  # The select list starts afresh.
            elif last.word in ("SAMPLE", "TABLESAMPLE") and self._next_two[1] == "%":
                nodes += [self._take(), self._take()]
            elif (
                self._next.kind == "parameter" and before_last.word == "LAMBDA" and last.is_operand
            ):
                nodes.append(SyntaxNode("symbol", ":"))  # In `lambda x:x`, there is no parameter.
                self._pending.append(SyntaxNode("name", self._take().text[1:]))
            elif word == "EXCEPT" and last.text.endswith("*"):
                nodes.append(SyntaxNode("name", self._take().text))
            elif word != "CASE" and (
                _RESERVED.fullmatch(word) or (follows_operand and _UNRESERVED.fullmatch(word))
            ):
                nodes.append(self._take_keyword())
            elif self._next.kind != "symbol" or word in ("+", "-", *_CLOSERS):
                nodes.append(self._chain(("+", "-"), self._product))
            else:
                nodes.append(self._take())
        if closer:
            raise SyntaxError(f"{closer} is missing")
        return nodes

    def _chain(self, operators: Sequence[str], operand: Callable[[], SyntaxNode]) -> SyntaxNode:
        parts = [operand()]
        while self._next.word in operators:
            parts += [self._take(), operand()]
        return SyntaxNode("chain", children=parts) if len(parts) > 1 else parts[0]

    def _product(self) -> SyntaxNode:
        return self._chain(("*", "/", "//", "%"), self._signed)

    def _signed(self) -> SyntaxNode:
        if self._next.word in ("+", "-"):
            return SyntaxNode("sign", self._take().text, [self._signed()])
        parts = [self._primary()]
        while self._next.word in ("::", "[", ".") or self._next_two == ("AT", "TIME"):
            if self._next.word in ("[", "AT"):
                words = 3 if self._next.word == "AT" else 0  # AT TIME ZONE
                parts += [*(self._take_keyword() for _ in range(words)), self._primary()]
                continue
            parts += [self._take(), self._take_keyword()]
            while parts[-2].word == "::" and self._next.word in _TYPE_WORDS:
                parts[-1] = SyntaxNode("keyword", f"{parts[-1].text} {self._take().text}")
            if self._next.word == "(":
                parts.append(self._primary())
        return SyntaxNode("compound", children=parts) if len(parts) > 1 else parts[0]

    def _primary(self) -> SyntaxNode:
        token = self._take()
        if token.word in _CLOSERS:
            return SyntaxNode("group", token.word, self.sequence(_CLOSERS[token.word]))
        if token.kind != "name":
            return token
        is_amount = self._next.kind in ("literal", "parameter") or self._next.word == "("
        if token.word == "INTERVAL" and is_amount:
            parts = [SyntaxNode("keyword", token.text), self._primary()]
            unit = [self._take_keyword()] if _UNITS.fullmatch(self._next.word) else []
            return SyntaxNode("compound", children=parts + unit)
        if self._next.text.startswith("'"):
            return SyntaxNode(
                "compound", children=[SyntaxNode("keyword", token.text), self._take()]
            )
        if self._next.word == "(" and token.word != "NAME":  # As in UNION BY NAME (SELECT ...).
            return self._call(token.text)
        name = token.text
        while self._next.word == ".":
            name += self._take().text + self._take().text
        return SyntaxNode("name", name)

    def _call(self, function: str) -> SyntaxNode:
        parts = [self._primary()]
        while True:
            pair = self._next_two
            if pair in (("IGNORE", "NULLS"), ("RESPECT", "NULLS")):
                parts += [self._take_keyword(), self._take_keyword()]
            elif pair == ("WITHIN", "GROUP"):
                parts += [self._take_keyword(), self._take_keyword(), self._primary()]
            elif pair == ("FILTER", "(") or pair[0] == "OVER":
                parts.append(self._take_keyword())
                parts.append(self._primary() if pair[1] == "(" else self._take_keyword())
            else:
                return SyntaxNode("call", function, parts)

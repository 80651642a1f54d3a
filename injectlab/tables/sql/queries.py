"""Running SQL that may come from anyone. It can read the tables that it is given, and no file."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import polars as pl

from injectlab.errors import InputError, not_found
from injectlab.failures import explained
from injectlab.tables.columns import quote
from injectlab.tables.sql.engine import execute, is_list, items_of
from injectlab.tables.sql.rewrite import Rewritten, rewrite
from injectlab.tables.sql.scopes import Repeatable
from injectlab.tables.sql.syntax import TOKEN, names_in
from injectlab.wording import quoted

if TYPE_CHECKING:
    from sqlglot import exp

MAX_CHARACTERS = 100_000

_QUERY = re.compile(r"(\s|\(|--[^\n]*\n|/\*.*?\*/)*+(select|with|from|values)\b", re.I | re.S)
_ROWS = "the_tables_own_rows"  # An expression names columns alone, so that renames can follow it.
_TOO_DEEP = "The SQL is nested too deeply. Split it into steps."
_NO_FILES = "SQL cannot read or write files. Use %load_table, then name the table."

# sqlglot's names for the operations whose value depends on one row and on nothing else. Casts
# are absent: one from text to a date takes its format from whichever row comes first.
_ROWWISE = re.compile(
    "abs|add|and|between|boolean|case|ceil|coalesce|column|concat|div|dot|dpipe|eq|exp|extract|"
    "floor|greatest|gt|gte|identifier|if|ilike|in|is|least|left|length|like|literal|ln|log|lower|"
    "lt|lte|mod|mul|neg|neq|not|null|nullif|or|paren|pow|right|round|sqrt|startswith|sub|"
    "substring|trim|upper|var"
)
_VOLATILE = re.compile("rand|currentdate|(current|local)time(stamp)?")


@dataclass(frozen=True)
class Outline:
    """What a query or an expression refers to.

    Attributes:
        tables: The tables that it reads, as it spells them.
        parameters: Its `:name` parameters.
        identifiers: Every name in it, among which are the columns that it reads.
        owners: For each name that only ever follows a table's, as in `s.price`, those tables.
        operations: sqlglot's names for what it does, such as "add" and "window". Also
            "partition" for PARTITION BY, "aggregate" for a total outside any window, and
            "wildcard" for whatever reads columns without naming them.
    """

    tables: tuple[str, ...]
    parameters: tuple[str, ...]
    identifiers: frozenset[str]
    owners: Mapping[str, set[str]]
    operations: frozenset[str]

    @property
    def rowwise(self) -> bool:
        """Whether an expression's value surely depends on its own row alone."""
        return all(map(_ROWWISE.fullmatch, self.operations))

    @property
    def is_volatile(self) -> bool:
        return any(map(_VOLATILE.fullmatch, self.operations))

    @property
    def has_wildcard(self) -> bool:
        return "wildcard" in self.operations

    def columns_of(self, table: str, columns: Sequence[str]) -> tuple[str, ...]:
        """Those of a table's columns that the query may read by name."""
        named = (name for name in columns if name in self.identifiers)
        return tuple(name for name in named if table in self.owners.get(name, {table}))


def run_query(
    sql: str,
    tables: Mapping[str, pl.LazyFrame],
    parameters: Mapping[str, object] | None = None,
    *,
    where: str = "the tables that this query may read",
    repeatable: Repeatable = Repeatable.NOTHING,
) -> pl.LazyFrame:
    """Plan a SELECT. `:name` parameters are bound, and unused ones are ignored.

    Only the tables that the query names are looked up, so `tables` may be lazy.
    """
    _check_query(sql)
    used = outline_query(sql).parameters if parameters else ()
    if missing := [name for name in used if name not in (parameters or {})]:
        raise InputError(f"The query needs a value for {quoted(missing)}. Pass it by that name.")
    values = {name: value for name, value in (parameters or {}).items() if name in used}
    text = sql.casefold()
    named = [name for name in tables if _mentions(text, name.casefold())]
    with explained("The SQL cannot be run", "Correct it and run it again."):
        try:
            return _execute(sql, {name: tables[name] for name in named}, values, None, repeatable)
        except pl.exceptions.PolarsError as error:
            if unknown := re.match(r"relation '(.*)' was not found", str(error)):
                raise not_found("table", unknown[1], tables, where=where) from None
            raise


def with_column(frame: pl.LazyFrame, name: str, sql: str) -> pl.LazyFrame:
    """Add a column of a new name that an expression computes. Polars' errors are not explained."""
    # Polars needs a schema to plan some expressions, so this goes through a query. Whatever the
    # text is, it runs where it has this frame and nothing else.
    query = f"SELECT *, (\n{sql}\n) AS {quote(name)} FROM {_ROWS}"
    return _execute(query, {_ROWS: frame}, columns=names_in(sql))


def where(
    frame: pl.LazyFrame, condition: str, next_step: str = "Correct it and try again."
) -> pl.LazyFrame:
    """The rows for which a SQL condition holds."""
    outline_expression(condition)
    with explained(f"The condition {condition!r} cannot be used", next_step):
        query = f"SELECT * FROM {_ROWS} WHERE (\n{condition}\n)"
        return _execute(query, {_ROWS: frame}, columns=names_in(condition))


def outline_query(sql: str) -> Outline:
    """Check that the text is one query."""
    _check_query(sql)
    return _outline_query(sql)


@lru_cache(maxsize=256)
def _outline_query(sql: str) -> Outline:
    with _parsing(sql):
        return _outline(parse_tree(sql))


def outline_expression(sql: str) -> Outline:
    """Check that the text is one expression over the columns of one table."""
    _check_size(sql)
    return _outline_expression(sql)


@lru_cache(maxsize=1024)
def _outline_expression(sql: str) -> Outline:
    from sqlglot import exp

    with _parsing(sql):
        tree = parse_tree(sql)
        outline = _outline(tree)
    stars = [star for star in tree.find_all(exp.Star) if not isinstance(star.parent, exp.Count)]
    is_statement = isinstance(tree, exp.Alias | exp.Command | exp.DDL | exp.DML | exp.Drop)
    if is_statement or stars or tree.find(exp.Query, exp.Table, exp.Columns):
        raise InputError(
            f"{sql!r} is not one SQL expression over the table's own columns, such as "
            "price * qty. For a query, use %%query and then %add_columns."
        )
    return outline


def resolve_table(spelled: str, names: Sequence[str], where: str) -> str:
    """The table that a query means: SQL ignores letter case in table names."""
    for name in names:
        if name.casefold() == spelled.casefold():
            return name
    raise not_found("table", spelled, names, where=where, next_step="%tables lists them.")


def _mentions(text: str, name: str) -> bool:
    spelled = name.replace('"', '""')
    return spelled in text and bool(re.search(rf"(?<!\w){re.escape(spelled)}(?!\w)", text))


def _execute(
    sql: str,
    tables: Mapping[str, pl.LazyFrame],
    parameters: Mapping[str, object] | None = None,
    columns: Container[str] | None = None,
    repeatable: Repeatable = Repeatable.NOTHING,
) -> pl.LazyFrame:
    """Plan SQL with true arithmetic. Of the tables' columns, only `columns` bear on its types."""
    values = parameters or {}
    schemas = tuple(
        (
            name,
            tuple(c for c in frame.collect_schema().items() if columns is None or c[0] in columns),
        )
        for name, frame in tables.items()
    )
    try:
        try:
            query = _rewrite_cached(sql, schemas, _Values.of(values), repeatable)
            reachable = dict(tables)
            for table in query.hashed:
                reachable[table.name] = table.frame(reachable, values)
            frame = execute(query.sql, reachable, values)
            frame.collect_schema()
        except (pl.exceptions.PolarsError, SyntaxError) as error:
            if "sha256" not in sql.lower():  # Polars' error is clearest for the original SQL.
                execute(sql, tables, values).collect_schema()
            if isinstance(error, SyntaxError):
                raise InputError(f"The SQL has a syntax error: {error}. Correct it.") from None
            raise
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except pl.exceptions.SQLInterfaceError as error:
        if "files is disabled" in str(error):
            raise InputError(_NO_FILES) from None
        raise
    return frame


@dataclass(frozen=True)
class _Values:
    """Parameters as a key of a cache. Their text tells 1 from 1.0 and from True."""

    text: str
    values: Mapping[str, object] = field(compare=False)

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> "_Values":
        """Of a list, which may be long, only an item of each type is kept."""
        values = {
            name: [*{type(item): item for item in items_of(value)}.values()]
            if is_list(value)
            else value
            for name, value in parameters.items()
        }
        return cls(repr(values), values)


@lru_cache(maxsize=1024)
def _rewrite_cached(
    sql: str,
    schemas: tuple[tuple[str, tuple[tuple[str, pl.DataType], ...]], ...],
    given: _Values,
    repeatable: Repeatable,
) -> Rewritten:
    return rewrite(
        sql, {name: pl.Schema(columns) for name, columns in schemas}, given.values, repeatable
    )


def _check_query(sql: str) -> None:
    _check_size(sql)
    if not _QUERY.match(sql):
        raise InputError(
            f"{sql.strip()[:60]!r} is not a query: it must start with SELECT or WITH. SQL cannot "
            "change tables or touch files; use %load_table and %derive."
        )


def _check_size(sql: str) -> None:
    if not isinstance(sql, str):
        raise InputError(f"SQL must be text, not {type(sql).__name__}. Write it as a string.")
    if len(sql) > MAX_CHARACTERS:
        raise InputError(
            f"The SQL has {len(sql):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Put long lists of values in a table."
        )


@contextmanager
def _parsing(sql: str) -> Iterator[None]:
    from sqlglot.errors import ParseError, SqlglotError

    try:
        yield
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except SqlglotError as error:
        found = error.errors[0] if isinstance(error, ParseError) and error.errors else None
        place = f' near "{found["highlight"]}" in line {found["line"]}' if found else ""
        raise InputError(f"The SQL {sql[:200]!r} has a syntax error{place}. Correct it.") from None


@lru_cache(maxsize=256)
def parse_tree(sql: str) -> "exp.Expr":
    """sqlglot's tree of the text, in which names keep their positions. Do not change it."""
    import sqlglot
    from sqlglot import exp

    # Its PostgreSQL dialect has no `//`, which reads and refers to the same as `/`.
    readable = TOKEN.sub(lambda token: "/ " if token[0] == "//" else token[0], sql)
    trees = [
        tree
        for tree in sqlglot.parse(readable, read="postgres")
        if tree is not None and not isinstance(tree, exp.Semicolon)
    ]
    if len(trees) != 1:
        raise InputError(f"{sql[:200]!r} must be exactly one piece of SQL, not {len(trees)}.")
    return trees[0]


def _outline(tree: "exp.Expr") -> Outline:
    from sqlglot import exp

    sources = list(tree.find_all(exp.Table))
    if any(table.this.sql().lower().startswith("read_") and not table.name for table in sources):
        raise InputError(_NO_FILES)
    tables = [table.name for table in sources if table.name and not _names_cte(table)]
    parameters = [node.name for node in tree.find_all(exp.Placeholder, exp.Parameter)]
    meanings = {(table.alias_or_name, table.name) for table in sources}
    uses = Counter(alias for alias, _ in meanings)  # Two subqueries may use one alias.
    aliases = {alias: name for alias, name in meanings if name in tables and uses[alias] == 1}
    owners: dict[str, set[str | None]] = defaultdict(set)
    for node in tree.find_all(exp.Identifier):
        column = node.parent if isinstance(node.parent, exp.Column) else None
        owners[node.name].add(aliases.get(column.table) if column and column.this is node else None)
    return Outline(
        tuple(dict.fromkeys(tables)),
        tuple(dict.fromkeys(parameters)),
        frozenset(owners),
        {name: set(filter(None, found)) for name, found in owners.items() if None not in found},
        frozenset(_operations(tree)),
    )


def _names_cte(table: "exp.Table") -> bool:
    """Whether a WITH defines the name. Unless it is recursive, its parts see only earlier ones."""
    node: exp.Expr = table
    while parent := node.parent:
        if parent.key == "with":
            visible = parent.expressions[: None if parent.args.get("recursive") else node.index]
        else:
            visible = getattr(parent, "ctes", []) if node.key != "with" else []
        if any(cte.alias.casefold() == table.name.casefold() for cte in visible):
            return True
        node = parent
    return False


def _operations(tree: "exp.Expr") -> Iterator[str]:
    from sqlglot import exp

    for node in tree.walk():
        yield node.key
        if isinstance(node, exp.Window) and node.args.get("partition_by"):
            yield "partition"
        if isinstance(node, exp.AggFunc) and not node.find_ancestor(exp.Window):
            yield "aggregate"
        if _is_wildcard(node):
            yield "wildcard"


def _is_wildcard(node: "exp.Expr") -> bool:
    from sqlglot import exp

    match node:
        case exp.Star():
            return not isinstance(node.parent, exp.Count)
        case exp.Join():
            return node.method == "NATURAL"
    return isinstance(node, exp.Columns)

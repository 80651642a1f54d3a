"""The names that may stand for a magic's parameter: packages, tables, columns, files and so on."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any

from injectlab.arguments import Role
from injectlab.commands.registry import Command, Parameter
from injectlab.commands.session import Session
from injectlab.commands.tokenize import Word
from injectlab.errors import NotFoundError
from injectlab.readers.files import local_path
from injectlab.sharing.packages.catalog import visible_packages
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.projects import all_projects
from injectlab.store.records.attachments import Join, Report
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table
from injectlab.tables.columns import quote
from injectlab.tables.query.commands import Frames
from injectlab.tables.query.select import result_columns

_SQL = ("sql", "where", "replace_where", "condition")
_COLUMNS = ("column", "columns", "key", "on", "unique", "not_null")
_ABOUT_INPUTS = ("refresh", "detach_package", "delete_dependencies")
# Polars or sqlglot reads these as more than a name. They are listed here because importing sqlglot
# can take longer than the second that JupyterLab waits for completions.
_KEYWORDS = """
all alter analyze and anti any as asc asof begin between cache call case cluster comment commit
connect_by_root copy create cross cube current_catalog current_date current_schema current_time
current_timestamp current_user deallocate declare delete desc describe discard distinct distribute
do drop else end except exclude exec execute exists explain false fetch for from full glob grant
group having if ilike in inner insert intersect interval into is join kill lateral left like limit
listen load localtime localtimestamp lock merge minus natural not notify notnull null offset on
only optimize or order outer partitioned_by pivot pragma prepare qualify refresh regexp reindex
release rename reset returning revoke right rlike rollback rollup savepoint select semi
session_user set show sort struct table tablesample then trim true truncate uncache union unlisten
unnest unpivot update use user using vacuum values variadic view when where window with xor
""".split()  # noqa: SIM905


def is_sql(parameter: Parameter) -> bool:
    return parameter.name in _SQL or Role.FORMULAS in parameter.roles


def paths(start: str) -> list[str]:
    """The files and folders whose path begins so. A folder's ends with a slash."""
    folder, slash, name = start.rpartition("/")
    try:
        entries = list(local_path(folder + slash).iterdir())
    except OSError:
        return []
    return [
        folder + slash + entry.name + ("/" if entry.is_dir() else "")
        for entry in entries
        if entry.name.startswith(name) and (name or not entry.name.startswith("."))
    ]


class Suggestions:
    """Names for one line of a magic. `given` holds the words that its parameters have so far."""

    def __init__(
        self,
        session: Session,
        command: Command,
        given: Mapping[str, Sequence[Word]],
        variables: Mapping[str, Any],
    ) -> None:
        self._session, self._command = session, command
        self._given, self._variables = given, variables

    def names(self, parameter: Parameter, start: str) -> list[str]:
        """The values of a parameter that begin with `start`."""
        if self._command.name == "select" and parameter.name == "columns":
            return self._selectable(start)
        return _starting(self._names(parameter), start)

    def variables(self, start: str) -> list[str]:
        """The user's variables that may hold data."""
        return [
            name
            for name, value in self._variables.items()
            if name.startswith(start) and not re.fullmatch(r"_.*|In|Out", name)
            if not (callable(value) or isinstance(value, ModuleType))
        ]

    def identifiers(
        self, start: str, earlier: Sequence[str], later: Sequence[str], *, in_quotes: bool
    ) -> list[str]:
        """SQL for the tables or columns that begin with `start`, between these tokens."""
        if self._command.name == "preview":  # Its tables are those of a source.
            return []
        if self._command.name == "select":
            words = self._given.get("columns", ())
            chosen = [item.text for word in words for item in word.split(",")]
            names: Iterable[str] = dict(result_columns(self._frames.state, chosen))
        elif not (self._command.body and self._command.body.name == "sql"):
            names = self._own_columns()
        elif earlier and earlier[-1].casefold() in ("from", "join"):
            names = self._frames
        else:
            return self._in_query(start, earlier, later, in_quotes)
        return [_identifier(name, in_quotes) for name in _starting(names, start)]

    def _in_query(
        self, start: str, earlier: Sequence[str], later: Sequence[str], in_quotes: bool
    ) -> list[str]:
        """Columns of the query's tables. One that two of them have comes with its table."""
        sources = self._sources([*earlier, "", *later])
        if earlier[-1:] == ["."]:
            owner = _name(earlier[-2]) if earlier[1:] else ""
            columns = self._columns(sources.get(owner, owner))
            return [_identifier(name, in_quotes) for name in _starting(columns, start)]
        if not sources:
            everything = (name for table in self._frames.state.all(Table) for name in table.names)
            return [_identifier(name, in_quotes) for name in _starting(everything, start)]
        found = [
            (a, c) for a, table in sources.items() for c in _starting(self._columns(table), start)
        ]
        uses = Counter(column for _, column in found)
        return [
            (f"{_identifier(alias)}." if uses[column] > 1 else "") + _identifier(column, in_quotes)
            for alias, column in found
        ]

    def _sources(self, tokens: Sequence[str]) -> dict[str, str]:
        """The tables that a query reads, by the names that they have in it."""
        tables = {name.casefold(): name for name in self._frames}
        found, is_in_from = {}, False
        for at, token in enumerate(tokens):
            if token.casefold() in ("from", "select", "where", "by"):
                is_in_from = token.casefold() == "from"
            follows = at and tokens[at - 1].casefold() in ("from", "join", ",")
            if is_in_from and follows and (table := tables.get(_name(token).casefold())):
                alias = next((t for t in tokens[at + 1 : at + 3] if t.casefold() != "as"), "")
                is_alias = alias.startswith('"') or _is_bare(alias)
                found[_name(alias if is_alias else token)] = table
        return found

    def _names(self, parameter: Parameter) -> Iterable[str]:
        roles, command = parameter.roles, self._command.name
        if parameter.choices:
            return map(str, parameter.choices)
        realm = self._session.open(create=False)._store
        if Role.PROJECT in roles:
            return [p.name for p in all_projects(realm) if not p.state().header.container]
        if Role.PACKAGE in roles:
            if command in _ABOUT_INPUTS:
                return self._frames.state.names(Input)
            return [package.name for package in visible_packages(realm)]
        if Role.TABLE in roles:
            if command == "inject":
                return find_package(realm, self._first("ref")).table_names
            return self._frames.state.names(Table)
        if Role.REPORT in roles:
            return self._frames.state.names(Report)
        if command == "report":
            return self._frames.state.require(Report, self._first("name")).parameters
        if parameter.name in ("join", "joins") or command == "drop_join":
            return self._frames.state.names(Join)
        return self._own_columns() if parameter.name in _COLUMNS else ()

    def _selectable(self, start: str) -> list[str]:
        """Each as table.column, and alone too where only one table has it."""
        pairs = [(t.name, column) for t in self._frames.state.all(Table) for column in t.names]
        uses = Counter(column for _, column in pairs)
        by_column = [
            column if uses[column] == 1 else f"{table}.{column}"
            for table, column in pairs
            if start and _starting([column], start)
        ]
        return [*by_column, *_starting(map(".".join, pairs), start)]

    def _own_columns(self) -> Sequence[str]:
        """The columns of the table that the command is about."""
        tables = (p.name for p in self._command.parameters.values() if Role.TABLE in p.roles)
        return self._columns(self._first(next(tables, "")))

    def _columns(self, table: str) -> Sequence[str]:
        if found := self._frames.state.get(Table, table):
            return found.names
        return self._frames[table].collect_schema().names()

    def _first(self, parameter: str) -> str:
        return next((word.text for word in self._given.get(parameter, ())), "")

    @cached_property
    def _frames(self) -> Frames:
        """The tables of the line's project. Opening one could move its pins, so it is only read."""
        project = self._session.project._open if self._session.project else None
        if name := self._first("project"):
            projects = all_projects(self._session.open(create=False)._store)
            project = next((other for other in projects if other.name == name), None)
        if project is None:
            raise NotFoundError("No project is open.")
        return Frames(project, project.state())


def _starting(names: Iterable[str], start: str) -> list[str]:
    return [name for name in names if name.casefold().startswith(start.casefold())]


def _name(token: str) -> str:
    return token[1:-1].replace('""', '"') if token.startswith('"') else token


def _identifier(name: str, in_quotes: bool = False) -> str:
    return name if _is_bare(name) and not in_quotes else quote(name)


def _is_bare(name: str) -> bool:
    """Whether SQL takes this for a name when it has no quotes."""
    return name.isascii() and name.isidentifier() and name.casefold() not in _KEYWORDS

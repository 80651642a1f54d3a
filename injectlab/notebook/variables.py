"""Notebook variables that stand for tables. A variable of the user's own is never touched."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.project import Project
from injectlab.sharing.detaching import settle
from injectlab.store.records.tables import Table


@dataclass(frozen=True)
class _Binding:
    project_id: str
    table: Table
    frame: pl.LazyFrame


class Variables:
    """The variables that magics have bound. One that the user has since assigned is theirs."""

    def __init__(self, namespace: MutableMapping[str, Any]) -> None:
        self._namespace = namespace
        self._bound: dict[str, _Binding] = {}

    def bind(self, project: Project, tables: Iterable[str]) -> list[str]:
        """Give each table a variable, and return lines that say which."""
        state = project._open.state()
        plain, lines = [], []
        for table in filter(None, (state.get(Table, name) for name in tables)):
            wanted = variable = _identifier(table.name)
            while not self._is_free(variable, table.name):
                variable += "_table"
            self._assign(variable, project, table)
            if variable == table.name:
                plain.append(variable)
            else:
                why = f", as {wanted} is taken" if variable != wanted else ""
                lines.append(f'Table "{table.name}" is the variable {variable}{why}.')
        return [f"Variables: {', '.join(plain)}", *lines] if plain else lines

    def update(self, project: Project) -> list[str]:
        """Make the variables show the open project's tables as they are now."""
        try:
            settle(project._open)
            state = project._open.state()
        except InjectlabError:  # The project was deleted.
            state = None
        removed = []
        for variable, bound in list(self._bound.items()):
            table = state.get(Table, bound.table.name) if state else None
            is_here = bound.project_id == project._open.ref.id
            if not self._is_ours(variable):
                del self._bound[variable]
            elif not (is_here and table == bound.table) and (table or is_here):
                # A variable that cannot follow its table must not go on showing the old rows.
                del self._bound[variable], self._namespace[variable]
                if not (table and self._try_assign(variable, project, table)):
                    removed.append(variable)
        return [f"Variables removed with their tables: {', '.join(removed)}"] if removed else []

    def _try_assign(self, variable: str, project: Project, table: Table) -> bool:
        try:
            self._assign(variable, project, table)
        except InjectlabError:
            return False
        return True

    def _assign(self, variable: str, project: Project, table: Table) -> None:
        frame = self._namespace[variable] = project[table.name]
        self._bound[variable] = _Binding(project._open.ref.id, table, frame)

    def _is_ours(self, variable: str) -> bool:
        bound = self._bound.get(variable)
        return bound is not None and self._namespace.get(variable) is bound.frame

    def _is_free(self, variable: str, table: str) -> bool:
        if self._is_ours(variable):
            return self._bound[variable].table.name == table
        is_reserved = keyword.iskeyword(variable) or hasattr(builtins, variable)
        return not is_reserved and variable not in self._namespace


def _identifier(name: str) -> str:
    letters = "".join(
        c if f"a{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", name)
    )
    letters = letters if letters == name else re.sub("_+", "_", letters).strip("_")
    return letters if letters.isidentifier() and letters.strip("_") else f"table_{letters}"

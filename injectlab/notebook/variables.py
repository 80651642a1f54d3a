"""Notebook variables that stand for tables. A variable of the user's own is never touched."""

import builtins
import keyword
import re
import time
import unicodedata
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.failures import explained
from injectlab.progress import collect
from injectlab.project import Project
from injectlab.sharing.erasure.pending import source_states, unfollowed
from injectlab.sharing.inject.source_changes import obey_sources
from injectlab.store.log.state import State
from injectlab.store.records.erasures import ErasureLog
from injectlab.store.records.tables import Table
from injectlab.tables.query.commands import as_pandas

Form = Literal["lazy", "polars", "pandas"]

MAX_POLLING_SHARE = 0.05
"""The part of a kernel's time that may go into asking a remote hub for erasures."""


def in_form(frame: pl.LazyFrame, form: Form) -> Any:
    """The frame as it is, or read into a DataFrame of Polars or pandas."""
    if form == "lazy":
        return frame
    with explained("The rows cannot be read", "Correct the query that gives them."):
        return collect(frame) if form == "polars" else as_pandas(frame)


@dataclass
class _Binding:
    """A variable's value, and the table that it was made from."""

    project_id: str
    table: Table
    form: Form
    value: Any
    _original: Any = field(init=False, default=None)

    def __post_init__(self) -> None:
        """Keep a copy, to detect edits. It shares the value's memory until the value is edited."""
        if self.form == "polars":
            self._original = self.value.clone()
        elif self.form == "pandas":
            import pandas as pd

            # Before pandas 3, an edit would change a shallow copy too.
            self._original = self.value.copy(deep=pd.__version__.startswith("2."))

    @property
    def is_edited(self) -> bool:
        """Whether the user has changed the DataFrame in place."""
        if self.form == "pandas":
            return not _same_cells(self._original, self.value)
        return self.form == "polars" and not self._original.equals(self.value)


def _same_cells(original: Any, frame: Any) -> bool:
    """Compare a pandas frame with its shallow copy."""
    if not (original.columns.equals(frame.columns) and original.index.equals(frame.index)):
        return False
    return all(_same_values(original[name], frame[name]) for name in original.columns)


def _same_values(old: Any, new: Any) -> bool:
    """Lists and structs are held in Arrow, where one with a NaN in it differs from itself."""
    import pandas as pd

    if isinstance(old.dtype, pd.ArrowDtype) and old.dtype == new.dtype:
        return pl.Series(old).equals(pl.Series(new))
    return bool(old.equals(new))


class Variables:
    """The variables that magics have bound. One that the user has since assigned is theirs.

    Each stands for the open project's table of its name, and is unset while there is none.
    """

    def __init__(self, namespace: MutableMapping[str, Any]) -> None:
        self._namespace = namespace
        self._bound: dict[str, _Binding] = {}
        self._unset: dict[str, str] = {}  # The table's name, by variable.
        self._forms: dict[tuple[str, str], Form] = {}  # By project id and table name.
        self._erasures: object = None  # The revision of the erasure log that the variables show.
        self._next_poll = 0.0

    def bind(self, project: Project, tables: Iterable[str], form: Form | None = None) -> list[str]:
        """Give each table a variable, and return lines that say which.

        Without a `form`, each variable keeps its current form. A DataFrame that the user has
        edited is replaced only if `form` asks for a DataFrame.
        """
        state = project._open.state()
        plain, lines, keeps_edits = [], [], form in (None, "lazy")
        for table in filter(None, (state.get(Table, name) for name in tables)):
            wanted = variable = _identifier(table.name)
            while not self._is_free(variable, table.name):
                variable += "_table"
            if keeps_edits and self._is_ours(variable) and self._bound[variable].is_edited:
                lines.append(self._keep_edits(variable, project, table))
                continue
            self._assign(variable, project, table, form)
            if variable == table.name:
                plain.append(variable)
            else:
                why = f", as {wanted} is taken" if variable != wanted else ""
                lines.append(f'Table "{table.name}" is the variable {variable}{why}.')
        label = "Variables" if form in (None, "lazy") else f"Variables ({form} DataFrames)"
        return [f"{label}: {', '.join(plain)}", *lines] if plain else lines

    def update(self, project: Project | None) -> list[str]:
        """Make the variables show the open project's tables as they are now."""
        state, lines = _current_state(project), []
        self._erasures = state and state.base.index(ErasureLog.kind)
        self._bound = {name: bound for name, bound in self._bound.items() if self._is_ours(name)}
        were_set = list(self._bound)
        for variable, bound in list(self._bound.items()):
            table = state.get(Table, bound.table.name) if state else None
            if project and (project._open.ref.id, table) == (bound.project_id, bound.table):
                continue
            if not bound.is_edited:
                del self._bound[variable], self._namespace[variable]
                self._unset[variable] = bound.table.name
            elif project and table:
                lines.append(self._keep_edits(variable, project, table))

        for variable, name in list(self._unset.items()):
            if project is None or variable in self._namespace:
                del self._unset[variable]
            elif state and (table := state.get(Table, name)):
                with suppress(InjectlabError):  # It stays unset, and never shows the old rows.
                    self._assign(variable, project, table)
        if back := [variable for variable in self._bound if variable not in were_set]:
            lines.append(f"Variables: {', '.join(back)}")
        if removed := [variable for variable in were_set if variable not in self._bound]:
            lines.append(f"Variables removed, as their tables are not here: {', '.join(removed)}")
        return lines

    def update_after_erasure(self, project: Project | None) -> list[str]:
        """Call `update` if rows were erased since the last one. This runs before every cell."""
        if not (project and self._bound) or (start := time.monotonic()) < self._next_poll:
            return []
        realm, is_due = project._open.realm, False
        with suppress(InjectlabError, OSError):  # The next magic reports it.
            state = project._open.state()
            is_new = state.base.index(ErasureLog.kind) != self._erasures
            is_due = is_new or bool(unfollowed(project._open, state, source_states(realm, state)))
        if realm.hub.is_remote:
            self._next_poll = start + (time.monotonic() - start) / MAX_POLLING_SHARE
        return self.update(project) if is_due else []

    def _assign(
        self, variable: str, project: Project, table: Table, form: Form | None = None
    ) -> None:
        project_id = project._open.ref.id
        form = form or self._forms.get((project_id, table.name), "lazy")
        value = self._namespace[variable] = in_form(project[table.name], form)
        self._bound[variable] = _Binding(project_id, table, form, value)
        self._forms[project_id, table.name] = form
        self._unset.pop(variable, None)

    def _keep_edits(self, variable: str, project: Project, table: Table) -> str:
        """Leave an edited DataFrame as it is, and say so once for each change of its table."""
        bound = self._bound[variable]
        bound.project_id, bound.table = project._open.ref.id, table
        return (
            f"You have edited {variable}, so it keeps its rows. "
            f"%inject with --as {bound.form} reads it again."
        )

    def _is_ours(self, variable: str) -> bool:
        bound = self._bound.get(variable)
        return bound is not None and self._namespace.get(variable) is bound.value

    def _is_free(self, variable: str, table: str) -> bool:
        if self._is_ours(variable):
            return self._bound[variable].table.name == table
        is_reserved = keyword.iskeyword(variable) or hasattr(builtins, variable)
        return not is_reserved and variable not in self._namespace


def _current_state(project: Project | None) -> State | None:
    """None if no project is open, or it was deleted."""
    if project is None:
        return None
    try:
        obey_sources(project._open)
        return project._open.state()
    except InjectlabError:
        return None


def _identifier(name: str) -> str:
    letters = "".join(
        c if f"a{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", name)
    )
    letters = letters if letters == name else re.sub("_+", "_", letters).strip("_")
    return letters if letters.isidentifier() and letters.strip("_") else f"table_{letters}"

"""The SQL that makes an output stage match a workspace's logical model."""

from collections import UserList
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from injectlab.errors import RefusedError
from injectlab.flows.distribution.matching import (
    CLIENT_ID,
    DELETED,
    TIMESTAMP,
    DatasetMatch,
    find_match,
)
from injectlab.flows.distribution.model import schema_of
from injectlab.flows.distribution.processes import process_of
from injectlab.flows.distribution.sql_types import can_feed, sql_type
from injectlab.flows.distribution.stage_location import address
from injectlab.flows.distribution.stages import DatabaseStage, open_stage
from injectlab.readers.databases.connect import quote
from injectlab.results import Result
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.workspaces import Dataset, Process
from injectlab.tables.columns import unused_name
from injectlab.wording import quoted

POSTGRES_NAME_BYTES = 63


class SqlDiff(UserList[str], Result):
    """Statements, in the order in which to run them. As text it is a script.

    Attributes:
        problems: Differences that no statement can fix, such as a column that a view lacks.
        notes: What is worth knowing, though nothing has to change.
    """

    def __init__(self, statements: Iterable[str] = ()) -> None:
        super().__init__(statements)
        self.problems: list[str] = []
        self.notes: list[str] = []

    @property
    def matches(self) -> bool:
        return not self and not self.problems

    def __repr__(self) -> str:
        verdict = ["The output stage and the logical model match."] if self.matches else []
        remarks = (" ".join(text.splitlines()) for text in [*verdict, *self.problems, *self.notes])
        return "\n".join([*(f"-- {remark}" for remark in remarks), *self])

    def as_json(self) -> dict[str, object]:
        remarks = {"problems": self.problems, "notes": self.notes}
        return {"matches": self.matches, "statements": self.data, **remarks}


def sql_diff(project: OpenProject, /, *, incremental: bool = False, drop: bool = False) -> SqlDiff:
    """Write the SQL that makes the output stage match the logical model, without running it.

    No statement loses data, unless you ask for `drop`. A stage that is a project has no SQL, so
    what it lacks is said in words.

    Args:
        incremental: Give new tables the columns x__timestamp and x__deleted.
        drop: Also drop the columns that the model does not use, with their data.

    Returns:
        A list of statements, with the `problems` that no statement can fix.

    Raises:
        RefusedError: The workspace has no output stage or no logical model.
    """
    state = project.state()
    process = process_of(state)
    if not (datasets := state.all(Dataset)):
        raise RefusedError(f"The {project} has no logical model. Use %define_dataset first.")
    writer, stage, tables = _Writer(process, incremental, drop), process.stage, []
    if stage.form != "sqlite" or Path(address(project.realm, stage)).exists():
        with open_stage(project.realm, stage) as opened:
            tables = opened.tables
            if isinstance(opened, DatabaseStage) and not opened.has_schema():
                writer.diff.append(f"CREATE SCHEMA {quote(opened.schema)};")
    for dataset in datasets:
        if match := find_match(dataset, process.prefix, tables):
            writer.alter(dataset, match)
        else:
            writer.create(dataset)
    return writer.diff


class _Writer:
    def __init__(self, process: Process, incremental: bool, drop: bool) -> None:
        self.diff = SqlDiff()
        self._process, self._incremental, self._drop = process, incremental, drop
        self._dialect = process.stage.form

    def create(self, dataset: Dataset) -> None:
        name = self._process.prefix + dataset.name
        columns = {c: sql_type(dtype, self._dialect) for c, dtype in schema_of(dataset).items()}
        if self._process.client_id:
            columns[CLIENT_ID] = "VARCHAR(255)"
        if self._incremental and dataset.key:
            columns[TIMESTAMP] = sql_type(pl.Datetime("us", "UTC"), self._dialect)
            columns[DELETED] = "BOOLEAN"
        if not self._process.stage.is_database:
            self.diff.problems.append(f'The stage lacks a table "{name}" with {quoted(columns)}.')
        elif self._can_name([name]) and self._can_name(columns):
            lines = ",\n".join(f"  {quote(column)} {kind}" for column, kind in columns.items())
            self.diff.append(f"CREATE TABLE {self._table(name)} (\n{lines}\n);")

    def alter(self, dataset: Dataset, match: DatasetMatch) -> None:
        table, types = match.table, schema_of(dataset)
        misfits = {
            column: types[name]
            for name, column in match.columns.items()
            if self._process.stage.is_database
            and not can_feed(table.columns[column], types[name], self._dialect)
        }
        self._remark_on_clients(match)
        if table.is_view or not self._process.stage.is_database:
            what = f'{"View" if table.is_view else "Table"} "{table.name}"'
            self.diff.problems += [f'{what} lacks "{c}" ({types[c]}).' for c in match.missing]
            self.diff.problems += [f'{what} must give "{c}" as {t}.' for c, t in misfits.items()]
            return
        if not self._can_name([*table.columns, *match.missing]):
            return
        alter = f"ALTER TABLE {self._table(table.name)}"
        for name in match.missing:
            kind = sql_type(types[name], self._dialect)
            self.diff.append(f"{alter} ADD COLUMN {quote(name)} {kind};")
        for column, dtype in misfits.items():
            self.diff.extend(self._retype(match, column, dtype))
        unused = [c for c in table.columns if c not in (*match.read, match.client_id)]
        if self._drop:
            self.diff.extend(f"{alter} DROP COLUMN {quote(column)};" for column in unused)
        elif unused:
            self.diff.notes.append(f'The model does not use {quoted(unused)} of "{table.name}".')

    def _retype(self, match: DatasetMatch, column: str, dtype: pl.DataType) -> Iterator[str]:
        table, name = self._table(match.table.name), quote(column)
        kind = sql_type(dtype, self._dialect)
        if self._dialect == "postgres":
            # Cast through text, with no scale, so that a misfit is an error and is not rounded.
            kind = "NUMERIC" if dtype.is_decimal() or dtype.is_float() else kind
            yield f"ALTER TABLE {table} ALTER COLUMN {name} TYPE {kind} USING {name}::text::{kind};"
        elif column in match.table.primary_key:
            self.diff.notes.append(f'"{column}" is a primary key, so each load converts it.')
        else:  # SQLite cannot change a type, so a new column takes the name.
            old = quote(
                unused_name([c.lower() for c in match.table.columns], f"old_{column.lower()}")
            )
            yield f"ALTER TABLE {table} RENAME COLUMN {name} TO {old};"
            yield f"ALTER TABLE {table} ADD COLUMN {name} {kind};"
            yield f"UPDATE {table} SET {name} = {old};"
            if self._drop:
                yield f"ALTER TABLE {table} DROP COLUMN {old};"

    def _remark_on_clients(self, match: DatasetMatch) -> None:
        name, has_id = match.table.name, self._process.client_id is not None
        if has_id and not match.client_id:
            self.diff.notes.append(f'"{name}" has no {CLIENT_ID}: every client gets all its rows.')
        elif match.client_id and not has_id:
            self.diff.notes.append(f'"{name}" has {CLIENT_ID}: the workspace needs a client id.')

    def _can_name(self, names: Iterable[str]) -> bool:
        """Whether the database keeps these names whole and apart. If not, that is a problem."""
        names = list(names)
        if self._dialect == "postgres":
            bad = [name for name in names if len(name.encode()) > POSTGRES_NAME_BYTES]
            cause = f"PostgreSQL keeps only {POSTGRES_NAME_BYTES} bytes of a name"
        else:
            folded = [name.encode().lower() for name in names]
            bad = [name for name in names if folded.count(name.encode().lower()) > 1]
            cause = "SQLite ignores letter case"
        if bad:
            self.diff.problems.append(f"{cause}, so {quoted(bad)} must be renamed in the model.")
        return not bad

    def _table(self, name: str) -> str:
        schema = self._process.stage.schema
        return quote(schema, name) if schema else quote(name)

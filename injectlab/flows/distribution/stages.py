"""Reading a stage: a project's tables and saved datasets, or a database's tables and views."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import polars as pl

from injectlab.engine import Workers
from injectlab.errors import InjectlabError, InputError
from injectlab.flows.distribution.locating import address
from injectlab.flows.distribution.matching import StageTable
from injectlab.flows.distribution.scratch import Scratch
from injectlab.flows.distribution.splitting import CLIENT, Selection, Split, split
from injectlab.progress import progress
from injectlab.readers import ReadOptions
from injectlab.readers.databases import Database, connect, quote
from injectlab.sharing.detaching import settle
from injectlab.sharing.projects import open_project
from injectlab.store.realm_store import RealmStore
from injectlab.store.records.attachments import Report
from injectlab.store.records.base import ProjectRef
from injectlab.store.records.tables import Table
from injectlab.store.records.workspaces import Stage
from injectlab.store.transactions import OpenProject
from injectlab.tables import querying
from injectlab.tables.columns import col
from injectlab.tables.scanning import Scanner


class OpenStage(ABC):
    """A stage as it is at one moment."""

    tables: list[StageTable]

    def split(self, selection: Selection, scratch: Scratch, workers: Workers) -> Split:
        """Read a table, once, and set each client's rows aside."""
        whole = Split()
        for part in self._splits(selection, scratch, workers):
            whole.extend(part)
        return whole

    @abstractmethod
    def _splits(
        self, selection: Selection, scratch: Scratch, workers: Workers
    ) -> Iterable[Split]: ...


@contextmanager
def open_stage(realm: RealmStore, stage: Stage) -> Iterator[OpenStage]:
    if stage.form == "project":
        yield ProjectStage(open_project(realm, stage.location)[0])
    else:
        with connect(address(realm, stage)) as database:
            yield DatabaseStage(database, stage.schema or "main")


class ProjectStage(OpenStage):
    """Workers read its tables, each a range of rows."""

    def __init__(self, project: OpenProject) -> None:
        settle(project)
        state = project.state()
        self._project = project
        self._records = {table.name: table for table in state.all(Table)}
        self._views: dict[str, pl.LazyFrame] = {}
        self.tables = [
            StageTable(table.name, {column.name: column.type for column in table.columns})
            for table in self._records.values()
        ]
        for name in (report.name for report in state.all(Report) if report.dataset):
            with suppress(InjectlabError):  # A broken one must not stop those who do not need it.
                self._views[name] = frame = querying.table(project, name)
                types = {column: str(dtype) for column, dtype in frame.collect_schema().items()}
                self.tables.append(StageTable(name, types, is_view=True))

    def _splits(self, selection: Selection, scratch: Scratch, workers: Workers) -> Iterator[Split]:
        name = selection.table.name
        if name in self._views:
            yield from _streamed(_selected(self._views[name], selection), selection, scratch)
            return
        project, table = self._project, self._records[name]
        task = partial(_split_range, project.realm.root, project.ref, table, selection, scratch)
        starts = range(0, table.rows, selection.batch_rows)
        with progress(f"Splitting {name}", unit="rows", total=table.rows) as advance:
            for start, part in zip(starts, workers.map(task, starts, threads=2), strict=True):
                yield part
                advance(min(starts.step, table.rows - start))


class DatabaseStage(OpenStage):
    """The caller reads it, so all tables are of one snapshot and no password reaches a worker."""

    def __init__(self, database: Database, schema: str) -> None:
        self._database, self.schema = database, schema
        self.tables = [
            StageTable(table.name, table.columns, table.kind == "view", table.primary_key)
            for table in database.tables()
            if table.schema == schema
        ]

    def has_schema(self) -> bool:
        if self.tables or self._database.dialect == "sqlite":
            return True
        found = self._database.read("SELECT 1 FROM pg_namespace WHERE nspname = $1", [self.schema])
        return not found.frame.collect().is_empty()

    def _splits(self, selection: Selection, scratch: Scratch, workers: Workers) -> Iterator[Split]:
        # A column in SQLite may mix text and numbers. The model decides its type, not a guess.
        texts = selection.texts if self._database.dialect == "sqlite" else ()
        options = ReadOptions(schema={selection.label(c): pl.String for c in texts}, null_values=[])
        with self._database.reading(self._query(selection), options=options) as reading:
            yield from _streamed(reading.frame, selection, scratch)

    def _query(self, selection: Selection) -> str:
        is_sqlite = self._database.dialect == "sqlite"
        # The plus hides SQLite's declared type, so that no client's values decide another's type.
        columns = [
            f"{'+' if is_sqlite else ''}{quote(column)} AS {selection.label(column)}"
            for column in selection.columns
        ]
        conditions, client = [], "NULL"
        if selection.client_id:
            exact = "BINARY" if is_sqlite else '"C"'
            client = f"(CAST({quote(selection.client_id)} AS TEXT) COLLATE {exact})"
            columns.append(f"{client} AS {CLIENT}")
            if selection.others:
                conditions.append(f"{client} NOT IN ({', '.join(map(_text, selection.others))})")
        if not is_sqlite and (recent := _recent(selection, client)):
            conditions.append(recent)
        where = " AND ".join(f"({condition}) IS NOT FALSE" for condition in conditions) or "TRUE"
        table = quote(self.schema, selection.table.name)
        return f"SELECT {', '.join(columns)} FROM {table} WHERE {where}"


def _recent(selection: Selection, client: str) -> str | None:
    """A condition that keeps old rows in PostgreSQL. Splitting would drop them in any case."""
    if selection.timestamp is None or not (bounds := selection.bounds):
        return None
    stamp, declared = quote(selection.timestamp), selection.table.columns[selection.timestamp]
    if declared.startswith(("timestamp", "date")):
        stamp = f"extract(epoch FROM {stamp}) * 1e9 + 1e6"  # Before version 14 it is a float.
    elif declared not in ("smallint", "integer", "bigint"):
        return None
    if selection.client_id is None:
        return f"{stamp} >= {bounds[None]}"
    return f"{stamp} >= ({_text(json.dumps(bounds))}::jsonb ->> {client})::numeric"


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _split_range(
    root: str, stage: ProjectRef, table: Table, selection: Selection, scratch: Scratch, start: int
) -> Split:
    rows = Scanner(RealmStore(root), table, stage).frame().slice(start, selection.batch_rows)
    return split(_selected(rows, selection).collect(), selection, scratch)


def _streamed(frame: pl.LazyFrame, selection: Selection, scratch: Scratch) -> Iterator[Split]:
    with progress(f"Splitting {selection.table.name}", unit="rows") as advance:
        for batch in frame.collect_batches(chunk_size=selection.batch_rows):
            yield split(batch, selection, scratch)
            advance(batch.height)


def _selected(frame: pl.LazyFrame, selection: Selection) -> pl.LazyFrame:
    columns = [col(column).alias(selection.label(column)) for column in selection.columns]
    if selection.client_id is None:
        return frame.select(columns)
    dtype = frame.collect_schema()[selection.client_id]
    if not (dtype.is_integer() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)):
        raise InputError(
            f'{selection.client_id} of "{selection.table.name}" is {dtype}. Make it text or a '
            "whole number."
        )
    frame = frame.select(*columns, col(selection.client_id).cast(pl.String).alias(CLIENT))
    if selection.others:
        return frame.filter(~pl.col(CLIENT).is_in(selection.others).fill_null(False))
    return frame

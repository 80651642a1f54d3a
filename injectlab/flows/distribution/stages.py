"""Reading a stage: the tables and views of a project, a package version or a database."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import polars as pl
from polars.datatypes import DataTypeClass

from injectlab.engine import Workers
from injectlab.errors import InjectlabError, InputError
from injectlab.flows.distribution.matching import StageTable
from injectlab.flows.distribution.split import CLIENT, Split, StageSelection, split
from injectlab.flows.distribution.stage_location import address, staged_version
from injectlab.progress import progress
from injectlab.readers import ReadOptions
from injectlab.readers.databases.connect import Database, connect, quote
from injectlab.readers.streams import Spool
from injectlab.sharing.inject.source_changes import obey_sources
from injectlab.sharing.packages.attachments import tables_behind
from injectlab.sharing.projects import open_project
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.attachments import Report
from injectlab.store.records.base import ProjectRef
from injectlab.store.records.packages import origins_of
from injectlab.store.records.tables import PackageRef, Table
from injectlab.store.records.workspaces import Stage
from injectlab.tables.awaited import check_erasures_followed
from injectlab.tables.columns import col
from injectlab.tables.last_use import note_use
from injectlab.tables.query import commands
from injectlab.tables.scan import Scanner

_NOT_FOR_IDS = re.compile(r"(?i)real|floa|doub|bool|date|time|json|bytea|blob")


class OpenStage(ABC):
    """An open snapshot of a stage."""

    tables: list[StageTable]

    def split(self, selection: StageSelection, spool: Spool, workers: Workers) -> Split:
        """Read a table, once, and set each client's rows aside."""
        whole = Split()
        for part in self._splits(selection, spool, workers):
            whole.extend(part)
        return whole

    @abstractmethod
    def shares(self, table: StageTable, ids: Sequence[str]) -> dict[str, float]:
        """For each column that could hold ids, the share of rows with one of these in any case."""

    @abstractmethod
    def _splits(
        self, selection: StageSelection, spool: Spool, workers: Workers
    ) -> Iterable[Split]: ...


@contextmanager
def open_stage(realm: RealmStore, stage: Stage) -> Iterator[OpenStage]:
    if stage.form == "project":
        yield ProjectStage(open_project(realm, stage.location)[0])
    elif stage.form == "package":
        package = staged_version(realm, stage)
        yield TableStage(
            realm, package.tables_to_read(), withdrawn=tuple(sorted(package.state.yanked))
        )
    else:
        with connect(address(realm, stage)) as database:
            yield DatabaseStage(database, stage.schema or "main")


class TableStage(OpenStage):
    """A package's tables, or those of the project `holder`. Each worker reads a range of rows."""

    def __init__(
        self,
        realm: RealmStore,
        tables: Iterable[Table],
        holder: ProjectRef | None = None,
        withdrawn: tuple[int, ...] = (),
    ) -> None:
        self._realm, self._holder = realm, holder
        self._records = {table.name: table for table in tables}
        self._views: dict[str, pl.LazyFrame] = {}
        self.tables = [
            self._as_read_from([t], StageTable(t.name, types, withdrawn=withdrawn))
            for t in self._records.values()
            for types in [{column.name: column.type for column in t.columns}]
        ]

    def shares(self, table: StageTable, ids: Sequence[str]) -> dict[str, float]:
        frame = self._views.get(table.name)
        if frame is None:
            frame = Scanner(self._realm, self._records[table.name], self._holder).frame()
        found = frame.select(
            _has_id(col(name), dtype, ids).fill_null(False).mean().alias(name)
            for name, dtype in frame.collect_schema().items()
        ).collect()
        return {column.name: column.item() or 0 for column in found}

    def _as_read_from(self, tables: Sequence[Table], table: StageTable) -> StageTable:
        stale = tuple(each.name for each in tables if each.stale)
        return replace(table, origins=self._origins(tables), stale=stale)

    def _origins(self, tables: Iterable[Table]) -> tuple[PackageRef, ...]:
        """The operator's own packages are left out: the operator decides who gets those."""
        realm = self._realm

        def is_own(ref: PackageRef) -> bool:
            with suppress(InjectlabError):
                state = realm.hub.state_of(ref)
                return state is not None and state.source.owner == realm.user
            return False

        return tuple(ref for ref in origins_of(tables) if not is_own(ref))

    def _splits(self, selection: StageSelection, spool: Spool, workers: Workers) -> Iterator[Split]:
        name = selection.table.name
        if name in self._views:
            yield from _split_stream(_select(self._views[name], selection), selection, spool)
            return
        table = self._records[name]
        check_erasures_followed(self._realm, table)
        task = partial(_split_range, self._realm.root, self._holder, table, selection, spool)
        starts = range(0, table.rows, selection.batch_rows)
        with progress(f"Splitting {name}", unit="rows", total=table.rows) as advance:
            for start, part in zip(starts, workers.map(task, starts, threads=2), strict=True):
                yield part
                advance(min(starts.step, table.rows - start))


class ProjectStage(TableStage):
    """A project's tables, with its saved datasets as views."""

    def __init__(self, project: OpenProject) -> None:
        obey_sources(project)
        state = project.state()
        super().__init__(project.realm, state.all(Table), project.ref)
        for table in state.all(Table):
            note_use(project, table)
        for name in (report.name for report in state.all(Report) if report.dataset):
            with suppress(InjectlabError):  # A broken dataset only fails its own readers.
                self._views[name] = frame = commands.table(project, name)
                types = {column: str(dtype) for column, dtype in frame.collect_schema().items()}
                view = StageTable(name, types, is_view=True)
                self.tables.append(self._as_read_from(tables_behind(state, name), view))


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

    def shares(self, table: StageTable, ids: Sequence[str]) -> dict[str, float]:
        names = [n for n in self._readable(table) if not _NOT_FOR_IDS.match(table.columns[n])]
        counts = [
            f"count(CASE WHEN lower(trim(CAST({quote(name)} AS TEXT))) IN "
            "(SELECT * FROM injectlab_ids) THEN 1 END)"
            for name in names
        ]
        values = ", ".join(f"({_sql_literal(each)})" for each in ids)
        query = (
            f"WITH injectlab_ids AS (VALUES {values}) "
            f"SELECT {', '.join(['count(*)', *counts])} FROM {quote(self.schema, table.name)}"
        )
        with self._database.reading(query) as reading:
            rows, *found = reading.frame.collect().row(0)
        return {name: number / max(rows, 1) for name, number in zip(names, found, strict=True)}

    def _splits(self, selection: StageSelection, spool: Spool, workers: Workers) -> Iterator[Split]:
        # A column in SQLite may mix text and numbers. The model decides its type, not a guess.
        texts = selection.texts if self._database.dialect == "sqlite" else ()
        options = ReadOptions(schema={selection.label(c): pl.String for c in texts}, null_values=[])
        with self._database.reading(self._query(selection), options=options) as reading:
            yield from _split_stream(reading.frame, selection, spool)

    def _readable(self, table: StageTable) -> list[str]:
        """PostgreSQL may grant only some of a table's columns."""
        if self._database.dialect == "sqlite":
            return list(table.columns)
        query = (
            "SELECT attname::text FROM pg_attribute WHERE attrelid = $1::text::regclass AND "
            "attnum > 0 AND has_column_privilege(attrelid, attnum, 'SELECT')"
        )
        found = self._database.read(query, [quote(self.schema, table.name)]).frame.collect()
        return [name for name in table.columns if name in found.to_series()]

    def _query(self, selection: StageSelection) -> str:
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
                conditions.append(
                    f"{client} NOT IN ({', '.join(map(_sql_literal, selection.others))})"
                )
        if not is_sqlite and (recent := _recent(selection, client)):
            conditions.append(recent)
        where = " AND ".join(f"({condition}) IS NOT FALSE" for condition in conditions) or "TRUE"
        table = quote(self.schema, selection.table.name)
        return f"SELECT {', '.join(columns)} FROM {table} WHERE {where}"


def _recent(selection: StageSelection, client: str) -> str | None:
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
    return f"{stamp} >= ({_sql_literal(json.dumps(bounds))}::jsonb ->> {client})::numeric"


def _holds_ids(dtype: pl.DataType | DataTypeClass) -> bool:
    return dtype.is_integer() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)


def _has_id(value: pl.Expr, dtype: pl.DataType | DataTypeClass, ids: Sequence[str]) -> pl.Expr:
    """Whether a value is one of the ids, or has one among its items or fields."""
    if isinstance(dtype, pl.Struct):
        fields = (_has_id(value.struct[n], f.dtype, ids) for n, f in enumerate(dtype.fields))
        return pl.any_horizontal(fields)
    if isinstance(dtype, pl.List | pl.Array):
        items = value.cast(pl.List(dtype.inner))
        return items.list.eval(_has_id(pl.element(), dtype.inner, ids)).list.any()
    if _holds_ids(dtype):
        return value.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(ids)
    return value.is_null() & False


def _sql_literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _split_range(
    root: str,
    holder: ProjectRef | None,
    table: Table,
    selection: StageSelection,
    spool: Spool,
    start: int,
) -> Split:
    rows = Scanner(RealmStore(root), table, holder).frame().slice(start, selection.batch_rows)
    return split(_select(rows, selection).collect(), selection, spool)


def _split_stream(frame: pl.LazyFrame, selection: StageSelection, spool: Spool) -> Iterator[Split]:
    with progress(f"Splitting {selection.table.name}", unit="rows") as advance:
        for batch in frame.collect_batches(chunk_size=selection.batch_rows):
            yield split(batch, selection, spool)
            advance(batch.height)


def _select(frame: pl.LazyFrame, selection: StageSelection) -> pl.LazyFrame:
    columns = [col(column).alias(selection.label(column)) for column in selection.columns]
    if selection.client_id is None:
        return frame.select(columns)
    dtype = frame.collect_schema()[selection.client_id]
    if not _holds_ids(dtype):
        raise InputError(
            f'{selection.client_id} of "{selection.table.name}" is {dtype}. Make it text or a '
            "whole number."
        )
    frame = frame.select(*columns, col(selection.client_id).cast(pl.String).alias(CLIENT))
    if selection.others:
        return frame.filter(~pl.col(CLIENT).is_in(selection.others).fill_null(False))
    return frame

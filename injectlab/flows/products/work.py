"""Computing a warehouse table's rows from the staging tables, and putting them in the table."""

from collections.abc import Iterator, Mapping
from datetime import date

import polars as pl

from injectlab.errors import InputError, RefusedError
from injectlab.failures import explained
from injectlab.flows.chains.resolve import link
from injectlab.flows.products.inventory import Inventory, why_disabled
from injectlab.flows.products.renames import as_named_in_work, current_name, follow_renames
from injectlab.flows.products.staging import provider_table
from injectlab.readers.options import data_type
from injectlab.sharing.packages.attachments import tables_behind
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint
from injectlab.store.records.packages import origins_of
from injectlab.store.records.products import Attribute, Entity, Pipeline, Work
from injectlab.store.records.tables import Table
from injectlab.tables.columns import cols
from injectlab.tables.derived_tables.update import catch_up_table, update_derived_tables
from injectlab.tables.load.put import Mode, put_rows
from injectlab.tables.load.schema import base_schema
from injectlab.tables.query.commands import Frames
from injectlab.tables.scan import describe_stale, scan
from injectlab.tables.sql import run_query


def load_result(
    draft: Draft, pipeline: Pipeline, inventory: Inventory, target: str, day: date, mode: Mode
) -> int:
    """Load the result for what is staged into a warehouse table, for `day`. Count its rows."""
    work = pipeline.warehouse[target]
    inputs = _Inputs(draft, pipeline, inventory, work)
    entities = [inventory.entities[name] for name in pipeline.entities]
    with explained(f'Table "{target}" cannot be made', "Correct the pipeline with %add_pipeline."):
        frame = _result(inputs, work, day)
        names = frame.collect_schema().names()
        follow_renames(draft, target, names, entities)
        if mode != "replace" and (table := draft.get(Table, target)):
            frame = _with_dropped_columns(draft, table, frame)
        # If the commit is retried, reuse the files unless an input has changed.
        read = fingerprint(work, pipeline.parameters, day, [t.content for t in inputs.read])
        files = draft.once((read, *frame.collect_schema().items()), lambda: draft.write(frame))
    key = pipeline.key and [current_name(column, names, entities) for column in pipeline.key]
    if key is None and (pipeline.mode, work.how) == ("mirror", "copy"):
        key = inventory.entities[work.what].key
    table = put_rows(draft, target, files, mode, key, asset_date=day, evolve=True)
    draft.put(table.with_origins(origins_of(inputs.read)))
    return sum(file.rows for file in files)


def _with_dropped_columns(draft: Draft, table: Table, frame: pl.LazyFrame) -> pl.LazyFrame:
    """Fill the columns that the provider has dropped with null, even if it has added others.

    A load would refuse that as a likely rename, but a pipeline runs unattended.
    """
    ours, theirs = base_schema(draft, table), frame.collect_schema()
    return frame.with_columns(pl.lit(None, ours[n]).alias(n) for n in ours if n not in theirs)


class _Inputs(Mapping[str, pl.LazyFrame]):
    """What work may read: the project's tables and, by its name, the whole of each entity."""

    def __init__(self, draft: Draft, pipeline: Pipeline, inventory: Inventory, work: Work) -> None:
        self.draft, self.pipeline, self.inventory = draft, pipeline, inventory
        self.read: list[Table] = []
        self._frames = Frames(draft.project, draft)
        self._staged = {inventory.entities[name].staging: name for name in pipeline.entities}
        self._names = dict.fromkeys([*self._frames, *self._staged, *inventory.entities])
        self._work = work

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> pl.LazyFrame:
        if name not in self._staged:  # It may follow from a table that this run has changed.
            update_derived_tables(self.draft)
        table = self.draft.get(Table, name)
        if name in self._staged:
            entity = self.inventory.entities[self._staged[name]]
            return self._as_named(self._staging(entity, table), entity)
        if name in self.inventory.entities and name not in self._frames:
            entity = self.inventory.entities[name]
            return self._as_named(self._whole(entity), entity)
        self.read += map(self._up_to_date, tables_behind(self.draft, name))
        return self._frames[name]

    def _up_to_date(self, table: Table) -> Table:
        """Refuse a stale table, or compute it if this very run has made it stale."""
        if not table.stale:
            return table
        if (before := self.draft.base.get(Table, table.name)) and before.stale:
            raise RefusedError(describe_stale(table.name))
        catch_up_table(self.draft, table.name)
        return self.draft.require(Table, table.name)

    def _as_named(self, frame: pl.LazyFrame, entity: Entity) -> pl.LazyFrame:
        return as_named_in_work(self.draft, frame, entity, self.pipeline, self._work)

    def _staging(self, entity: Entity, table: Table | None) -> pl.LazyFrame:
        if table is None:  # The provider dropped it. An empty frame lets the run go on.
            schema = {a.name: _type_of(a) for a in entity.attributes if not a.gone}
            dated = {column: pl.Date() for column in [self.pipeline.date_column] if column}
            return pl.LazyFrame(schema=schema | dated)
        self.read.append(table)
        frame = self._frames[table.name]
        if self.pipeline.mode == "upsert" and entity.key and set(entity.key) <= set(table.names):
            return frame.unique(cols(entity.key), keep="last", maintain_order=True)
        return frame

    def _whole(self, entity: Entity) -> pl.LazyFrame:
        provider = self.inventory.providers[entity.provider]
        if (reason := why_disabled(entity, provider)) or provider.latest is None:
            raise RefusedError(f'Entity "{entity.name}" is disabled: {reason}. Do without it.')
        self.read.append(provider_table(self.draft, provider.latest, entity.table_id))
        return scan(self.draft.project, self.read[-1])


def _type_of(attribute: Attribute) -> pl.DataType:
    try:
        return data_type(attribute.type)
    except InputError:  # Not every nested type can be told from its name.
        return pl.Null()


def _result(inputs: _Inputs, work: Work, day: date) -> pl.LazyFrame:
    pipeline, entities = inputs.pipeline, inputs.inventory.entities
    if work.how == "copy":
        return inputs[entities[work.what].staging]
    if work.how == "sql":
        values = {"asset_date": day, **pipeline.parameters}
        return run_query(
            work.what, inputs, values, where=f'the inputs of pipeline "{pipeline.name}"'
        )
    from injectlab.flows.chains import execute  # It is slow to import.

    root = link(inputs.draft, work.what)
    chain = root.component
    dated = {"asset_date": day} if "asset_date" in (*chain.required, *chain.parameters) else {}
    # Inputs and outputs are set last, so that no stored parameter can name a file.
    tables = {"input": entities[pipeline.entities[0]].staging}
    tables |= {n: entities[n].staging if n in pipeline.entities else n for n in chain.inputs}
    files = dict.fromkeys(["output", *chain.outputs])
    frames = {name: inputs[table] for name, table in tables.items()}
    return execute.run(root, inputs, dated | pipeline.parameters | frames | files)

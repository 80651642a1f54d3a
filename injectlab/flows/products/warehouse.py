"""A run's effects: staging tables, warehouse tables and a package version, all in one draft."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby

import polars as pl

from injectlab.errors import InputError, RefusedError
from injectlab.failures import explained
from injectlab.flows.chains.resolve import link
from injectlab.flows.products.behaviors import Plan, drop_replaced
from injectlab.flows.products.inventory import Inventory, why_disabled
from injectlab.flows.products.staging import provider_table, stage, staging_table
from injectlab.progress import progress
from injectlab.readers.options import data_type
from injectlab.sharing.access.audiences import limit_to_audience
from injectlab.sharing.packages.outputs import chosen_tables, find_output
from injectlab.sharing.packages.publish import PublishOptions, publish
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint
from injectlab.store.records.products import Asset, Attribute, Entity, Pipeline, Work
from injectlab.store.records.tables import Table, origins_of
from injectlab.tables.columns import cols
from injectlab.tables.load.put import put_rows
from injectlab.tables.query.commands import Frames
from injectlab.tables.scan import Scanner
from injectlab.tables.sql import run_query
from injectlab.wording import count, quoted


def execute_plan(draft: Draft, pipeline: Pipeline, inventory: Inventory, plan: Plan) -> list[str]:
    """Stage the chosen assets, do the work and publish. Return a line for each effect."""
    is_stale = (pipeline.behavior, pipeline.mode) == ("last_new_date", "replace") and (
        plan.chosen[-1].day < plan.newest
    )
    batches = [plan.chosen]
    if pipeline.per_date and pipeline.warehouse:
        batches = [list(assets) for _, assets in groupby(plan.chosen, lambda asset: asset.day)]
    written = dict.fromkeys(pipeline.warehouse, 0)
    with progress(f"Running {pipeline.name}", unit="dates", total=len(batches)) as advance:
        for assets in batches:
            _stage_all(draft, pipeline, inventory, assets)
            for target in () if is_stale else pipeline.warehouse:
                written[target] += _load(_Inputs(draft, pipeline, inventory), target, assets)
            advance(1)
    if len(batches) > 1:
        _stage_all(draft, pipeline, inventory, plan.chosen)
    if is_stale:
        return [f"The warehouse keeps the later date {plan.newest}, so this one was only staged."]

    notes = [f'Wrote {count(rows, "row")} to "{target}".' for target, rows in written.items()]
    idle = set(pipeline.mandatory) - {asset.entity for asset in plan.chosen}
    if idle and any(work.how != "copy" for work in pipeline.warehouse.values()):
        notes.append(
            f"Nothing was new for {quoted(sorted(idle))}, so its staging table is empty. To look "
            "rows up in an entity, use its name without stg_."
        )
    return notes + _publish(draft, pipeline)


class _Inputs(Mapping[str, pl.LazyFrame]):
    """What work may read: the project's tables and, by its name, the whole of each entity."""

    def __init__(self, draft: Draft, pipeline: Pipeline, inventory: Inventory) -> None:
        self.draft, self.pipeline, self.inventory = draft, pipeline, inventory
        self.read: list[Table] = []
        self._frames = Frames(draft.project, draft)
        self._staged = {inventory.entities[name].staging: name for name in pipeline.entities}
        self._names = dict.fromkeys([*self._frames, *self._staged, *inventory.entities])

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> pl.LazyFrame:
        table = self.draft.get(Table, name)
        if name in self._staged:
            return self._staging(self.inventory.entities[self._staged[name]], table)
        if name in self.inventory.entities and name not in self._frames:
            return self._whole(self.inventory.entities[name])
        # A saved dataset may read any table, so all of them count as read.
        self.read += [table] if table else self.draft.all(Table)
        return self._frames[name]

    def _staging(self, entity: Entity, table: Table | None) -> pl.LazyFrame:
        if table is None:  # The provider dropped it. An empty frame lets the run go on.
            schema = {a.name: _type_of(a) for a in entity.attributes if not a.gone}
            dated = {column: pl.Date() for column in [self.pipeline.date_column] if column}
            return pl.LazyFrame(schema=schema | dated)
        self.read.append(table)
        frame = self._frames[table.name]
        key = [attribute.name for attribute in entity.attributes if attribute.key]
        if self.pipeline.mode == "upsert" and key and set(key) <= set(table.names):
            return frame.unique(cols(key), keep="last", maintain_order=True)
        return frame

    def _whole(self, entity: Entity) -> pl.LazyFrame:
        provider = self.inventory.providers[entity.provider]
        if (reason := why_disabled(entity, provider)) or provider.latest is None:
            raise RefusedError(f'Entity "{entity.name}" is disabled: {reason}. Do without it.')
        self.read.append(provider_table(self.draft, provider.latest, entity.table_id))
        return Scanner(self.draft.realm, self.read[-1]).frame()


def _type_of(attribute: Attribute) -> pl.DataType:
    try:
        return data_type(attribute.type)
    except InputError:  # Not every nested type can be told from its name.
        return pl.Null()


def _stage_all(
    draft: Draft, pipeline: Pipeline, inventory: Inventory, assets: Sequence[Asset]
) -> None:
    for entity in (inventory.entities[name] for name in pipeline.entities):
        provider = inventory.providers[entity.provider]
        if provider.latest and not (provider.gone or entity.gone):
            own = [asset for asset in assets if asset.entity == entity.name]
            own = drop_replaced(own) if pipeline.mode == "replace" else own
            stage(draft, entity, provider.latest, own, pipeline.date_column)
        elif staging_table(draft, entity):
            draft.remove(Table, entity.staging)


def _load(inputs: _Inputs, target: str, assets: Sequence[Asset]) -> int:
    """Put one batch's result in a warehouse table, as an asset of its last date."""
    draft, pipeline, day = inputs.draft, inputs.pipeline, assets[-1].day
    work = pipeline.warehouse[target]
    if work.how == "copy" and all(asset.entity != work.what for asset in assets):
        return 0
    with explained(f'Table "{target}" cannot be made', "Correct the pipeline with %add_pipeline."):
        frame = _result(inputs, work, day)
        # If the commit is retried, reuse the files unless an input has changed.
        read = fingerprint(work, pipeline.parameters, day, [t.content for t in inputs.read])
        files = draft.once(read, lambda: draft.write(frame))
    table = put_rows(draft, target, files, pipeline.mode, pipeline.key, asset_date=day)
    draft.put(table.with_origins(origins_of(inputs.read)))
    return sum(file.rows for file in files)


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


def _publish(draft: Draft, pipeline: Pipeline) -> list[str]:
    """Publish the warehouse tables. The package keeps its other tables."""
    if pipeline.publish is None:
        return []
    made = [name for name in pipeline.warehouse if draft.get(Table, name)]
    output = find_output(draft, pipeline.publish)
    chosen = chosen_tables(draft.realm, draft, output) if output else []
    tables = None if output and output.everything else [*chosen, *made]
    audience = pipeline.share_with
    if output and audience is not None:  # A run must not undo a narrowing.
        audience = limit_to_audience(draft, audience, output.state.audience)
    news = publish(draft, pipeline.publish, PublishOptions(tables, share_with=audience)).news
    return [news.summary, *news.notes] if news else []

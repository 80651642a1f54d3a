"""A product's providers, entities, attributes, formats, assets and pipelines, as frames."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

import polars as pl

from injectlab.flows.products.behaviors import Plan
from injectlab.flows.products.inventory import Inventory, find_entity, triggers, why_disabled
from injectlab.flows.scheduling.history import PIPELINE
from injectlab.results import listing
from injectlab.store.log.locks import is_worked_on
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.products import Asset, Attribute, Entity, Pipeline, Provider
from injectlab.wording import quoted

Status = Literal["available", "importing", "imported", "error"]

_DISABLED = {"disabled": pl.Boolean, "reason": pl.String}
_NAMES = pl.List(pl.String)


def providers(project: OpenProject, /) -> pl.DataFrame:
    """List the packages that this product has subscribed to, as of the last sync.

    Returns:
        One row per provider, with its latest version, its owner, and why it is disabled if it is.
    """
    state = project.state()
    counts = Counter(entity.provider for entity in state.all(Entity) if not entity.gone)
    rows = [
        (p.name, p.latest and p.latest.version, p.source, p.owner, counts[p.name], *_flag(reason))
        for p in state.all(Provider)
        for reason in [why_disabled(p)]
    ]
    columns = {"name": pl.String, "version": pl.Int64}
    return listing(
        rows, {**columns, **_texts("source", "owner"), "entities": pl.Int64, **_DISABLED}
    )


def entities(project: OpenProject, /) -> pl.DataFrame:
    """List the providers' tables, as of the last sync.

    Returns:
        One row per entity, with its number of assets and its last date.
    """
    inventory = Inventory(project.state())
    rows = [
        (
            *(entity.name, entity.provider, entity.table, entity.description, len(assets)),
            max((asset.day for asset in assets), default=None),
            *_flag(why_disabled(entity, inventory.providers[entity.provider])),
        )
        for entity in inventory.entities.values()
        for assets in [inventory.assets(entity.name)]
    ]
    texts = _texts("name", "provider", "table", "description")
    return listing(rows, {**texts, "assets": pl.Int64, "last_date": pl.Date, **_DISABLED})


def attributes(project: OpenProject, /, entity: str | None = None) -> pl.DataFrame:
    """List the entities' columns, as of the last sync.

    Args:
        entity: One entity. By default, all.

    Returns:
        One row per column, with its type and description.

    Raises:
        NotFoundError: There is no such entity.
    """
    rows = [
        (e.provider, e.name, a.name, a.type, a.key, *texts, *_flag(reason))
        for e, a, reason in _attributes(project, entity)
        for texts in [(a.about.description, a.about.label, a.about.unit)]
    ]
    first, last = _texts("provider", "entity", "name", "type"), ("description", "label", "unit")
    return listing(rows, {**first, "key": pl.Boolean, **_texts(*last), **_DISABLED})


def formats(project: OpenProject, /, entity: str | None = None) -> pl.DataFrame:
    """List the formats that providers have given their columns, as of the last sync.

    Args:
        entity: One entity. By default, all.

    Returns:
        One row per column that has, or once had, a format.

    Raises:
        NotFoundError: There is no such entity.
    """
    removed = "the provider has removed it"
    rows = [
        (
            e.provider,
            e.name,
            a.name,
            a.format,
            *_flag(reason or (None if a.about.format else removed)),
        )
        for e, a, reason in _attributes(project, entity)
        if a.format
    ]
    return listing(rows, {**_texts("provider", "entity", "attribute", "format"), **_DISABLED})


def assets(
    project: OpenProject,
    /,
    entity: str | None = None,
    *,
    pipeline: str | None = None,
    status: Status | None = None,
) -> pl.DataFrame:
    """List each asset with its status in each pipeline, and the reason for it.

    Args:
        entity: One entity. By default, all.
        pipeline: One pipeline. By default, all.
        status: Only those with this status.

    Returns:
        One row per asset and pipeline, ordered by asset date.

    Raises:
        NotFoundError: There is no such entity or pipeline.
    """
    state = project.state()
    inventory = Inventory(state)
    chosen = [find_entity(state, entity)] if entity else inventory.entities.values()
    shown = [state.require(Pipeline, pipeline)] if pipeline else state.all(Pipeline)
    statuses = {p.name: _AssetStatuses(project, p, inventory.plan(p)) for p in shown}

    def rows(entity: Entity, asset: Asset) -> Iterator[tuple[object, ...]]:
        what = (
            asset.number,
            entity.provider,
            entity.name,
            asset.day,
            asset.version,
            asset.place.rows,
        )
        disabled = inventory.why_disabled(asset)
        names = [p.name for p in inventory.pipelines[entity.name] if p.name in statuses]
        for name in names:
            asset_status, reason = statuses[name].status(asset)
            run = asset.imports[name].run if name in asset.imports else None
            yield *what, name, asset_status, run, bool(disabled), disabled or reason
        if not (names or pipeline):
            yield *what, None, "available", None, *_flag(disabled)

    found = [row for e in chosen for asset in inventory.assets(e.name) for row in rows(e, asset)]
    found.sort(key=lambda row: (row[3], row[0]))
    return listing(
        (row for row in found if status in (None, row[7])),
        {
            "asset": pl.Int64,
            **_texts("provider", "entity"),
            "asset_date": pl.Date,
            **dict.fromkeys(["version", "rows"], pl.Int64),
            **_texts("pipeline", "status"),
            "run": pl.Int64,
            **_DISABLED,
        },
    )


def pipelines(project: OpenProject, /) -> pl.DataFrame:
    """List the pipelines, with how many assets the next run of each would import.

    Returns:
        One row per pipeline. `ready` is the number of assets that its next run would import.
    """
    state = project.state()
    inventory = Inventory(state)
    rows = [
        (
            *(p.name, p.behavior, list(p.mandatory), list(p.optional), list(p.warehouse)),
            [task.name for task in triggers(state, p.name)],
            "; ".join(f"{work.how}: {work.what.strip()}" for work in p.warehouse.values()) or None,
            *(p.mode, p.publish, len(inventory.plan(p).chosen)),
        )
        for p in state.all(Pipeline)
    ]
    lists = dict.fromkeys(["mandatory", "optional", "targets", "triggers"], _NAMES)
    texts = _texts("work", "mode", "publish")
    return listing(rows, {**_texts("name", "behavior"), **lists, **texts, "ready": pl.Int64})


class _AssetStatuses:
    """Gives each asset's status in one pipeline, with the reason for it."""

    def __init__(self, project: OpenProject, pipeline: Pipeline, plan: Plan) -> None:
        self.pipeline, self.lacking = pipeline, plan.lacking
        self.chosen = {asset.number for asset in plan.chosen}
        self.is_running = is_worked_on(project.store, PIPELINE, pipeline.name)

    def status(self, asset: Asset) -> tuple[str, str | None]:
        if mark := asset.imports.get(self.pipeline.name):
            if mark.status == "importing" and not self.is_running:
                return "available", f"run {mark.run} was interrupted"
            return "available" if mark.status == "passed" else mark.status, mark.reason
        if self.pipeline.behavior == "ignored":
            return "available", "the pipeline is ignored"
        if asset.day in self.lacking and asset.number not in self.chosen:
            return "available", f"waiting for {quoted(self.lacking[asset.day])}"
        return "available", None


def _attributes(
    project: OpenProject, name: str | None
) -> Iterator[tuple[Entity, Attribute, str | None]]:
    state = project.state()
    for entity in [find_entity(state, name)] if name else state.all(Entity):
        reason = why_disabled(entity, state.require(Provider, entity.provider))
        yield from (
            (entity, attribute, reason or attribute.gone) for attribute in entity.attributes
        )


def _flag(reason: str | None) -> tuple[bool, str | None]:
    return reason is not None, reason


def _texts(*names: str) -> dict[str, type[pl.String]]:
    return dict.fromkeys(names, pl.String)

"""A run's effects: staging tables, warehouse tables and a package version, all in one draft."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby

from injectlab.flows.products.backfill import Dates, clear_dates
from injectlab.flows.products.behaviors import Plan, drop_replaced
from injectlab.flows.products.mirror import mirror, restate_totals
from injectlab.flows.products.pipeline_run import PipelineRun
from injectlab.progress import progress
from injectlab.sharing.access.audiences import limit_to_audience
from injectlab.sharing.packages.outputs import chosen_tables, find_output
from injectlab.sharing.packages.publish import PublishOptions, publish
from injectlab.store.log.transactions import Draft
from injectlab.store.records.products import Asset, Pipeline, Place
from injectlab.store.records.tables import Table
from injectlab.tables.load.put import Mode
from injectlab.wording import count, quoted


def execute_plan(run: PipelineRun, again: Dates | None = None) -> list[str]:
    """Stage the chosen assets, do the work and publish. Return a line for each effect.

    The dates in `again` that were imported before are done again.
    """
    pipeline = run.pipeline
    notes = _mirror_all(run, again) if pipeline.is_mirror else _load_assets(run, again)
    wrote = [f'Wrote {count(rows, "row")} to "{target}".' for target, rows in run.written.items()]
    return [*wrote, *notes, *_publish(run.draft, pipeline)]


def _mirror_all(run: PipelineRun, again: Dates | None) -> list[str]:
    kept = [target for target in run.pipeline.warehouse if not mirror(run, target, again)]
    run.stage_days(sorted({asset.day for asset in run.plan.chosen} or run.days_loaded))
    return [f'Table "{t}" stays as it is: the provider has no rows of its dates.' for t in kept]


def _load_assets(run: PipelineRun, again: Dates | None) -> list[str]:
    """Put each batch of assets in the warehouse tables, by the pipeline's mode."""
    pipeline, plan = run.pipeline, run.plan
    if _is_superseded(pipeline, plan) and not again:
        run.stage(_places(run, plan.chosen))
        return [f"The warehouse keeps the later date {plan.newest}, so this one was only staged."]
    batches = clear_dates(run, again) if again else []
    if plan.chosen and not _is_superseded(pipeline, plan):
        by_day = [list(assets) for _, assets in groupby(plan.chosen, lambda asset: asset.day)]
        batches += by_day if pipeline.per_date and pipeline.warehouse else [plan.chosen]
    days = {asset.day for assets in batches for asset in assets}
    for target in pipeline.warehouse if pipeline.mode == "upsert" else ():
        restate_totals(run, target, days)
    with progress(f"Running {pipeline.name}", unit="dates", total=len(batches)) as advance:
        for assets in batches:
            run.stage(_places(run, assets))
            for target, work in pipeline.warehouse.items():
                if work.how != "copy" or any(asset.entity == work.what for asset in assets):
                    run.load(target, assets[-1].day, _mode(run, target, is_backfill=bool(again)))
            advance(1)
    every = sorted({a.number: a for assets in batches for a in assets}.values(), key=_arrival)
    places = _places(run, every)
    if len(batches) > 1:
        run.stage(places)
    idle = [entity for entity in pipeline.mandatory if not places[entity]]
    if idle and any(work.how != "copy" for work in pipeline.warehouse.values()):
        return [
            f"Nothing was new for {quoted(idle)}, so its staging table is empty. To look rows up "
            "in an entity, use its name without stg_."
        ]
    return []


def _is_superseded(pipeline: Pipeline, plan: Plan) -> bool:
    """Whether the chosen date is late for a table that holds only the last date."""
    keeps_last = (pipeline.behavior, pipeline.mode) == ("last_new_date", "replace")
    return keeps_last and any(asset.day < plan.newest for asset in plan.chosen)


def _arrival(asset: Asset) -> tuple[date, int]:
    return asset.day, asset.number


def _mode(run: PipelineRun, target: str, *, is_backfill: bool) -> Mode:
    """A table that a backfill has emptied takes the columns of the new result."""
    table, mode = run.draft.get(Table, target), run.pipeline.mode
    is_emptied = is_backfill and table and not table.rows
    return "replace" if is_emptied or mode == "mirror" else mode


def _places(run: PipelineRun, assets: Sequence[Asset]) -> dict[str, list[Place]]:
    """What to stage for these assets. A result that replaces an earlier one needs whole dates."""
    pipeline = run.pipeline
    computes = any(work.how != "copy" for work in pipeline.warehouse.values())
    if not (pipeline.mode == "replace" or (pipeline.mode == "upsert" and computes)):
        return {e: [a.place for a in assets if a.entity == e] for e in pipeline.entities}
    days = dict.fromkeys(asset.day for asset in assets)
    return {e: [p for day in days for p in _whole_date(run, e, day)] for e in pipeline.entities}


def _whole_date(run: PipelineRun, entity: str, day: date) -> list[Place]:
    """A date's current rows or, if the provider has since replaced them, its last ones."""
    if places := run.current(entity).places([day]):
        return places
    inventory = run.inventory
    own = [a for a in inventory.assets(entity) if a.day == day and not inventory.why_disabled(a)]
    return [asset.place for asset in drop_replaced(own)]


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

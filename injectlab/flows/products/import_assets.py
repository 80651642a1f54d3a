"""One run of a pipeline.

The first commit marks the assets as `importing`, so that listings show the run. The second holds
the run's effects and marks the assets as `imported`. It chooses the assets again from the latest
state, so neither a crash nor a concurrent run can import one twice.
"""

from collections.abc import Iterable
from datetime import date

from msgspec.structs import replace

from injectlab.flows.products.backfill import Dates
from injectlab.flows.products.inventory import Inventory, put_assets, update_holds
from injectlab.flows.products.mirror import is_behind
from injectlab.flows.products.pipeline_run import PipelineRun
from injectlab.flows.products.warehouse import execute_plan
from injectlab.flows.scheduling.history import (
    MAX_CHARACTERS,
    PIPELINE,
    describe_failure,
    end_run,
    start_run,
)
from injectlab.results import Outcome
from injectlab.store.log.locks import working_on
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.products import Asset, Import, Pipeline
from injectlab.store.records.tables import Table
from injectlab.store.records.tasks import Run
from injectlab.wording import count


def import_assets(
    project: OpenProject, name: str, cause: str, *, wait: bool = False, again: Dates | None = None
) -> Outcome | None:
    """Run a pipeline. A failure is recorded and returned. None means there was no work.

    With `wait`, wait for a run that is under way, and then import what arrived since it began.
    The dates in `again` that were imported before are done again, in the same commit.
    """
    with working_on(project.store, PIPELINE, name, wait=wait) as is_mine:
        if not is_mine:
            return Outcome(f'Pipeline "{name}" is being run by another process.')
        if (run := project.change(lambda draft: _begin(draft, name, cause, again))) is None:
            return None
        try:
            return project.change(lambda draft: _finish(draft, run, again))
        except Exception as error:  # A chain may call any installed code.
            reason = describe_failure(error)
        project.change(lambda draft: _fail(draft, run, reason))
    retry = "Nothing was imported, and the next run tries again."
    retry = "Nothing was changed." if again else retry
    return Outcome(f'Pipeline "{name}" failed: {reason}', [retry], ok=False)


def _begin(draft: Draft, name: str, cause: str, again: Dates | None) -> Run | None:
    pipeline, inventory = draft.require(Pipeline, name), Inventory(draft)
    chosen = inventory.plan(pipeline).chosen
    if not (chosen or again or is_behind(draft, pipeline)):
        update_holds(draft, name)
        return None
    run = start_run(draft, name, PIPELINE, cause)
    _mark(draft, name, _assets_importing(inventory, pipeline), None)
    _mark(draft, name, chosen, Import("importing", run.number))
    return run


def _finish(draft: Draft, run: Run, again: Dates | None) -> Outcome:
    name, inventory = run.name, Inventory(draft)
    pipeline = draft.require(Pipeline, name)
    plan = inventory.plan(pipeline)
    _mark(draft, name, _assets_importing(inventory, pipeline), None)
    summary, notes = "found nothing left to import", []
    if plan.chosen or again or is_behind(draft, pipeline):
        work = PipelineRun(draft, pipeline, inventory, plan)
        notes = execute_plan(work, again)
        summary = "brought its tables up to date"
        if again and work.days_loaded:
            summary = f"ran again for {_dates(work.days_loaded)}"
    if plan.chosen:
        days = _dates(asset.day for asset in plan.chosen)
        new = f"imported {count(len(plan.chosen), 'asset')} for {days}"
        summary = f"{summary}, and {new}" if again else new
        _mark(draft, name, plan.chosen, Import("imported", run.number))
        reason = f"passed over for {plan.chosen[-1].day}"
        _mark(draft, name, plan.passed, Import("passed", run.number, reason))
    end_run(draft, run, " ".join([f"{summary.capitalize()}.", *notes]), ok=True)
    update_holds(draft, name)
    tables = [*(inventory.entities[e].staging for e in pipeline.entities), *pipeline.warehouse]
    made = [table for table in tables if draft.get(Table, table)]
    return Outcome(f'Pipeline "{name}" {summary}.', notes, tables=made)


def _fail(draft: Draft, run: Run, reason: str) -> None:
    failed = Import("error", run.number, reason[:MAX_CHARACTERS])
    if pipeline := draft.get(Pipeline, run.name):
        _mark(draft, run.name, _assets_importing(Inventory(draft), pipeline), failed)
    end_run(draft, run, reason, ok=False)


def _assets_importing(inventory: Inventory, pipeline: Pipeline) -> list[Asset]:
    assets = inventory.assets(*pipeline.entities)
    return [asset for asset in assets if asset.status(pipeline.name) == "importing"]


def _mark(draft: Draft, pipeline: str, assets: Iterable[Asset], mark: Import | None) -> None:
    def marked(asset: Asset) -> Asset:
        others = {name: known for name, known in asset.imports.items() if name != pipeline}
        return replace(asset, imports=others | ({pipeline: mark} if mark else {}))

    put_assets(draft, map(marked, assets))


def _dates(given: Iterable[date]) -> str:
    days = sorted(set(given))
    return str(days[0]) if len(days) == 1 else f"{len(days):,} dates, {days[0]} to {days[-1]}"

"""Choosing what a backfill does again, so that each row ends up in the table exactly once."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from injectlab.errors import InputError, RefusedError
from injectlab.flows.products.inventory import Inventory
from injectlab.flows.products.pipeline_run import PipelineRun
from injectlab.store.log.state import State
from injectlab.store.records.products import Asset, Pipeline
from injectlab.tables.load.load_log import as_asset_date


@dataclass(frozen=True)
class Dates:
    """A range of asset dates, with both its ends."""

    start: date
    end: date

    def __contains__(self, day: date) -> bool:
        return self.start <= day <= self.end


def dates_to_redo(
    state: State, name: str, start: date | str | None, end: date | str | None
) -> Dates:
    """The range that a user asked for. It must hold a date that the pipeline has imported."""
    dates = Dates(as_asset_date(start) or date.min, as_asset_date(end) or date.max)
    assets = Inventory(state).assets(*state.require(Pipeline, name).entities)
    days = [asset.day for asset in assets if asset.status(name) == "imported"]
    if not days:
        raise InputError(f'Pipeline "{name}" has imported nothing yet. Use %run_pipeline.')
    if not any(day in dates for day in days):
        raise InputError(
            f'Pipeline "{name}" has imported nothing in that range. Its dates are {min(days)} to '
            f"{max(days)}."
        )
    return dates


def clear_dates(run: PipelineRun, dates: Dates) -> list[list[Asset]]:
    """Remove what the pipeline wrote for these dates, and return the batches to do again."""
    pipeline = run.pipeline
    if pipeline.mode == "upsert":  # An old date may overwrite any row, so the later ones follow.
        dates = Dates(dates.start, date.max)
    batches = _batches(run, dates)
    if pipeline.mode == "replace":
        if (last := max(asset.day for asset in run.imported)) > batches[-1][-1].day:
            raise RefusedError(
                f"Its table holds only the last run, so these dates would replace {last}. "
                "Leave out the range's end."
            )
        batches = batches[-1:]
    for asset in (asset for batch in batches for asset in batch):
        if asset.gone and not asset.off:
            raise RefusedError(
                f'Asset {asset.number} of "{asset.entity}", for {asset.day}, can no longer be '
                f"read: {asset.gone}. Choose other dates, or %disable it to do without its rows."
            )
    for target in pipeline.warehouse:
        if run.inventory.shares_table(pipeline, target):
            raise RefusedError(
                f'Another pipeline fills "{target}" too, and their rows cannot be told apart. '
                "Give each a table of its own."
            )
        run.remove(target, {asset.day for batch in batches for asset in batch})
    enabled = ([asset for asset in batch if not asset.off] for batch in batches)
    return [batch for batch in enabled if batch]


def _batches(run: PipelineRun, dates: Dates) -> list[list[Asset]]:
    """The imported assets in the range, and all whose rows cannot be told apart from theirs.

    A run that took several dates at once loaded one result, under the last of them.
    """
    name, per_date = run.pipeline.name, run.pipeline.per_date
    groups: dict[object, list[Asset]] = defaultdict(list)
    for asset in sorted(run.imported, key=lambda asset: (asset.day, asset.number)):
        groups[asset.day if per_date else asset.imports[name].run].append(asset)
    batches = sorted(groups.values(), key=lambda batch: batch[-1].day)
    days = {asset.day for asset in run.imported if asset.day in dates}
    while True:
        chosen = [batch for batch in batches if any(asset.day in days for asset in batch)]
        if (reached := {asset.day for batch in chosen for asset in batch}) == days:
            return chosen
        days = reached

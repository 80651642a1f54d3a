"""Which assets a pipeline's next run imports. These are pure functions of the records."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date

from msgspec import Struct

from injectlab.store.records.products import Asset, Pipeline


class Plan(Struct, frozen=True):
    """The assets that a run has `chosen`, by date and then by arrival, and those it `passed` over.

    Attributes:
        lacking: The mandatory entities that each incomplete date has no asset of.
        newest: The latest date that earlier runs imported.
    """

    chosen: list[Asset]
    passed: list[Asset]
    lacking: dict[date, list[str]]
    newest: date


def plan(pipeline: Pipeline, assets: Iterable[Asset], is_enabled: Callable[[Asset], bool]) -> Plan:
    """Choose the next run's assets. A date of any age is new if one of its assets is awaited."""
    newest = date.min
    present: dict[date, set[str]] = defaultdict(set)
    pending = []
    for asset in assets:
        if asset.status(pipeline.name) == "imported":
            present[asset.day].add(asset.entity)
            newest = max(newest, asset.day)
        elif is_enabled(asset):
            present[asset.day].add(asset.entity)
            pending.append(asset)
    lacking = {
        day: [entity for entity in pipeline.mandatory if entity not in found]
        for day, found in present.items()
        if not found.issuperset(pipeline.mandatory)
    }
    complete = present.keys() - lacking.keys()
    new = sorted({asset.day for asset in pending if awaits(pipeline, asset)} & complete)

    passed: set[date] = set()
    match pipeline.behavior:
        case "first_new_date":
            days = set(new[:1])
        case "last_new_date":
            # A date that arrived late is not passed over, so a later run imports it.
            days, passed = set(new[-1:]), {day for day in new[:-1] if day > newest}
        case "pending_up_to_valid_date" if complete:
            last = max(complete)
            days = {day for day in present if day <= last}
        case _:
            days = set(new)
    pending.sort(key=lambda asset: (asset.day, asset.number))
    chosen = [asset for asset in pending if asset.day in days and pipeline.behavior != "ignored"]
    return Plan(chosen, [asset for asset in pending if asset.day in passed], lacking, newest)


def awaits(pipeline: Pipeline, asset: Asset) -> bool:
    """Whether the pipeline has yet to import this asset."""
    status = asset.status(pipeline.name)
    is_passed = status == "passed" and pipeline.behavior == "last_new_date"
    return pipeline.behavior != "ignored" and status != "imported" and not is_passed


def drop_replaced(assets: Sequence[Asset]) -> list[Asset]:
    """Filter out those of an entity's assets that a later one replaced for the same date."""
    replacing = {asset.day: asset.number for asset in assets if asset.place.span.number == 0}
    return [asset for asset in assets if asset.number >= replacing.get(asset.day, 0)]

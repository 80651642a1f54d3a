"""An entity's rows as they now stand at the provider, date by date."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import replace

from injectlab.flows.products.asset_discovery import discover_loads
from injectlab.flows.products.inventory import Inventory
from injectlab.flows.products.staging import provider_table
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint
from injectlab.store.records.products import Asset, Entity, Pipeline, Place
from injectlab.store.records.tables import Formula, Part, Table


@dataclass(frozen=True)
class CurrentRows:
    """The rows that a pipeline may have of one version of a provider's table.

    Attributes:
        loads: The ids of all the table's loads, in order.
        by_day: For each date, where the rows of each of its loads are, by the load's id.
    """

    table: Table | None = None
    loads: tuple[str, ...] = ()
    by_day: dict[date, dict[str, Place]] = field(default_factory=dict)

    def places(self, days: Iterable[date]) -> list[Place]:
        return [place for day in days for place in self.by_day.get(day, {}).values()]

    def sizes(self, day: date) -> dict[str, int]:
        """How many rows each load of a date still has.

        A load can only lose rows, to a delete or to a later load. So equal sizes mean equal
        rows, unless the table `was_rewound`.
        """
        return {load: place.rows for load, place in self.by_day.get(day, {}).items() if place.rows}

    @property
    def ends(self) -> tuple[str, ...]:
        return self.loads[:1] + self.loads[-1:]

    def was_rewound(self, ends: tuple[str, ...]) -> bool:
        """Whether an undo, a restore or a yank has taken back loads since the table had `ends`."""
        return bool(ends) and ends[:1] == self.loads[:1] and ends[-1] not in self.loads

    @property
    def layout(self) -> str:
        """A fingerprint of all that can change the rows of any date without a load."""
        parts, key = (self.table.parts, self.table.key) if self.table else ((), ())
        columns = [(column.name, column.type) for part in parts for column in part.columns]
        return fingerprint(columns, key, [_definition(part) for part in parts[1:]])


def current_rows(
    draft: Draft, inventory: Inventory, pipeline: Pipeline, entity: Entity, held: Collection[date]
) -> CurrentRows:
    """The entity's rows in the latest version, without the dates that are `held` back.

    If the provider has replaced them all with such dates, use the last version that had others.
    """
    latest = inventory.providers[entity.provider].latest
    if latest is None or not inventory.is_offered(entity):
        return CurrentRows()
    assets = inventory.assets(entity.name)
    by_load = {load: asset for asset in assets for load in (asset.load, asset.repeat)}

    def is_wanted(asset: Asset) -> bool:
        is_imported = asset.status(pipeline.name) == "imported"
        is_left_out = asset.off or entity.off
        return asset.day not in held and (is_imported or not is_left_out)

    def read(version: int, table_id: str) -> CurrentRows:
        table = provider_table(draft, replace(latest, version=version), table_id)
        found = [each for _, each in discover_loads(draft.realm, [(entity.name, table)])]
        by_day: dict[date, dict[str, Place]] = defaultdict(dict)
        for each in found:
            asset = by_load.get(each.load.id)
            day = asset.day if asset else each.load.day
            if is_wanted(asset) if asset else day not in held:
                span = replace(each.place.span, day=day)
                by_day[day][each.load.id] = replace(each.place, span=span)
        return CurrentRows(table, tuple(each.load.id for each in found), dict(by_day))

    rows = read(latest.version, entity.table_id)
    if not rows.by_day and (earlier := [a.place for a in assets if is_wanted(a) and not a.gone]):
        return read(earlier[-1].version, earlier[-1].table_id)
    return rows


def _definition(part: Part) -> str:
    """What a derived or added column's values depend on, besides their own rows."""
    recipe = part.recipe
    return recipe.sql if isinstance(recipe, Formula) and recipe.rowwise_in else part.content

"""The steps that every mode of a pipeline is built from."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import cached_property

from injectlab.flows.products.behaviors import Plan
from injectlab.flows.products.current_rows import CurrentRows, current_rows
from injectlab.flows.products.inventory import Inventory
from injectlab.flows.products.staging import stage, staging_table
from injectlab.flows.products.work import load_result
from injectlab.notices import notify
from injectlab.store.log.transactions import Draft
from injectlab.store.records.products import Asset, Pipeline, Place
from injectlab.store.records.tables import Table
from injectlab.tables.derived_tables.update import readers_of, stop_following
from injectlab.tables.load.put import Mode
from injectlab.tables.load.row_changes import remove_dates


class PipelineRun:
    """One run's work in a draft.

    Attributes:
        written: How many rows each warehouse table has been given.
        days_loaded: The dates that those rows were computed from.
    """

    def __init__(self, draft: Draft, pipeline: Pipeline, inventory: Inventory, plan: Plan) -> None:
        self.draft, self.pipeline, self.inventory, self.plan = draft, pipeline, inventory, plan
        self.written = Counter[str]()
        self.days_loaded: set[date] = set()
        self._current: dict[str, CurrentRows] = {}
        self._staged: dict[str, Sequence[Place]] = {}

    @cached_property
    def imported(self) -> list[Asset]:
        """The assets that earlier runs imported."""
        assets = self.inventory.assets(*self.pipeline.entities)
        return [asset for asset in assets if asset.status(self.pipeline.name) == "imported"]

    def current(self, entity: str) -> CurrentRows:
        """An entity's current rows, for the dates that this run or an earlier one has taken."""
        if entity not in self._current:
            known = {asset.day for asset in self.inventory.assets(*self.pipeline.entities)}
            held = known - {asset.day for asset in (*self.imported, *self.plan.chosen)}
            found = self.inventory.entities[entity]
            rows = current_rows(self.draft, self.inventory, self.pipeline, found, held)
            self._current[entity] = rows
        return self._current[entity]

    def stage(self, places: Mapping[str, Sequence[Place]]) -> None:
        """Make each entity's staging table hold the rows at its places."""
        for name, own in places.items():
            entity = self.inventory.entities[name]
            latest = self.inventory.providers[entity.provider].latest
            if latest and self.inventory.is_offered(entity):
                if self._staged.get(name) != own:
                    stage(self.draft, entity, latest, own, self.pipeline.date_column)
            elif staging_table(self.draft, entity):
                for text in stop_following(self.draft, readers_of(self.draft, entity.staging)):
                    notify(text)
                self.draft.remove(Table, entity.staging)
            self._staged[name] = own

    def stage_days(self, days: Sequence[date]) -> None:
        self.stage({name: self.current(name).places(days) for name in self.pipeline.entities})

    def load(self, target: str, day: date, mode: Mode) -> None:
        """Do a warehouse table's work on what is staged, and load the result as that of `day`."""
        rows = load_result(self.draft, self.pipeline, self.inventory, target, day, mode)
        self.written[target] += rows
        self.days_loaded.update(place.span.day for own in self._staged.values() for place in own)

    def remove(self, target: str, days: Collection[date]) -> None:
        """Remove the rows that were loaded into a warehouse table for these dates."""
        if days and (table := self.draft.get(Table, target)):
            remove_dates(self.draft, table, days)

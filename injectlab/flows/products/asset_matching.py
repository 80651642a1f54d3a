"""Telling a new load from one that the product already has as an asset."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date

from msgspec.structs import replace

from injectlab.flows.products.asset_discovery import DiscoveredLoad
from injectlab.store.records.products import Asset

_Day = tuple[str, date | None]
"""An entity and the load's asset date. It is None if the provider gave the load no date."""


class Matcher:
    """A load is a known asset if it is the very same load, or a repeat of one.

    A repeat has the same rows for the same date, as when a provider runs its notebook again. A
    table that holds the same rows twice has two assets. Once a table is replaced with other rows
    for a date, that date's earlier assets can no longer be repeated: a return to one is new.
    """

    def __init__(
        self, known: Iterable[Asset], next_number: int, is_awaited: Callable[[Asset], bool]
    ) -> None:
        self.assets: dict[int, Asset] = {}
        self._next_number, self._is_awaited = next_number, is_awaited
        self._by_load: dict[tuple[str, str], int] = {}
        self._repeatable: dict[_Day, dict[str, list[int]]] = defaultdict(dict)
        self._counts: dict[str, dict[tuple[_Day, str], int]] = {}
        for asset in known:
            self._add(asset)

    def register(
        self, entity: str, found: DiscoveredLoad, gone: str | None, *, may_add: bool
    ) -> None:
        """Match an entity's next load. Call this for each of a table's loads, in order."""
        load = found.load
        day = entity, load.day if load.dated else None
        if load.number == 0:
            self._counts[entity] = defaultdict(int)
        counts = self._counts[entity]
        turn, alike = counts[day, load.content], self._repeatable[day].get(load.content, [])
        counts[day, load.content] += 1
        number = self._by_load.get((entity, load.id)) or (alike[turn] if turn < len(alike) else 0)
        if number:
            if load.id != self.assets[number].load:
                self.assets[number] = replace(self.assets[number], repeat=load.id)
            self._move(self.assets[number], found, gone)
        elif may_add:
            if load.number == 0:
                self._replace(day)
            identity = entity, load.id, load.dated, load.content
            self._add(Asset(self._next_number, *identity, found.since, found.place, gone=gone))
            self._next_number += 1

    def _add(self, asset: Asset) -> None:
        self.assets[asset.number] = asset
        for load in filter(None, (asset.load, asset.repeat)):
            self._by_load[asset.entity, load] = asset.number
        if not asset.replaced:
            day = asset.entity, asset.day if asset.dated else None
            self._repeatable[day].setdefault(asset.content, []).append(asset.number)

    def _replace(self, day: _Day) -> None:
        for numbers in self._repeatable.pop(day, {}).values():
            for number in numbers:
                self.assets[number] = replace(self.assets[number], replaced=True)

    def _move(self, asset: Asset, found: DiscoveredLoad, gone: str | None) -> None:
        """Point the asset at this version if its own is gone, or so that it can be unpinned."""
        place = found.place
        is_as_good = place.version > asset.place.version and place.rows == asset.place.rows
        if not gone and (asset.gone or (is_as_good and self._is_awaited(asset))):
            place = replace(place, span=replace(place.span, day=asset.day))
            self.assets[asset.number] = replace(asset, place=place, gone=None)

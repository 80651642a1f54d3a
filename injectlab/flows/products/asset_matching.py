"""Telling a new load from one that the product already has as an asset."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date

from msgspec.structs import replace

from injectlab.flows.products.asset_discovery import DiscoveredLoad
from injectlab.store.records.products import Asset

_Day = tuple[str, date | None]
"""An entity, and a date that was given. Loads with none are alike on whichever day they ran."""


class Matcher:
    """A load is a known asset if it is the very same load, or a repeat of one.

    A repeat has the same rows for the same date, as when a provider runs its notebook again. A
    table that holds the same rows twice has two assets. Once a table is replaced with other rows
    for a date, that date's earlier assets can no longer be repeated: going back to one is news.
    """

    def __init__(
        self, known: Iterable[Asset], next_number: int, is_awaited: Callable[[Asset], bool]
    ) -> None:
        self.assets: dict[int, Asset] = {}
        self._next_number, self._is_awaited = next_number, is_awaited
        self._by_load: dict[tuple[str, str], int] = {}
        self._repeatable: dict[_Day, dict[str, list[int]]] = defaultdict(dict)
        self._met: dict[str, dict[tuple[_Day, str], int]] = {}
        for asset in known:
            self._add(asset)

    def see(
        self, entity: str, sighting: DiscoveredLoad, gone: str | None, *, may_add: bool
    ) -> None:
        """Take the next load of an entity. Each table's loads come in order, from its first."""
        load = sighting.load
        day = entity, load.day if load.dated else None
        if load.number == 0:
            self._met[entity] = defaultdict(int)
        met = self._met[entity]
        turn, alike = met[day, load.content], self._repeatable[day].get(load.content, [])
        met[day, load.content] += 1
        number = self._by_load.get((entity, load.id)) or (alike[turn] if turn < len(alike) else 0)
        if number:
            self._move(self.assets[number], sighting, gone)
        elif may_add:
            if load.number == 0:
                self._replace(day)
            identity = entity, load.id, load.dated, load.content
            self._add(
                Asset(self._next_number, *identity, sighting.since, sighting.place, gone=gone)
            )
            self._next_number += 1

    def _add(self, asset: Asset) -> None:
        self.assets[asset.number] = asset
        self._by_load[asset.entity, asset.load] = asset.number
        if not asset.replaced:
            day = asset.entity, asset.day if asset.dated else None
            self._repeatable[day].setdefault(asset.content, []).append(asset.number)

    def _replace(self, day: _Day) -> None:
        for numbers in self._repeatable.pop(day, {}).values():
            for number in numbers:
                self.assets[number] = replace(self.assets[number], replaced=True)

    def _move(self, asset: Asset, sighting: DiscoveredLoad, gone: str | None) -> None:
        """Read it from here if its place is gone or, so that few versions are held, is older."""
        place = sighting.place
        is_as_good = place.version > asset.place.version and place.rows == asset.place.rows
        if not gone and (asset.gone or (is_as_good and self._is_awaited(asset))):
            place = replace(place, span=replace(place.span, day=asset.day))
            self.assets[asset.number] = replace(asset, place=place, gone=None)

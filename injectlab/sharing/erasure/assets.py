"""The checksums that a data product has copied from its providers' tables and loads."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date
from functools import cache

from msgspec.structs import replace

from injectlab.errors import InjectlabError
from injectlab.sharing.packages.lookup import pinned_package
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import new_id
from injectlab.store.records.products import Asset, AssetPage, Bookmark, Entity, Provider
from injectlab.store.records.tables import PackageRef, Table
from injectlab.tables.load.load_log import load_log_of, loads
from injectlab.tables.scan import Scanner


def forget_asset_checksums(draft: Draft, erased: Collection[tuple[str, str]]) -> bool:
    """Replace them with those that the providers have now. Return whether any changed.

    `erased` has the ids of a package and of a table, for each table that had an erasure.
    """
    latest = {
        entity.name: ref
        for entity in draft.all(Entity)
        if (ref := draft.require(Provider, entity.provider).latest)
        and (ref.id, entity.table_id) in erased
    }

    @cache
    def checksums(ref: PackageRef, table_id: str) -> dict[str, str]:
        """Those of a table and of its loads, by their ids, if they can be read."""
        with suppress(InjectlabError):
            if table := _provided(draft, ref, table_id):
                found = loads(load_log_of(table, date.today()), Scanner(draft.realm, table).files)
                return {table.id: table.content} | {load.id: load.content for load in found}
        return {}

    def checked(asset: Asset) -> Asset:
        if not (ref := latest.get(asset.entity)):
            return asset
        known = checksums(replace(ref, version=asset.place.version), asset.place.table_id)
        if asset.content in known.values():
            return asset
        return replace(asset, content=known.get(asset.load) or known.get(asset.repeat, asset.load))

    for entity in (draft.require(Entity, name) for name in latest):
        if entity.content != checksums(latest[entity.name], entity.table_id).get(entity.table_id):
            draft.put(replace(entity, content=new_id()))
            if bookmark := draft.get(Bookmark, entity.provider):
                draft.put(replace(bookmark, mark=""))
    for page in draft.all(AssetPage) if latest else ():
        draft.put(replace(page, entries=tuple(map(checked, page.entries))))
    return any(draft.changed(Entity)) or any(draft.changed(AssetPage))


def _provided(draft: Draft, ref: PackageRef, table_id: str) -> Table | None:
    tables = pinned_package(draft.realm, ref).incoming()
    return next((table for table in tables if table.id == table_id and not table.is_redacted), None)

"""The checksums that a data product has copied from its providers' tables and loads."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from injectlab.errors import InjectlabError
from injectlab.sharing.packages.lookup import pinned_package
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import new_id
from injectlab.store.records.products import Asset, AssetPage, Bookmark, Entity, Provider
from injectlab.store.records.tables import PackageRef, Table
from injectlab.tables.load.load_log import loads
from injectlab.tables.scan import Scanner


def forget_asset_checksums(draft: Draft, erased: Collection[tuple[str, str]]) -> bool:
    """Keep only those that the providers still have. Return whether any went.

    `erased` has the ids of a package and of a table, for each table that had an erasure.
    """
    latest = {
        entity.name: ref
        for entity in draft.all(Entity)
        if (ref := draft.require(Provider, entity.provider).latest)
        and (ref.id, entity.table_id) in erased
    }

    @cache
    def checksums(ref: PackageRef, table_id: str) -> set[str]:
        """Those of a table and of its loads, if they can be read."""
        with suppress(InjectlabError):
            if table := _provided(draft, ref, table_id):
                found = loads(table.ledger, Scanner(draft.realm, table).files)
                return {table.content, table.base.content, *(load.content for load in found)}
        return set()

    def checked(asset: Asset) -> Asset:
        if not (ref := latest.get(asset.entity)):
            return asset
        known = checksums(replace(ref, version=asset.place.version), asset.place.table_id)
        return asset if asset.content in known else replace(asset, content=asset.load)

    for entity in (draft.require(Entity, name) for name in latest):
        if entity.content not in checksums(latest[entity.name], entity.table_id):
            draft.put(replace(entity, content=new_id()))
            if bookmark := draft.get(Bookmark, entity.provider):
                draft.put(replace(bookmark, mark=""))
    for page in draft.all(AssetPage) if latest else ():
        draft.put(replace(page, entries=tuple(map(checked, page.entries))))
    return any(draft.changed(Entity)) or any(draft.changed(AssetPage))


def _provided(draft: Draft, ref: PackageRef, table_id: str) -> Table | None:
    tables = pinned_package(draft.realm, ref).incoming()
    return next((table for table in tables if table.id == table_id and not table.is_redacted), None)

"""Bringing a product's copy of a provider up to date with the hub."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from injectlab.errors import AccessError
from injectlab.flows.products.asset_discovery import discover_loads
from injectlab.flows.products.asset_matching import Matcher
from injectlab.flows.products.entities import update_entities
from injectlab.flows.products.inventory import Inventory, put_assets
from injectlab.flows.products.offers import NOT_SHARED, Versions, find_offer
from injectlab.sharing.inject.pins import upstream_packages
from injectlab.sharing.packages.package import Package
from injectlab.store.log.pages import Pages
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import fingerprint
from injectlab.store.records.products import Asset, AssetPage, Bookmark, Entity, Provider
from injectlab.store.records.tables import PackageRef, Table
from injectlab.wording import count, quoted


def has_changed(realm: RealmStore, state: State, provider: Provider) -> bool:
    """Whether the provider has changed since its last sync. This reads no version."""
    if not provider.is_read:
        return False
    bookmark = state.get(Bookmark, provider.name)
    return bookmark is None or bookmark.mark != _hub_fingerprint(
        realm, provider.name, bookmark.upstream
    )


def sync_provider(
    draft: Draft, name: str, only: Collection[str] | None = None
) -> tuple[int, list[str]]:
    """Update a provider, its entities and their assets. Return how many assets are new, and notes.

    The caller must then call `update_holds`. An unreachable hub raises, and disables nothing.
    If the provider has not changed, `only` limits the check to those entities.
    """
    old, read = draft.require(Provider, name), draft.get(Bookmark, name) or Bookmark(name)
    # Take the fingerprint first, so that the next sync sees any change from here on.
    mark = _hub_fingerprint(draft.realm, name, read.upstream)
    package, gone = find_offer(draft.realm, old)
    change = f'Provider "{name}" is ' + (f"disabled: {gone}." if gone else "back.")
    notes = [change] if gone != old.gone else []
    if package is None or gone:
        may_return = package and old.latest and old.latest.id == package.ref.id
        draft.put(replace(old, latest=old.latest if may_return else None, gone=gone))
        draft.put(replace(read, mark=mark))
        return 0, notes

    state = package.state
    upstream = tuple({ref.id: ref for ref in upstream_packages(package.record.tables)}.values())
    bookmark = Bookmark(name, state.last, tuple(sorted(state.yanked)), upstream, mark)
    draft.put(bookmark)
    draft.put(replace(old, source=package.source, latest=package.ref, gone=None))
    known = {entity.name for entity in draft.all(Entity) if not entity.gone}
    notes += update_entities(draft, package)
    entities = [
        entity
        for entity in draft.all(Entity)
        if entity.provider == name and (only is None or bookmark != read or entity.name in only)
    ]
    found, lost = _update_assets(draft, package, read, entities, known)
    return found, notes + lost


def _hub_fingerprint(realm: RealmStore, name: str, upstream: tuple[PackageRef, ...]) -> str:
    def facts(package: str) -> object:
        try:
            state = realm.hub.state(package)
        except AccessError:
            return NOT_SHARED
        if state is None:
            return None
        # A load that is not yet published changes only these two.
        published = replace(state, revision=0, contents={})
        return msgspec.json.encode(published), realm.locator.exists(state.source)

    return fingerprint([facts(package) for package in (name, *(ref.name for ref in upstream))])


def _update_assets(
    draft: Draft, latest: Package, read: Bookmark, entities: Sequence[Entity], known: set[str]
) -> tuple[int, list[str]]:
    """Versions that were `read` bring no new assets, except of entities that were not `known`."""
    inventory, versions = Inventory(draft), Versions(latest)
    old = {asset.number: asset for asset in inventory.assets(*(e.name for e in entities))}
    judged = (
        replace(asset, gone=versions.why_gone(asset.place, upstream=inventory.is_awaited(asset)))
        for asset in old.values()
    )
    matcher = Matcher(judged, Pages[Asset](draft, AssetPage).next_number(), inventory.is_awaited)
    for entity, found in discover_loads(draft.realm, _tables(versions, latest, read, entities)):
        number = found.place.version
        is_unread = number > read.last or number in read.yanked or entity not in known
        gone = versions.why_gone(found.place, upstream=True)
        matcher.register(entity, found, gone, may_add=is_unread)

    changed = [asset for asset in matcher.assets.values() if asset != old.get(asset.number)]
    put_assets(draft, changed)
    lost: dict[str, list[Asset]] = defaultdict(list)
    for asset in changed:
        was_gone = asset.number in old and old[asset.number].gone
        matters = inventory.is_awaited(asset) or asset.place.version in latest.state.yanked
        if asset.gone and matters and not was_gone:
            lost[asset.gone].append(asset)
    notes = [
        f"Disabled {count(len(assets), 'asset')} of {quoted({a.entity for a in assets})}: {reason}."
        for reason, assets in lost.items()
    ]
    return len(matcher.assets) - len(old), notes


def _tables(
    versions: Versions, latest: Package, read: Bookmark, entities: Sequence[Entity]
) -> Iterator[tuple[str, Table]]:
    """Each entity's table in the new versions and the latest. After a yank, in all."""
    state = latest.state
    start = read.last + 1 if set(read.yanked) == state.yanked.keys() else 0
    numbers = range(max(state.first, min(start, latest.version)), state.last + 1)
    by_id = {entity.table_id: entity for entity in entities}
    by_name = {entity.table: entity for entity in entities}
    # Versions that gc collected before the subscription began do not count as missed.
    for table in versions.tables(numbers, collected=read.last > 0):
        if (entity := by_id.get(table.id) or by_name.get(table.name)) and not entity.gone:
            yield entity.name, table

"""Subscribing to packages, and disabling what a product is not to import."""

from typing import Annotated, Literal

from msgspec.structs import replace

from injectlab.arguments import PackageName, Role
from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.flows.products.inventory import find_entity, put_assets, update_holds
from injectlab.flows.products.provider_sync import sync_provider
from injectlab.results import Outcome
from injectlab.sharing.inject.dependencies import describe_deprecation
from injectlab.sharing.inject.detach import take_out
from injectlab.sharing.inject.preconditions import check_injectable
from injectlab.sharing.packages.lookup import find_package, parse_ref
from injectlab.sharing.packages.package import Package
from injectlab.store.log.pages import Pages
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.products import Asset, AssetPage, Entity, Provider
from injectlab.store.records.tables import Table
from injectlab.wording import count, quoted

Kind = Literal["provider", "entity", "asset"]


def subscribe(project: OpenProject, /, package: Annotated[str | Package, Role.PACKAGE]) -> Outcome:
    """Make this project a data product of a package, whose loads it then sees as assets.

    No data is copied. The package's owner sees the project among its consumers.

    Args:
        package: The provider. All its versions are read, so give no version number.

    Returns:
        An outcome that counts the new assets and names the entities.

    Raises:
        NotFoundError: The package does not exist or is not on the hub.
        InputError: A version number was given.
        AccessError: The package is not shared with you.
        RefusedError: The package is this project's own.
    """
    name, number = parse_ref(package)
    if number is not None and not isinstance(package, Package):
        raise InputError(f'A subscription follows every version. Write "{name}", or use %inject.')

    def edit(draft: Draft) -> Outcome:
        latest, old = find_package(draft.realm, name), draft.get(Provider, name)
        source = latest.state.source
        if source.id == project.ref.id:
            raise RefusedError(f'Package "{name}" is this project\'s own. Use its tables directly.')
        if not latest.state.listed:
            raise NotFoundError(f'Package "{name}" is not on the hub. Ask its owner to push it.')
        is_kept = old and old.subscribed
        if not is_kept:
            check_injectable(draft, latest, (), by_number=False)
        draft.put(
            Provider(name, source.owner, latest.source, off=bool(is_kept and old and old.off))
        )
        found, notes = sync_provider(draft, name)
        update_holds(draft)
        if deprecation := latest.deprecation:
            notes.append(describe_deprecation(latest.name, deprecation))
        names = [e.name for e in draft.all(Entity) if e.provider == name and not e.gone]
        return Outcome(
            f'{"Kept the subscription" if is_kept else "Subscribed"} to "{name}": '
            f"{count(found, 'new asset')} of {quoted(names) or 'no entity'}.",
            notes,
        )

    return project.change(edit)


def unsubscribe(project: OpenProject, /, package: PackageName) -> Outcome:
    """End a subscription: release its pins and remove its staging tables.

    Warehouse tables stay, and so does the record of what was imported, in case you subscribe again.

    Args:
        package: The provider.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: The project has no such provider.
    """

    def edit(draft: Draft) -> Outcome:
        provider = draft.require(Provider, package)
        draft.put(replace(provider, subscribed=False, latest=None, gone="you unsubscribed"))
        notes = []
        for table in draft.all(Table):
            if table.via and table.via[0].staged and table.via[0].package.name == package:
                notes += take_out(draft, table)
        update_holds(draft)
        return Outcome(f'Unsubscribed from "{package}".', notes)

    return project.change(edit)


def disable(project: OpenProject, /, name: str | int, kind: Kind | None = None) -> Outcome:
    """Stop importing from a provider or an entity, or leave out one asset. Nothing is deleted.

    Args:
        name: A provider, an entity, or an asset's number.
        kind: Which of these it is, if the name alone does not tell.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: There is no such provider, entity or asset.
        InputError: The name fits both a provider and an entity, and no `kind` was given.
    """
    return project.change(lambda draft: _set_disabled(draft, name, kind, off=True))


def enable(project: OpenProject, /, name: str | int, kind: Kind | None = None) -> Outcome:
    """Undo disable. What arrived meanwhile is imported by the next sync.

    Args:
        name: A provider, an entity, or an asset's number.
        kind: Which of these it is, if the name alone does not tell.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: There is no such provider, entity or asset.
        InputError: The name fits both a provider and an entity, and no `kind` was given.
    """
    return project.change(lambda draft: _set_disabled(draft, name, kind, off=False))


def _set_disabled(draft: Draft, name: str | int, kind: Kind | None, *, off: bool) -> Outcome:
    item = _find(draft, str(name), kind or ("asset" if isinstance(name, int) else None))
    if isinstance(item, Asset):
        put_assets(draft, [replace(item, off=off)])
        what = f'asset {item.number} ("{item.entity}", {item.day})'
    else:
        draft.put(replace(item, off=off))
        what = f'{item.kind} "{item.name}"'
    update_holds(draft)
    notes = [f"It is still not imported: {item.gone}."] if item.gone and not off else []
    return Outcome(f"{'Disabled' if off else 'Enabled'} {what}.", notes)


def _find(draft: Draft, name: str, kind: Kind | None) -> Provider | Entity | Asset:
    provider, entity = draft.get(Provider, name), draft.get(Entity, name)
    if kind is None and provider and entity:
        raise InputError(f'"{name}" is both a provider and an entity. Say which with kind=.')
    if kind == "provider" or (kind is None and provider):
        return draft.require(Provider, name)
    if kind == "entity" or (kind is None and (entity or not name.isdecimal())):
        return find_entity(draft, name)
    for asset in Pages[Asset](draft, AssetPage):
        if str(asset.number) == name:
            return asset
    raise NotFoundError(f"No asset {name} in {draft.project}. %assets lists them.")
